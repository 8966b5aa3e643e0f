name: shortest-path
authors:
- The TEBench developers
description: Each pair takes one path with the fewest hops.
paper: null
code: null
method: shortest-path
mode: frozen
training_data: None
hardware: One core of an AMD EPYC, shared with other jobs; no GPU
reimplementation: false
incomplete: null
