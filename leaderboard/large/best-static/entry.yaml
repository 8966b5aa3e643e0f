name: best-static
authors:
- The TEBench developers
description: The one fixed routing with the best mean normalised MLU on the training span.
paper: null
code: null
method: best-static
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: false
incomplete: null
