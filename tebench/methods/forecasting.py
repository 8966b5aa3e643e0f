"""Methods that only forecast traffic. TEBench turns their forecasts into routings."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tebench.compiled import compiled
from tebench.core.arrays import Floats
from tebench.core.failures import Survivors
from tebench.core.paths import Paths
from tebench.core.routing import Routing
from tebench.core.series import to_demands
from tebench.errors import MethodError
from tebench.methods.baselines import WarmSolver
from tebench.methods.descent import FLOOR, Descent
from tebench.methods.path_tree import as_batch
from tebench.methods.protocol import Answer, Method, Step, Training, histories
from tebench.options import number, whole

# The descent takes turns on several batches of draws, so that it cannot fit the luck of one.
_DRAWS, _BATCHES = 64, 8
_FIRST_RATE, _SETTLING = 0.5, 6
# A blunt maximum balances all links at first, and a sharp one then finds the bottleneck.
_SHARPNESSES = (4, 5, 6, 7)
_FACTORS = (1.0, 0.7, 0.5, 0.3, 0.2, 0.1)


class Forecaster(Method):
    """Subclass this and define `forecast`. Results then hold the forecast's error beside the efficiency.

    One matrix is routed optimally. Quantiles or samples get the one routing that suits them best on average.
    """

    quantiles: Sequence[float] | None = None
    """The levels of the rows that `forecast` returns, rising, such as (0.1, 0.5, 0.9). None for samples."""

    def forecast(self, step: Step) -> ArrayLike:
        """The matrix `step.lag` steps after `step.history`, as (pairs,) demands or an (n, n) matrix.

        With one more axis in front, it is samples of that matrix, or its `quantiles`. Negative demands
        count as zero. This is not called when the lag is 0, since the matrix is then known.
        """
        raise NotImplementedError("define forecast(step)")

    def candidates(self, step: Step) -> Paths:
        """The paths to route on."""
        return step.paths

    def descent_steps(self, step: Step) -> int:
        """The steps of descent that route quantiles or samples. Fewer are faster, and a little worse."""
        return 120

    def route(self, step: Step) -> Answer:
        rows = _checked(self.forecast(step), step) if step.lag else step.history[-1:]
        if self.quantiles is not None and step.lag:
            expected, rows = from_quantiles(rows, self.quantiles)
        else:
            expected = rows[0] if len(rows) == 1 else rows.mean(axis=0)
        if len(rows) == 1 or not rows.any():
            return Answer(self._solver.route(step.network, self.candidates(step), expected), expected)
        return Answer(self.route_samples(step, rows), expected)

    def route_samples(self, step: Step, demands: Floats) -> Routing:
        """The routing with the least mean log MLU on (samples, pairs) demands.

        The descent starts afresh at each step, so that the answer depends on the forecast alone.
        """
        iterations = whole("descent_steps", self.descent_steps(step))
        count = min(len(demands) // _DRAWS, _BATCHES, iterations) or 1
        paths = Survivors(self.candidates(step), step.network).paths
        descent, total = Descent(paths, step.network), np.zeros(len(paths))
        scale = 1 / demands.mean()
        batches = [as_batch(demands[first::count] * scale) for first in range(count)]
        kept = -(-iterations // 4)
        for iteration in range(iterations):
            rate = _FIRST_RATE * (_SETTLING / (_SETTLING + iterations)) ** (iteration / iterations)
            sharpness = _SHARPNESSES[len(_SHARPNESSES) * iteration // iterations]
            descent.step(batches[iteration % count], rate, sharpness, relative=True)
            # The mean of the last iterates is steadier than the last one.
            if iteration >= iterations - kept:
                total += descent.ratios
        return Routing(paths, paths.normalize(total * (total >= 2 * FLOOR * kept)))

    @cached_property
    def _solver(self) -> WarmSolver:
        return WarmSolver()


def _checked(forecast: Any, step: Step) -> Floats:
    """As (rows, pairs) demands."""
    size, pairs = step.network.node_count, step.network.pair_count
    if forecast is None:
        raise MethodError("forecast returned None instead of demands")
    values = np.asarray(forecast, dtype=np.float64)
    shape = values.shape
    # Two nodes have two pairs, and only the diagonal tells their matrix from two samples.
    if shape[-2:] == (size, size) and not (shape == (2, 2) and values.diagonal().any()):
        values = to_demands(values)
    if values.ndim > 2 or values.shape[-1:] != (pairs,) or not values.size:
        raise MethodError(
            f"the forecast has shape {shape}; expected ({pairs},) or ({size}, {size}), "
            "with one more axis in front for samples or quantiles"
        )
    rows = values.reshape(-1, pairs)
    if not np.isfinite(rows).all():
        row, pair = np.argwhere(~np.isfinite(rows))[0]
        raise MethodError(
            f"the forecast for {step.network.pair_name(pair)} is {rows[row, pair]}; it must be finite"
        )
    return np.maximum(rows, 0.0)


def from_quantiles(rows: Floats, quantiles: Sequence[float]) -> tuple[Floats, Floats]:
    """The median, and samples in which the pairs vary independently, between their outermost quantiles."""
    levels = np.asarray(quantiles, dtype=np.float64)
    if levels.ndim != 1 or not (np.diff(levels, prepend=0, append=1) > 0).all():
        raise MethodError(f"quantiles is {quantiles!r}; the levels must rise, and lie between 0 and 1")
    if len(levels) != len(rows):
        raise MethodError(f"the forecast has {len(rows)} rows for {len(levels)} quantiles")
    if len(rows) == 1:
        return rows[0], rows
    # A model's quantiles may cross.
    values = np.sort(rows.T) @ _blends(tuple(levels))
    return values[:, -1], _dealt(values, _orders(len(values))).T


@lru_cache(maxsize=8)
def _blends(levels: tuple[float, ...]) -> Floats:
    """The weights of these quantiles in each of `_DRAWS` evenly spaced ones, and last in the median."""
    wanted = np.append((np.arange(_DRAWS) + 0.5) / _DRAWS, 0.5)
    return np.stack([np.interp(wanted, levels, row) for row in np.eye(len(levels))])


@lru_cache(maxsize=1)
def _orders(pairs: int) -> np.ndarray:
    """Which of its values each pair takes in each draw. Every batch has each value once."""
    rising = np.broadcast_to(np.arange(_DRAWS, dtype=np.uint8)[:, None], (pairs, _DRAWS, _BATCHES))
    return np.random.default_rng(0).permuted(rising, axis=1).reshape(pairs, -1)


@compiled
def _dealt(values: Floats, orders: np.ndarray) -> Floats:
    draws = np.empty(orders.shape)
    for pair in range(len(orders)):
        for draw in range(orders.shape[1]):
            draws[pair, draw] = values[pair, orders[pair, draw]]
    return draws


class Smoothing(Forecaster):
    """Exponential smoothing of the last `history` matrices. A factor of 1 takes the last one as it is.

    By default `smoothing` is the factor that best forecasts the training span, `training_lag` steps ahead.
    """

    def __init__(self, history: int = 12, smoothing: float | None = None, training_lag: int = 1) -> None:
        self.history, self.training_lag = whole("history", history), whole("training_lag", training_lag, 0)
        self.smoothing = None if smoothing is None else number("smoothing", smoothing, 0, 1)

    def fit(self, training: Training) -> None:
        self.fit_across([training])

    def fit_across(self, trainings: Sequence[Training]) -> None:
        factors = _FACTORS if self.smoothing is None else [self.smoothing]
        decays = [(1 - factor) ** np.arange(self.history)[::-1] for factor in factors]
        choices = [decay / decay.sum() for decay in decays]
        errors = np.zeros(len(choices))
        for training in trainings:
            steps = training.train_steps[:: 1 + len(training.train_steps) // 256]
            past = histories(training.demands, steps - self.training_lag, self.history)
            truth = training.demands[steps]
            for index, weights in enumerate(choices):
                misses = np.linalg.norm(weights @ past - truth, axis=1) / np.linalg.norm(truth, axis=1)
                errors[index] += np.minimum(misses, 1).sum()
        self.weights = choices[errors.argmin()]

    def forecast(self, step: Step) -> Floats:
        return self.weights @ step.history
