"""A gradient search for the history that makes a differentiable method route worst."""

from typing import Any

import numpy as np
import torch

from tebench.core.arrays import Floats
from tebench.methods.protocol import Step
from tebench.solver.highs import path_flow_rows

_STEPS = 12


def misleading_history(method: Any, seen: Step, start: Floats, demands: Floats, epsilon: float) -> Floats:
    """From `start`, raise the MLU on `demands`, staying within 1 ± `epsilon` of `seen.history`."""
    paths = seen.paths
    loads = path_flow_rows(paths)[1]
    flows = demands[paths.pairs]
    capacities = np.where(seen.network.capacities > 0, seen.network.capacities, np.inf)
    history, best, best_mlu = start, start, 0.0
    for step in range(_STEPS + 1):
        inputs = torch.tensor(history[None], requires_grad=True)
        ratios = method.differentiable_ratios(inputs, seen.network)[0]
        utilization = loads @ (flows * ratios.detach().cpu().numpy()) / capacities
        if utilization.max() > best_mlu:
            best, best_mlu = history, utilization.max()
        if not ratios.requires_grad or step == _STEPS:
            break
        # The gradient of a smoothed maximum, so that a link just behind the busiest is pushed too.
        pressure = np.exp(30 * (utilization / utilization.max() - 1)) / capacities
        slope = flows * (loads.T @ pressure)
        (gradient,) = torch.autograd.grad(ratios, inputs, torch.tensor(slope / slope.max()).to(ratios))
        stride = epsilon * (1 - step / _STEPS) / 2
        moved = history + stride * seen.history * np.sign(np.nan_to_num(gradient[0].numpy()))
        history = np.clip(moved, seen.history * (1 - epsilon), seen.history * (1 + epsilon))
    return best
