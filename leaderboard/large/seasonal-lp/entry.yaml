name: seasonal-lp
authors:
- The TEBench developers
description: The optimal routing of the traffic that was seen whole periods ago, as the training span
  shows them.
paper: null
code: null
method: seasonal-lp
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: false
incomplete: null
