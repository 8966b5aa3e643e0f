"""One routing for many matrices: minimise their mean MLU by mirror descent.

The maximum over links is smoothed into a p-norm. Matrices lie along the last axis, in float32, so that
the inner loops run on vector instructions.
"""

from functools import partial

import numpy as np

from tebench.compiled import compiled
from tebench.core.arrays import Floats, Singles
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.methods.path_tree import PathTree

_MOMENTUM = 0.7
_SPREAD_MEMORY = 0.9
# A path keeps this share at least, so that it can come back within a few steps.
FLOOR = 1e-4

# Sums are vectorised only if they may be reordered.
vectorized = partial(compiled, fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"})


class Descent:
    """Split ratios that improve with every call of `step`. Paths over failed links get none.

    A `rough` descent prices each link at its mean over the matrices. That is steadier where there are so many
    pairs that no single one moves a price.
    """

    def __init__(
        self, paths: Paths, network: Network, start: Floats | None = None, rough: bool = False
    ) -> None:
        self.paths, self.rough = paths.on(network), rough
        self._tree, capacities, live = PathTree(self.paths), network.capacities, network.live
        self.costs = np.divide(capacities.max(), capacities, out=np.zeros(len(live)), where=live)
        self.costs = self.costs.astype(np.float32)
        bottlenecks = paths.along(np.minimum, capacities)
        self.usable = bottlenecks > 0
        start = bottlenecks / paths.hops**2 if start is None else start + FLOOR
        # A pair with no usable path loads no link.
        self.ratios = paths.normalize(start * self.usable) * self.usable
        self.momenta = np.zeros(len(paths))
        self.spreads = np.zeros(len(paths.counts))

    def step(self, demands: Singles, rate: float, sharpness: int, relative: bool = False) -> None:
        """Move each ratio by a factor of about 1 ± `rate`, for demands in the form of `as_batch`.

        The norm's p is 2 ** `sharpness`. With `relative`, each matrix counts by the relative change of
        its MLU, whatever its size.
        """
        lengths = self.lengths(self.paths, self.prices(self.ratios, demands, sharpness, relative), demands)
        _shift(self.paths.pair_starts, self.usable, lengths, rate, self.momenta, self.spreads, self.ratios)

    def prices(self, ratios: Floats, demands: Singles, sharpness: int, relative: bool) -> Singles:
        """The (links, matrices) derivative of each matrix's smoothed MLU by each link's load."""
        return _link_prices(self._tree.loads(ratios, 2 * FLOOR, demands), self.costs, sharpness, relative)

    def lengths(self, paths: Paths, prices: Singles, demands: Singles) -> Singles:
        """The derivative of the summed MLUs by the ratio of each of any `paths`."""
        if self.rough:
            prices = np.broadcast_to(prices.mean(axis=1, keepdims=True), prices.shape)
        return (self._tree if paths is self.paths else PathTree(paths)).lengths(prices, demands)


@vectorized
def _link_prices(loads: Singles, costs: Singles, sharpness: int, relative: bool) -> Singles:
    """It overwrites `loads`."""
    count = loads.shape[1]
    peaks = np.full(count, 1e-20, np.float32)
    for link in range(len(costs)):
        for matrix in range(count):
            loads[link, matrix] *= costs[link]
            peaks[matrix] = max(peaks[matrix], loads[link, matrix])
    prices = np.ones_like(loads)
    totals = np.zeros(count, np.float32)
    for link in range(len(costs)):
        for matrix in range(count):
            loads[link, matrix] /= peaks[matrix]
        # Repeated squaring gives the powers p and p − 1. The floors keep clear of slow subnormals.
        for _ in range(sharpness):
            for matrix in range(count):
                power = max(loads[link, matrix], np.float32(1e-12))
                prices[link, matrix] = max(prices[link, matrix] * power, np.float32(1e-18))
                loads[link, matrix] = power * power
        for matrix in range(count):
            totals[matrix] += loads[link, matrix]
    for matrix in range(count):
        totals[matrix] = np.float32(1) / max(totals[matrix], np.float32(1))
        if relative:
            totals[matrix] /= max(peaks[matrix], np.float32(1e-6))
    for link in range(len(costs)):
        for matrix in range(count):
            prices[link, matrix] *= costs[link] * totals[matrix]
    return prices


@compiled
def _shift(
    pair_starts: np.ndarray,
    usable: np.ndarray,
    lengths: Singles,
    rate: float,
    momenta: Floats,
    spreads: Floats,
    ratios: Floats,
) -> None:
    """Shift each pair's traffic to its shorter paths, at a pace set by its own recent gradients.

    So pairs far from the bottleneck are balanced too, which leaves room for a surprise.
    """
    for pair in range(len(spreads)):
        first, end = np.uint64(pair_starts[pair]), np.uint64(pair_starts[pair + 1])
        mean = spread = total = 0.0
        for path in range(first, end):
            mean += ratios[path] * lengths[path]
        for path in range(first, end):
            if usable[path]:
                excess = lengths[path] - mean
                momenta[path] = _MOMENTUM * momenta[path] + (1 - _MOMENTUM) * excess
                spread += ratios[path] * excess * excess
        # The last term stops rounding errors from being scaled up into steps.
        spread += 1e-6 * mean * mean
        if spread == 0.0:
            continue
        spreads[pair] = _SPREAD_MEMORY * (spreads[pair] or spread) + (1 - _SPREAD_MEMORY) * spread
        pace = rate / np.sqrt(spreads[pair])
        for path in range(first, end):
            if usable[path]:
                move = min(max(pace * momenta[path], -1.0), 1.0)
                ratios[path] = max(ratios[path] * (2 - move) / (2 + move), FLOOR)
                total += ratios[path]
        for path in range(first, end):
            ratios[path] *= 1 / total
