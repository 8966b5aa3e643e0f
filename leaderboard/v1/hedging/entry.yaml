name: hedging
authors:
- The TEBench developers
description: Routes each pair's recent peak optimally, while no path may take much more than its share
  of the pair's capacity. It is Jupiter's scheme as FIGRET's authors model it.
paper: null
code: null
method: hedging
mode: frozen
training_data: None
hardware: One core of an AMD EPYC, shared with other jobs; no GPU
reimplementation: true
incomplete: null
