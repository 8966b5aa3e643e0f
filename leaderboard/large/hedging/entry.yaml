name: hedging
authors:
- The TEBench developers
description: Routes each pair's recent peak optimally, while no path may take much more than its share
  of the pair's capacity. It is Jupiter's scheme as FIGRET's authors model it.
paper: 'Liu et al., FIGRET: Fine-Grained Robustness-Enhanced Traffic Engineering, SIGCOMM 2024 https://arxiv.org/abs/2405.04932'
code: null
method: hedging
mode: frozen
training_data: None
hardware: Linux x86_64, 2 CPU cores
reimplementation: true
incomplete: It is too slow for the two larger networks. On Kdl, its first decision was unfinished after
  two minutes.
