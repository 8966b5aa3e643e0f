name: predict-lp
authors:
- The TEBench developers
description: A linear regression forecasts each pair's demand, and the forecast is routed optimally.
paper: null
code: null
method: predict-lp
mode: frozen
training_data: The suite's training and validation spans only
hardware: One core of an AMD EPYC, shared with other jobs; no GPU
reimplementation: true
incomplete: null
