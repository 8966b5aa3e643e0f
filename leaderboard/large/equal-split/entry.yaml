name: equal-split
authors:
- The TEBench developers
description: Each pair splits equally over its candidate paths.
paper: null
code: null
method: equal-split
mode: frozen
training_data: None
hardware: One core of an AMD EPYC, shared with other jobs; no GPU
reimplementation: false
incomplete: null
