# Synthetic traffic on 158, 754 and 1,739 nodes, with a scenario from each group.
name: large
version: 1
beta: 0.2
seeds: [0]
scenario_seed: 0
optimum_over: candidates
datasets:
  synthetic-uscarrier:
  synthetic-kdl:
  synthetic-asn2k:
scenarios: [clean, "gaussian-noise:0.6", "burst:5", "link-failure:3"]
