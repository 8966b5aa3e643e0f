name: waypoints
authors:
- The TEBench developers
description: Segment routing with at most one waypoint a pair, chosen greedily on a sample of the training
  matrices.
paper: null
code: null
method: waypoints
mode: frozen
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: false
incomplete: On Kdl it needs about all of the machine's memory, and on ASN2k 25 times as much.
