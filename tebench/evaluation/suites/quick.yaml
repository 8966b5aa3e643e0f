# An offline rehearsal on synthetic traffic, with scenarios from each group.
name: quick
version: 1
beta: 0.2
seeds: [0]
scenario_seed: 0
datasets:
  demo:
scenarios: [
  clean, "stale:12",
  "gaussian-noise:0.2", "gaussian-noise:0.6", "gaussian-noise:1",
  "burst:2", "burst:10", regime-switch,
  "link-failure:1", "link-failure:2",
]
