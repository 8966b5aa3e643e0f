# The project's own entries. `tebench leaderboard regenerate` runs them and rewrites their folders.
# Each method's description and paper are in tebench/report/methods.yaml.
common:
  authors: [The TEBench developers]
  training_data: The suite's training and validation spans only

# The first method of a suite must run on all its datasets. Another may give `datasets` and `incomplete`.
# v1 follows v2, and reuses its results.
suites:
  v2: &all
    shortest-path:
    ecmp:
    equal-split:
    best-static:
    last-matrix-lp:
    predict-lp:
    hedging:
    oblivious:
    cope:
    smore:
    dote:
    figret:
    teal:
    harp:
    ntt:
    ballast:
    oracle:
    best-static-sliding:
    seasonal-lp:
    fortz-thorup:
    waypoints:
    dote-online:
    harp-online:
    cfr-rl:
    ntt-forecast:
    ballast-on-candidates: &on-candidates
      method: ballast(extra_paths=0)
      description: Ballast without paths of its own. It shows how much of Ballast's lead rests on having more paths.
  v1: *all
  large:
    shortest-path:
    ecmp:
    equal-split:
    last-matrix-lp:
    predict-lp:
    ballast:
    ballast-on-candidates: *on-candidates
    oracle:
      datasets: [synthetic-uscarrier]
      incomplete: It is too slow for the two larger networks. On Kdl, 20 noisy matrices were unfinished after ten minutes.
    seasonal-lp:
    best-static:
    best-static-sliding:
    smore:
    hedging:
      datasets: [synthetic-uscarrier]
      incomplete: It is too slow for the two larger networks. On Kdl, its first decision was unfinished after two minutes.
    fortz-thorup:
      datasets: [synthetic-uscarrier]
      incomplete: It fits the two larger networks, but was not run there. Its search would take about 1 and 6 hours.
    ntt-forecast:
      datasets: [synthetic-uscarrier, synthetic-kdl]
      incomplete: On the largest network it needs more than the machine's 24 GB of memory.
    dote: &uscarrier
      datasets: [synthetic-uscarrier]
      incomplete: On the two larger networks it needs more than the machine's 24 GB of memory.
    figret: *uscarrier
    ntt: *uscarrier
    teal:
      <<: *uscarrier
      description: >-
        A graph network over paths and links, with a policy for each pair, trained by reinforcement learning.
        Here our training hardly improves it, so this entry may understate the method.
    harp: *uscarrier
    dote-online: *uscarrier
    harp-online: *uscarrier
    cfr-rl: *uscarrier
    waypoints:
      <<: *uscarrier
      incomplete: On Kdl it needs about all of the machine's memory, and on ASN2k 25 times as much.

# v2's transfer table. An epoch draws from each network, so these see about as many samples as in place.
transfer:
  harp: harp(epochs=10, epoch_samples=1000, validation_samples=64)
  teal: teal(epochs=15, epoch_samples=300, validation_samples=40)
