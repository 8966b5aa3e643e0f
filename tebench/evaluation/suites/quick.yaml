# An offline rehearsal on synthetic traffic, with scenarios from each group.
name: quick
version: 1
beta: 0.2
seeds: [0]
scenario_seed: 0
datasets:
  demo: a6c13fae5ea67b27f67bae2011b09dd112eb95c35f352b8618ed50392d71a507
scenarios: [
  clean, "stale:12",
  "gaussian-noise:0.2", "gaussian-noise:0.6", "gaussian-noise:1",
  "burst:2", "burst:10", regime-switch,
  "link-failure:1", "link-failure:2",
]
