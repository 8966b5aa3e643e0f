name: best-static-sliding
authors:
- The TEBench developers
description: The best fixed routing of the latest matrices, improved a little at every step.
paper: null
code: null
method: best-static-sliding
mode: online
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: false
incomplete: null
