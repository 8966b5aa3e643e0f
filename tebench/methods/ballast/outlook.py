"""What the next matrix might be: a forecast for each pair and phase, plus past errors at today's volatility.

Everything here works on square roots of demands, which evens out the errors of large and small pairs.
"""

from typing import NamedTuple

import numpy as np

from tebench.core.arrays import Floats, Integers, Singles
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.methods.ballast.seasons import Seasons, find_periods
from tebench.methods.descent import vectorized
from tebench.methods.forecasting import Forecaster
from tebench.methods.protocol import Step, Training, unpadded
from tebench.options import flag, whole

# Factors of exponential smoothing, for the level of each pair and for the size of its errors.
_LEVEL_RATES = np.array([1, 0.5, 0.25, 0.1, 0.03, 0.003], np.float32)[:, None]
_SCALE_RATES = np.array([0.3, 0.1, 0.03, 0.003], np.float32)[:, None]
_MISS_RATE = 0.03
# How sharply misses count against a rate: a pair's own, those of all pairs, and those of the scales.
_OWN_TRUST, _SHARED_TRUST, _SCALE_TRUST = 4.0, 80.0, 10.0
_LEAST_SCALE = 1e-3
# An error of this age is drawn half as often as the newest.
_RECENT = 32
_DRAWS = 64
# A zero is doubted where the forecast is this many times its usual error.
_PLENTY = 2.0
_SETTLING_STEPS = 16
_GOLDEN = (5**0.5 - 1) / 2


class _Forecast(NamedTuple):
    """`level` and `scale` blend the rows of `levels` and `scales`, one for each rate.

    `growth` is that of the `Seasons` at the time.
    """

    levels: Singles
    scales: Singles
    level: Singles
    scale: Singles
    growth: Singles


