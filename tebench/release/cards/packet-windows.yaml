# What the card says that cannot be computed from the data.
header:
  pretty_name: TEBench packet windows
  license: other
  task_categories: [time-series-forecasting]
  tags: [networking, packet-traces, ns-3, simulation, tabular, timeseries]

parts:
  pretrain:
    kind: simulated
    origin: Senders share one bottleneck on their way to one receiver.
  cross-traffic:
    kind: simulated
    origin: As `pretrain`, with unrecorded TCP traffic that joins at the last switch.
  multi-receiver:
    kind: simulated
    origin: Every sender talks to three receivers at different distances, beside unrecorded UDP traffic.
  sample:
    kind: simulated
    origin: Short runs of `pretrain`, for examples and tests.
  sample-cross-traffic:
    kind: simulated
    origin: Short runs of `cross-traffic`, for examples and tests.
  sample-multi-receiver:
    kind: simulated
    origin: Short runs of `multi-receiver`, for examples and tests.
