name: ntt-forecast
authors:
- The TEBench developers
description: A small, pre-trained Network Traffic Transformer forecasts quantiles of each pair, and one
  routing is fitted to them. The model is TEBench's, and is not trained on the network that it routes.
paper: null
code: null
method: ntt-forecast
mode: frozen
training_data: Synthetic series only. Their noise, bursts, silences and changes of regime resemble the
  scenarios, and its settings were chosen on the suite's validation spans.
hardware: Linux x86_64, 2 CPU cores
reimplementation: false
incomplete: On the largest network it needs more than the machine's 24 GB of memory.
