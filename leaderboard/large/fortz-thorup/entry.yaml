name: fortz-thorup
authors:
- The TEBench developers
description: One set of link weights, found by local search on a sample of the training matrices.
paper: Fortz and Thorup, Internet Traffic Engineering by Optimizing OSPF Weights, INFOCOM 2000 https://doi.org/10.1109/INFCOM.2000.832225
code: null
method: fortz-thorup
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: true
incomplete: It fits the two larger networks, but was not run there. Its search would take about 1 and
  6 hours.
