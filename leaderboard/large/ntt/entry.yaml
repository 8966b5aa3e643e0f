name: ntt
authors:
- The TEBench developers
description: The Network Traffic Transformer's aggregation and encoder over the last 128 matrices, trained
  on randomly rescaled demands.
paper: Dietmüller et al., A New Hope for Network Model Generalization, HotNets 2022 https://doi.org/10.1145/3563766.3564104
code: null
method: ntt
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: true
incomplete: On the two larger networks it needs more than the machine's 24 GB of memory.
