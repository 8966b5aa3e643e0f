name: teal
authors:
- The TEBench developers
description: A graph network over paths and links, with a policy for each pair, trained by reinforcement
  learning. Here our training hardly improves it, so this entry may understate the method.
paper: 'Xu et al., Teal: Learning-Accelerated Optimization of WAN Traffic Engineering, SIGCOMM 2023 https://arxiv.org/abs/2210.13763'
code: null
method: teal
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: true
incomplete: On the two larger networks it needs more than the machine's 24 GB of memory.
