"""What the model reads of a history of traffic matrices. None of it has a unit.

All is worked out on *roots*: the square roots of the demands, divided by their mean over the matrix. So a
change in the size of the whole matrix, which changes no routing, is not seen.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tebench.core.arrays import Floats, Singles

HISTORY = 128
# The steps that become tokens. Older ones count in the averages and in finding a cycle.
RECENT = 64
LONGEST_CYCLE = HISTORY - RECENT
# A longer lag or update period is read as this one.
LONGEST_WAIT = 64

_AGES = np.arange(HISTORY)[::-1]
_RATES = np.array([0.95, 0.6, 0.35, 0.2, 0.1, 0.04, 0.0])
_CENTER = 3
_CYCLE_RATES = np.array([0.95, 0.5, 0.0])
_SCALE_WEIGHTS = (0.05 * 0.95 ** _AGES[-RECENT:]).astype(np.float32)
_BANDS = np.array(
    [
        ((first <= _AGES) & (end > _AGES)) / (end - first)
        for first, end in pairwise([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, HISTORY])
    ],
    np.float32,
)
_LAGS = np.arange(1, LONGEST_CYCLE + 1)
_NEWER = np.arange(HISTORY - RECENT, HISTORY)
_LAGGED = _NEWER * (HISTORY + 1) - _LAGS[:, None]
_SHOWN_LAGS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64]) - 1

STEP_FEATURES = 3
ANCHORS = len(_RATES) + len(_CYCLE_RATES) + 3
PAIR_FEATURES = ANCHORS + len(_RATES) + 2
NETWORK_FEATURES = 3 * len(_BANDS) + len(_SHOWN_LAGS) + 6


class Inputs(NamedTuple):
    """`steps` is (pairs, features, recent), and `pairs` and `network` sum up each pair and all of them.

    `anchors` are simple forecasts of each pair's root, and `scales` the usual size of its changes.
    """

    steps: Singles
    pairs: Singles
    network: Singles
    anchors: Singles
    scales: Singles


def roots_of(demands: np.ndarray) -> tuple[Singles, Floats]:
    """The roots of (matrices, pairs) demands, and what each matrix's were divided by."""
    roots = np.sqrt(demands)
    sizes = roots.mean(axis=1)
    roots *= 1 / np.where(sizes > 0, sizes, 1)[:, None]
    return roots.astype(np.float32, copy=False), sizes


def read(roots: Singles, lag: int, period: int) -> Inputs:
    """For the matrices from `lag` to `lag + period - 1` steps after the (history, pairs) roots."""
    cycle, network = _compare_matrices(roots)
    weights = _averages(cycle, lag % cycle, min(period, LONGEST_WAIT))
    waits = np.log([min(lag, LONGEST_WAIT), min(period, LONGEST_WAIT), cycle]) / 2

    # A zero may be a missing measurement, so the averages pass over it. The last value is an anchor too.
    roots = np.ascontiguousarray(roots.T)
    present = (roots > 0).astype(np.float32) @ weights
    averages = roots @ weights / (present + 1e-12)
    center = averages[:, _CENTER, None]
    moved_cycle = averages[:, len(_RATES), None] + center - averages[:, -1:]
    anchors = np.concatenate([averages, moved_cycle, roots[:, -1:]], axis=1)

    steps = np.empty((len(roots), STEP_FEATURES, RECENT), np.float32)
    for feature, before in enumerate(
        (center, roots[:, -RECENT - 1 : -1], roots[:, -RECENT - cycle : -cycle])
    ):
        np.subtract(roots[:, -RECENT:], before, out=steps[:, feature])
    np.abs(steps[:, 1:], out=steps[:, 1:])
    scales = (steps[:, 1] @ _SCALE_WEIGHTS)[:, None] + 0.005 * center + 1e-3
    steps /= scales[:, None]
    pairs = [
        _squashed((anchors - center) / scales),
        2 * (1 - present[:, : len(_RATES)]),
        np.log(center + 0.01) / 2,
        np.log(scales / (center + scales)) + 2,
    ]
    return Inputs(
        _squashed(steps),
        np.concatenate(pairs, axis=1),
        np.concatenate([network, waits], dtype=np.float32),
        anchors,
        scales,
    )


def _squashed(values: np.ndarray) -> np.ndarray:
    return values / np.sqrt(np.abs(values) + 0.5)


def _compare_matrices(roots: Singles) -> tuple[int, Floats]:
    """The likeliest cycle, in steps, and how far the matrices lie from each other, in logarithms.

    All pairs together show a cycle, or a change of regime, much sooner than one pair does.
    """
    centered = roots - roots[-1]
    products = centered @ centered.T / np.float32(roots.shape[1])
    squares = products.diagonal()
    distances = np.log(np.maximum(squares + squares[:, None] - 2 * products, 1e-5))
    by_lag = distances.take(_LAGGED).mean(axis=1)
    # A cycle is a lag at which matrices are more alike again. The slope prefers it to its multiples.
    dips = np.maximum.accumulate(by_lag) - by_lag
    cycle = int((dips * (1 - _LAGS / 400))[1:].argmax()) + 2
    now, usual = np.arange(HISTORY), by_lag[0]
    series = [distances[now, np.maximum(now, back) - back] for back in (1, cycle)]
    series.append(distances[-1, now - (now == HISTORY - 1)])
    for values, back in zip(series, (1, cycle), strict=False):
        values[:back] = values[back]
    bands = (np.array(series) - usual) @ _BANDS.T
    whole = [by_lag[cycle - 1] - usual, dips[cycle - 1], usual / 3 + 1]
    return cycle, np.concatenate([bands.ravel(), by_lag[_SHOWN_LAGS] - usual, whole])


@lru_cache(maxsize=4096)
def _averages(cycle: int, lag: int, period: int) -> Singles:
    """(history, averages) weights: of the last steps, of the same place in past cycles, and a cycle ago."""
    recent = (1 - _RATES[:, None]) ** _AGES
    places = np.bincount(-(lag + np.arange(period)) % cycle, minlength=cycle)[_AGES % cycle]
    cyclic = places * (1 - _CYCLE_RATES[:, None]) ** (_AGES // cycle)
    before = (cycle <= _AGES) * (1 - _RATES[_CENTER]) ** (_AGES - cycle)
    weights = np.vstack([recent, cyclic, before])
    # The floor keeps clear of slow subnormal numbers.
    return np.maximum(weights / weights.sum(axis=1, keepdims=True), 1e-9).T.astype(np.float32)
