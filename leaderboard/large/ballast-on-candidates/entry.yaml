name: ballast-on-candidates
authors:
- The TEBench developers
description: Ballast without paths of its own. It shows how much of Ballast's lead rests on having more
  paths.
paper: null
code: null
method: ballast(extra_paths=0)
mode: online
training_data: The suite's training and validation spans only
hardware: Linux x86_64, 2 CPU cores
reimplementation: false
incomplete: null
