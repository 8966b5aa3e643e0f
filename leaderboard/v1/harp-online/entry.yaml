name: harp-online
authors:
- The TEBench developers
description: HARP that keeps training on the traffic that it sees. This variant is TEBench's, not the
  paper's.
paper: null
code: null
method: harp-online
mode: online
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: false
incomplete: null
