name: cfr-rl
authors:
- The TEBench developers
description: ECMP, with a tenth of the pairs picked by a neural network and rerouted by a linear program.
paper: 'Zhang et al., CFR-RL: Traffic Engineering with Reinforcement Learning in SDN https://arxiv.org/abs/2004.11986'
code: null
method: cfr-rl
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: true
incomplete: On the two larger networks it needs more than the machine's 24 GB of memory.
