name: harp
authors:
- The TEBench developers
description: A graph network and a transformer embed the paths, and split ratios are refined in a few
  rounds.
paper: AlQiam et al., Transferable Neural WAN TE for Changing Topologies, SIGCOMM 2024 https://doi.org/10.1145/3651890.3672237
code: null
method: harp
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: true
incomplete: On the two larger networks it needs more than the machine's 24 GB of memory.
