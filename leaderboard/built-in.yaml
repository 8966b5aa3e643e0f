# The project's own entries. `tebench leaderboard regenerate` runs them and rewrites their folders.
common:
  authors: [The TEBench developers]
  training_data: The suite's training and validation spans only

methods:
  shortest-path:
    description: Each pair takes one path with the fewest hops.
    training_data: None
  ecmp:
    description: Every router splits equally among its next hops on shortest paths by link weight.
    training_data: None
  equal-split:
    description: Each pair splits equally over its candidate paths.
    training_data: None
  best-static:
    description: The one fixed routing with the best mean normalised MLU on the training span.
  last-matrix-lp:
    description: The optimal routing of the newest matrix, over the candidate paths that are alive.
    training_data: None
  predict-lp:
    description: A linear regression forecasts each pair's demand, and the forecast is routed optimally.
    reimplementation: true
  hedging:
    description: >-
      Routes each pair's recent peak optimally, while no path may take much more than its share of the pair's
      capacity. It is Jupiter's scheme as FIGRET's authors model it.
    training_data: None
    reimplementation: true
  oblivious:
    description: The fixed routing on the candidate paths with the best worst case over all possible matrices.
    paper: https://doi.org/10.1145/863955.863991
    training_data: None
    reimplementation: true
  cope:
    description: The fixed routing that is best on the training matrices, within a bound on its worst case.
    paper: https://doi.org/10.1145/1159913.1159926
    reimplementation: true
  smore:
    description: Paths come from random routing trees, and a linear forecast is routed optimally over them.
    paper: "Kumar et al., Semi-Oblivious Traffic Engineering: The Road Not Taken, NSDI 2018"
    reimplementation: true
  dote:
    description: A neural network maps the last 12 matrices straight to split ratios, and is trained on MLU.
    paper: "Perry et al., DOTE: Rethinking (Predictive) WAN Traffic Engineering, NSDI 2023"
    reimplementation: true
  figret:
    description: DOTE with a penalty for putting a volatile pair on few paths.
    paper: https://arxiv.org/abs/2405.04932
    reimplementation: true
  teal:
    description: A graph network over paths and links, with a policy for each pair, trained by reinforcement learning.
    paper: https://arxiv.org/abs/2210.13763
    reimplementation: true
  harp:
    description: A graph network and a transformer embed the paths, and split ratios are refined in a few rounds.
    paper: https://doi.org/10.1145/3651890.3672237
    reimplementation: true
  ntt:
    description: >-
      The Network Traffic Transformer's aggregation and encoder over the last 128 matrices, trained on
      randomly rescaled demands.
    reimplementation: true
  ballast:
    description: >-
      TEBench's own method. It draws plausible next matrices from a forecast and its past errors, and improves
      its last routing against them at every step.
  oracle:
    description: The optimal routing of the true matrix, over any path. It is the ceiling, and no method.
    training_data: None

# The first method of a suite must run on all its datasets. Another may give `datasets` and `incomplete`.
suites:
  v1:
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
  large:
    shortest-path:
    ecmp:
    equal-split:
    last-matrix-lp:
    predict-lp:
    ballast:
