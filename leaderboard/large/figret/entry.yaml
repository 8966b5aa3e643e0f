name: figret
authors:
- The TEBench developers
description: DOTE with a penalty for putting a volatile pair on few paths.
paper: 'Liu et al., FIGRET: Fine-Grained Robustness-Enhanced Traffic Engineering, SIGCOMM 2024 https://arxiv.org/abs/2405.04932'
code: null
method: figret
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: true
incomplete: On the two larger networks it needs more than the machine's 24 GB of memory.
