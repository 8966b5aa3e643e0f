"""Traffic that repeats: its periods, what is usual at each phase, and how far that can be trusted now."""

import numpy as np
from scipy import fft

from tebench.compiled import compiled
from tebench.core.arrays import Floats, Integers, Singles
from tebench.methods.descent import vectorized

# The periods are looked for in so many of the largest pairs, and of the latest rows.
_PAIRS, _ROWS = 128, 1 << 15
# Matrices a period apart must differ by this share less than at the lags around.
_LEAST_DIP, _SIGNIFICANT = 0.02, 4.0
_MOST_VALUES = 1 << 22
# Factors of exponential smoothing from one cycle to the next.
_PROFILE_RATES = np.array([1, 0.4, 0.1], np.float32)[:, None]
_GROWTH_RATE = 0.3
_LEAST_FORGETTING, _RIDGE = 0.02, 0.05
_CYCLES = 8


def find_periods(demands: Floats, rows: Integers) -> list[int]:
    """Up to two periods in rows, such as a day and a week. The second is a multiple of the first."""
    recent = rows.searchsorted(rows[-1] - _ROWS, side="right")
    distances = _distances(demands[recent:], rows[recent:] - rows[recent])
    periods: list[int] = []
    unit = 1
    while len(periods) < 2 and (multiple := _period(distances[::unit])):
        unit *= multiple
        periods.append(unit)
    return [period for period in periods if period * demands.shape[1] <= _MOST_VALUES]


