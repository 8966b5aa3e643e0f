"""The pre-trained model as a forecaster."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tebench.core.arrays import Floats, Integers, Singles
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.routing import Routing
from tebench.methods.forecasting import Forecaster, from_quantiles
from tebench.methods.protocol import Step
from tebench.ntt.forecast.inference import Inference
from tebench.ntt.forecast.inputs import ANCHORS, HISTORY, LONGEST_WAIT, Inputs, read, roots_of
from tebench.ntt.forecast.model import LEVELS, WEIGHTS, load_weights
from tebench.options import whole

_HOPS_A_DECISION = 90_000
_PAIRS_AT_ONCE = 256
# The smallest pairs, up to this share of the traffic, skip the model and get their middle anchor.
_LEFT_OUT = 0.03


class NTTForecast(Forecaster):
    """Forecasts quantiles of each pair with the shipped model, or other `weights`. It needs no fitting.

    By default they are routed by 20 to 48 `iterations` of descent, more on a smaller network.
    """

    history = HISTORY
    quantiles = LEVELS

    def __init__(self, weights: str | Path = WEIGHTS, iterations: int | None = None) -> None:
        self.iterations = iterations if iterations is None else whole("iterations", iterations)
        self._model = Inference(load_weights(weights))

    def memory_needed(self, network: Network, paths: Paths, steps: int) -> int:
        return 96 * HISTORY * network.pair_count + 128 * len(paths) + 16 * len(paths.links)

    def descent_steps(self, step: Step) -> int:
        return self.iterations or min(max(_HOPS_A_DECISION // len(step.paths.links), 20), 48)

    def forecast(self, step: Step) -> Floats:
        roots, sizes = roots_of(step.history)
        steps, pairs, network, anchors, scales = read(roots, step.lag, step.period)
        quantiles = np.tile(np.sort(anchors)[:, ANCHORS // 2], (len(LEVELS), 1))
        large = _carrying_most((anchors.max(axis=1) + scales[:, 0]) ** 2)
        for first in range(0, len(large), _PAIRS_AT_ONCE):
            at = large[first : first + _PAIRS_AT_ONCE]
            inputs = Inputs(steps[at], pairs[at], network, anchors[at], scales[at])
            quantiles[:, at] = np.sort(self._model.quantiles(inputs), axis=0)
        # The median of three passes over a spike. Two empty matrices must not make the forecast empty.
        size = np.sort(sizes[-3:])[1] or sizes[-3:].max()
        return np.square(np.maximum(quantiles, 0) * size, dtype=np.float64)

    def route_samples(self, step: Step, demands: Floats) -> Routing:
        """Where the routing stays for several steps, each draw is of one of them.

        Otherwise a draw would mix the pairs of different steps, and be unlike any matrix of a cycle.
        """
        if step.period > 1:
            parts = np.array_split(np.arange(len(demands)), min(step.period, LONGEST_WAIT))
            ahead = [replace(step, lag=step.lag + wait, period=1) for wait in range(len(parts))]
            demands = np.concatenate(
                [
                    from_quantiles(self.forecast(one), LEVELS)[1][part]
                    for one, part in zip(ahead, parts, strict=True)
                ]
            )
        return super().route_samples(step, demands)


def _carrying_most(demands: Singles) -> Integers:
    order = demands.argsort()
    totals = demands[order].cumsum(dtype=np.float64)
    return order[totals.searchsorted(_LEFT_OUT * totals[-1]) :]
