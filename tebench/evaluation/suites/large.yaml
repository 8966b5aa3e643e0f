# Synthetic traffic on 158, 754 and 1,739 nodes, with a scenario from each group.
name: large
version: 1
beta: 0.2
seeds: [0]
scenario_seed: 0
optimum_over: candidates
datasets:
  synthetic-uscarrier: 94e4f4ac44f400649e5875497f89cf5c11381bebe9435a81da4cc36f08971dd8
  synthetic-kdl: 120df5c65a63ce7c2406896097b0e966c580efd749189a50048dc092fea26a27
  synthetic-asn2k: eb0a47d331e5b185f2a8ce16c212677ca8fe241e3283563df16caa0f355d6c58
scenarios: [clean, "gaussian-noise:0.6", "burst:5", "link-failure:3"]
