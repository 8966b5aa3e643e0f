name: oracle
authors:
- The TEBench developers
description: The optimal routing of the true matrix, over any path. It is the ceiling, and no method.
paper: null
code: null
method: oracle
mode: clairvoyant
training_data: None
hardware: One core of an AMD EPYC, shared with other jobs; no GPU
reimplementation: false
incomplete: null