class Outlook(Forecaster):
    """Forecasts samples of the next matrix, and learns from each one that it is shown.

    A run's first forecast reads all of `history`, and later ones only what is new. With `seasons`, it looks
    for periods in the traffic that it is fitted on.
    """

    online = True

    def __init__(self, history: int = 96, seasons: bool = True) -> None:
        self.history, self.seasons = whole("history", history), flag("seasons", seasons)

    def memory_needed(self, network: Network, paths: Paths, steps: int) -> int:
        rows = (
            _error_memory(network) + 2 * self.history + _DRAWS + 4 * (len(_LEVEL_RATES) + len(_SCALE_RATES))
        )
        return 8 * (rows + steps) * network.pair_count

    def fit(self, training: Training) -> None:
        memory = _error_memory(training.network)
        demands, rows = training.demands, training.rows
        first = max(len(demands) - memory - 256, 0)
        self._start(demands[first : first + 256], memory, find_periods(demands, rows) if self.seasons else [])
        for step in range(max(first - self._seasons.reach, 0), first):
            self._seasons.record(rows[step], self._roots(demands[step]))
        for step in range(first, len(demands)):
            self._observe(demands[step], rows[step], 1)
        self._aim(rows[-1] + 1, 1)
        self._row: int | None = None
        self._network, self._newest = training.network, demands[-1].copy()

    def forecast(self, step: Step) -> Floats:
        self.follow(step)
        return self.draw().T.astype(np.float64) * self._present_unit**2

    def follow(self, step: Step) -> bool:
        """Take in the matrices that are new. Return whether they carry on from the last ones."""
        elapsed = 0 if self._row is None else step.row - self._row
        follows = 0 < elapsed <= self.history
        if follows and step.network != self._network:
            # A pair that was cut off has looked silent, and its true past shows only now.
            follows = not (step.network.connected_pairs & ~self._network.connected_pairs).any()
        self._row, self._network = step.row, step.network
        new = step.history[-elapsed:] if follows else unpadded(step.history)
        if elapsed > step.period or (not elapsed and step.lag == step.period == 1):
            # Read again, a matrix lands on the wrong phase after a gap, or foretells itself after the fit.
            seen = np.flatnonzero((new == self._newest).all(axis=1))
            new = new[seen[-1] + 1 :] if seen.size else new
        self._newest = step.history[-1].copy()
        for index, demand in enumerate(new):
            # A forecast from before a break in time is not worth keeping until its lag is up.
            settled = follows or index >= _SETTLING_STEPS
            row = step.row - step.lag - len(new) + 1 + index
            self._observe(demand, row, *((max(step.lag, 1), step.period) if settled else (1, 1)))
        self._aim(step.row, step.period)
        return follows

    @property
    def expected(self) -> Floats:
        """The (pairs,) demands at the middle of the draws."""
        return ((self._centers.astype(np.float64) * self._present_unit) ** 2).mean(axis=0)

    def _aim(self, row: int, period: int) -> None:
        """Centre the draws on the rows for which a routing is chosen. Without seasons they are all alike."""
        last, count = self._forecasts[-1], min(period, _DRAWS) if self._seasons.periods else 1
        rows = [row + turn * period // count for turn in range(count)]
        self._centers = np.array([self._seasons.adjust(last.level, last.growth, row) for row in rows])
        self._widths = last.scale * _widening(self._centers, last.level)

    def _start(self, demands: Floats, memory: int, periods: list[int]) -> None:
        self._unit = float(np.median(np.sqrt(demands).mean(axis=1)))
        roots = np.array([self._roots(demand) for demand in demands])
        level = roots.mean(axis=0)
        scale = np.abs(roots - level).mean(axis=0) + 0.05 * level + _LEAST_SCALE
        levels, scales = np.tile(level, (len(_LEVEL_RATES), 1)), np.tile(scale, (len(_SCALE_RATES), 1))
        self._seasons, self._silent = Seasons(periods, level), np.zeros(len(level), bool)
        self._forecasts = [_Forecast(levels, scales, level, scale, self._seasons.growth)]
        self._level_misses = np.ones_like(levels) * scale
        self._scale_misses = np.zeros(len(_SCALE_RATES), np.float32)
        self._errors = np.zeros((memory, len(level)), np.float32)
        # The chance of drawing an error falls with its age, by a power law: no one window suits all traffic.
        self._age_weights = np.cumsum(1 / (_RECENT + np.arange(memory)))
        self._seen = self._draws = 0
        self.movement = 1.0
        """How far the forecast has lately moved in a step, as a share of its error."""

    def _observe(self, demand: Floats, row: int, lag: int, period: int = 1) -> None:
        """Take in the next matrix, and judge the forecast that was made `lag` matrices before it.

        A routing that stays for a `period` meets that many lags, so they take turns, short and long mixed.
        """
        roots, last = self._roots(demand), self._forecasts[-1]
        judged = self._forecasts[-lag - int(self._seen * _GOLDEN % 1 * period) :][0]
        center = self._seasons.adjust(judged.level, judged.growth, row)
        widening = _widening(center, judged.level)
        # A lone zero where there should be plenty of traffic is a missing measurement.
        fell_silent, self._silent = (roots == 0) & ~self._silent, roots == 0
        roots = np.where(fell_silent & (center > _PLENTY * judged.scale * widening), center, roots)
        self._seasons.learn(judged.level, judged.growth, row, roots)
        errors = np.divide(roots - center, widening)
        self._errors[self._seen % len(self._errors)] = errors / judged.scale
        self._seen += 1
        shares = (last.level + 0.1) / (last.level + 0.1).sum()

        # Each rate is trusted by its recent misses, on this pair and on all. All pairs together show a
        # change of regime within a step or two.
        levels = last.levels + _LEVEL_RATES * (roots - last.levels)
        own = self._level_misses
        own += _MISS_RATE * (np.abs(roots - judged.levels) - own)
        shared = (own @ shares)[:, None]
        doubts = own * (_OWN_TRUST / (own.min(axis=0) + _LEAST_SCALE))
        level = _blend(levels, doubts + shared * (_SHARED_TRUST / (shared.min() + _LEAST_SCALE)))

        # A scale's miss is the negative log-likelihood of the error, under a law with heavy tails.
        sizes = np.abs(errors) + _LEAST_SCALE
        scales = last.scales + _SCALE_RATES * (sizes - last.scales)
        misses = np.log(judged.scales * (1 + sizes / (4 * judged.scales)) ** 5) @ shares
        self._scale_misses += _MISS_RATE * (misses - self._scale_misses)
        scale = _blend(scales, _SCALE_TRUST * self._scale_misses[:, None])

        moved = float(np.abs(level - last.level) @ shares / (scale @ shares))
        self.movement += 0.3 * (min(moved, 1.5) - self.movement)
        forecast = _Forecast(levels, scales, level, scale, self._seasons.growth)
        self._forecasts = [*self._forecasts[1 - lag - period :], forecast]

    def draw(self, count: int = _DRAWS) -> Singles:
        """Fresh (pairs, draws) demands, in a unit near 1.

        Whole rows of errors are reused, so pairs that move together still do.
        """
        self._draws += 1
        weights = self._age_weights[: self._seen]
        # Evenly spaced quantiles, shifted at each call, cover the ages better than random ones.
        quantiles = (np.arange(count) + self._draws * _GOLDEN % 1) / count
        rows = (self._seen - 1 - weights.searchsorted(quantiles * weights[-1])) % len(self._errors)
        turns = (np.arange(count) + self._draws * count) % len(self._centers)
        return _add_errors(self._centers, self._widths, turns, self._errors, rows)

    def _roots(self, demand: Floats) -> Singles:
        """A matrix far from the usual size is scaled towards it: its best routing stays the same."""
        roots = np.sqrt(demand) / self._unit
        size = float(roots.mean()) or 1.0
        factor = min(max(size, 0.6), 1.6) / size
        self._present_unit = self._unit / factor
        return (roots * factor).astype(np.float32)


def _error_memory(network: Network) -> int:
    return min(max((1 << 24) // network.pair_count, 64), 1024)


def _widening(center: Singles, level: Singles) -> Singles:
    """A pair errs by more in its high season."""
    widening: Singles = np.power((center + 0.1) / (level + 0.1), 0.75)
    return widening


def _blend(values: Singles, doubts: Singles) -> Singles:
    # The limit keeps clear of slow subnormal numbers.
    weights = np.exp(np.maximum(doubts.min(axis=0) - doubts, -30))
    return (weights * values).sum(axis=0) / weights.sum(axis=0)


@vectorized
def _add_errors(
    centers: Singles, widths: Singles, turns: Integers, errors: Singles, rows: Integers
) -> Singles:
    pairs = centers.shape[1]
    demands = np.empty((pairs, len(rows)), np.float32)
    # A few pairs at a time, so that what is written stays in the cache.
    for first in range(0, pairs, 128):
        part = slice(first, first + 128)
        for draw in range(len(rows)):
            center, width, error = (
                centers[turns[draw], part],
                widths[turns[draw], part],
                errors[rows[draw], part],
            )
            drawn = demands[part, draw]
            for pair in range(len(center)):
                root = max(center[pair] + width[pair] * error[pair], np.float32(1e-4))
                drawn[pair] = root * root
    return demands
