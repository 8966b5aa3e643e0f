name: last-matrix-lp
authors:
- The TEBench developers
description: The optimal routing of the newest matrix, over the candidate paths that are alive.
paper: null
code: null
method: last-matrix-lp
mode: frozen
training_data: None
hardware: One core of an AMD EPYC, shared with other jobs; no GPU
reimplementation: false
incomplete: null