def _distances(demands: Floats, rows: Integers) -> Floats:
    """For each lag, how unlike matrices that far apart are: 1 less the mean cosine of their square roots."""
    largest = np.argsort(demands[:: 1 + len(demands) // 64].sum(axis=0))[-_PAIRS:]
    roots = np.sqrt(demands[:, largest])
    series = np.zeros((len(largest) + 1, rows[-1] + 1))
    series[0, rows], series[1:, rows] = 1, roots.T / np.maximum(np.linalg.norm(roots, axis=1), 1e-300)
    size = fft.next_fast_len(2 * series.shape[1], real=True)
    power = np.abs(fft.rfft(series, size)) ** 2
    counts, cosines = fft.irfft([power[0], power[1:].sum(axis=0)], size)[:, : 1 + 2 * rows[-1] // 3]
    # Gaps may leave a lag with no two matrices.
    known = np.flatnonzero(counts > 0.5)
    return np.interp(np.arange(len(counts)), known, np.maximum(1 - cosines[known] / counts[known], 1e-9))


def _period(distances: Floats) -> int:
    """The lag at whose multiples the distances dip most below those around them, or 0 if none does."""
    sums, best, found = np.append(0, distances.cumsum()), 0.0, 0
    for period in range(2, 2 * len(distances) // 7):
        half = period // 2
        lags = np.arange(period, len(distances) - half, period)
        dips = 1 - distances[lags] * (2 * half + 1) / (sums[lags + half + 1] - sums[lags - half])
        # Each multiple of a period dips as deep as the period, but less often.
        score = dips.mean() * len(lags) ** 0.45
        is_steady = dips.mean() * (len(lags) - 1) ** 0.5 > _SIGNIFICANT * dips.std()
        if score > best and is_steady and dips[:_CYCLES].mean() > _LEAST_DIP:
            best, found = score, period
    return found


class Seasons:
    """Adjusts a forecast for the phase of each of `periods`. All demands here are square roots.

    A profile holds each pair's moving averages at each phase. `growth` is how far each pair has lately been
    above its profiles. A regression over all pairs decides how much to make of them.
    """

    def __init__(self, periods: list[int], level: Singles) -> None:
        self.periods, self.reach = periods, _CYCLES * max(periods, default=0)
        self._profiles = [np.tile(level, (period, len(_PROFILE_RATES), 1)) for period in periods]
        self._visits = [np.zeros(period, np.float32) for period in periods]
        self.growth = np.zeros((len(periods), len(level)), np.float32)
        self._recent = np.tile(level, (1 + len(periods), 1))
        size = len(periods) * (len(_PROFILE_RATES) + 1)
        self._moments, self._weights = np.zeros((size + 1, size + 1)), np.zeros(size, np.float32)

    def adjust(self, level: Singles, growth: Singles, row: int) -> Singles:
        """The forecast for a row, from the `level` and `growth` at the time of forecasting."""
        if not self.periods:
            return level
        return np.maximum(level + self._weights @ self._hints(level, growth, row), 0)

    def learn(self, level: Singles, growth: Singles, row: int, roots: Singles) -> None:
        """Take in the matrix that such a forecast was for."""
        if not self.periods:
            return
        _reweigh(self._hints(level, growth, row), roots - level, self._moments, self._weights)
        self.record(row, roots)

    def record(self, row: int, roots: Singles) -> None:
        """Add a matrix to the profiles."""
        self._recent[0] += _GROWTH_RATE * (roots - self._recent[0])
        for profile, visits, recent in zip(self._profiles, self._visits, self._recent[1:], strict=True):
            phase = row % len(profile)
            recent += _GROWTH_RATE * (profile[phase, 1] - recent)
            visits[phase] += 1
            profile[phase] += np.maximum(_PROFILE_RATES, 1 / visits[phase]) * (roots - profile[phase])
        self.growth = np.minimum((self._recent[0] + 0.05) / (self._recent[1:] + 0.05) - 1, 2)

    def _hints(self, level: Singles, growth: Singles, row: int) -> Singles:
        usual = [profile[row % len(profile)] for profile in self._profiles]
        return np.concatenate([*(means - level for means in usual), growth * [means[1] for means in usual]])


@vectorized
def _reweigh(hints: Singles, errors: Singles, moments: Floats, weights: Singles) -> None:
    """Regress the errors on the hints. `moments` holds their mean products so far, with the errors last."""
    size = len(hints)
    fresh, total, fourth_powers = np.empty((size + 1, size + 1)), 1e-12, 0.0
    for one in range(size + 1):
        for other in range(one + 1):
            first, second = hints[one] if one < size else errors, hints[other] if other < size else errors
            product = 0.0
            for pair in range(len(errors)):
                product += np.float64(first[pair]) * second[pair]
            fresh[one, other] = fresh[other, one] = product
        total += fresh[one, one] / (size + 1)
    for pair in range(len(errors)):
        fourth_powers += np.float64(errors[pair]) ** 4
    # The past is forgotten as fast as other weights would have done better on this matrix, beyond what few
    # pairs allow by chance. So a season that stops holding loses its weight within a few steps.
    chance = min(size * fourth_powers / (3 * fresh[size, size] ** 2 + 1e-24), 0.5)
    regret = max(1 - _regress(fresh, weights.copy()) / (1 - chance), 0)
    moments += max(regret**2, _LEAST_FORGETTING) * (fresh / total - moments)
    _regress(moments, weights)


@compiled
def _regress(moments: Floats, weights: Singles) -> float:
    """Replace the weights by ridge regression, and return the share of their squared miss that is left."""
    table, size = moments.copy(), len(weights)
    miss = moments[size, size] + 1e-6 * np.trace(moments) + 1e-12
    for one in range(size):
        miss -= 2 * weights[one] * moments[one, size]
        for other in range(size):
            miss += np.float64(weights[one]) * weights[other] * moments[one, other]
    # Gauss-Jordan elimination leaves the weights in the last column, and their miss below them.
    for pivot in range(size):
        table[pivot] /= table[pivot, pivot] + _RIDGE * miss
        for row in range(size + 1):
            for column in range(pivot + 1, size + 1):
                if row != pivot:
                    table[row, column] -= table[row, pivot] * table[pivot, column]
    for one in range(size):
        weights[one] = table[one, size]
    return table[size, size] / miss
