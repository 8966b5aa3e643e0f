name: oracle
authors:
- The TEBench developers
description: The optimal routing of the true matrix, over any path. It marks the ceiling, and is not ranked.
paper: null
code: null
method: oracle
mode: clairvoyant
training_data: None
hardware: Linux x86_64, 2 CPU cores
reimplementation: false
incomplete: It is too slow for the two larger networks. On Kdl, 20 noisy matrices were unfinished after
  ten minutes.
