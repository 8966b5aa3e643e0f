name: dote
authors:
- The TEBench developers
description: A neural network maps the last 12 matrices straight to split ratios, and is trained on MLU.
paper: 'Perry et al., DOTE: Rethinking (Predictive) WAN Traffic Engineering, NSDI 2023 https://www.usenix.org/conference/nsdi23/presentation/perry'
code: null
method: dote
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: true
incomplete: On the two larger networks it needs more than the machine's 24 GB of memory.
