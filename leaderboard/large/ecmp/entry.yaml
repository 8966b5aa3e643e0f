name: ecmp
authors:
- The TEBench developers
description: Every router splits equally among its next hops on shortest paths by link weight.
paper: null
code: null
method: ecmp
mode: frozen
training_data: None
hardware: One core of an AMD EPYC, shared with other jobs; no GPU
reimplementation: false
incomplete: null
