name: smore
authors:
- The TEBench developers
description: Paths come from random routing trees, and a linear forecast is routed optimally over them.
paper: 'Kumar et al., Semi-Oblivious Traffic Engineering: The Road Not Taken, NSDI 2018 https://www.usenix.org/conference/nsdi18/presentation/kumar'
code: null
method: smore
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: true
incomplete: null
