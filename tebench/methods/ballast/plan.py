"""The routing that Ballast works on: its paths, its descent, and the ratios that are installed."""

from collections.abc import Callable

import numpy as np

from tebench.core.arrays import Floats, Singles
from tebench.core.failures import Survivors
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.methods.ballast.search import better_paths
from tebench.methods.descent import FLOOR, Descent

_SHARPNESS, _SOFTENING = 7, 3
_ITERATIONS_A_DRAW = 4
_LOOSENING = 0.3
# A new path starts with the first share. One that has not carried the second for a while is dropped.
_FIRST_RATIO, _UNUSED, _USE_MEMORY = 0.02, 0.01, 0.9
_STRIDES, _MOST_ROUNDS = 8, 64
# Past so many pairs, the descent is rough and takes half as many draws, still a multiple of 16.
_MANY_PAIRS, _DRAWS = 10_000, 64


class Plan:
    """Split ratios over the `candidates` that are up, and over at most `extra` more paths for each pair.

    Its methods take a function `draw`, which returns so many fresh (pairs, draws) demands.
    """

    def __init__(self, network: Network, candidates: Paths, extra: int) -> None:
        self.network, self._extra, self._random = network, extra, np.random.default_rng(0)
        rough = network.pair_count > _MANY_PAIRS
        self._descent = Descent(Survivors(candidates, network).paths, network, rough=rough)
        self._draws = _DRAWS // 2 if rough else _DRAWS
        self.installed = self._descent.ratios.copy()
        # The most that each path has lately carried. Candidates are never dropped.
        self._use = np.full(len(self.paths), np.inf)

    @property
    def paths(self) -> Paths:
        return self._descent.paths

    def descend(self, draw: Callable[[int], Singles], rates: Floats, jump: float = 0.0) -> Floats:
        """Take a step at each rate. Return the mean of the later iterates, which is steadier than the last.

        After a `jump` of up to 1 in the traffic, the old ratios are a poor start. Idle paths then get some
        traffic back, and the first steps are on a softer maximum.
        """
        descent, paths, total = self._descent, self.paths, np.zeros(len(self.paths))
        if jump:
            descent.ratios += _LOOSENING * jump**2 * (1 / paths.counts[paths.pairs] - descent.ratios)
        kept = -(-len(rates) // (4 if jump else 2))
        for iteration, rate in enumerate(rates.tolist()):
            if iteration % _ITERATIONS_A_DRAW == 0:
                demands = draw(self._draws)
            softening = round(_SOFTENING * jump * max(1 - 1.5 * iteration / len(rates), 0))
            descent.step(demands, rate, _SHARPNESS - softening, relative=True)
            if iteration >= len(rates) - kept:
                total += descent.ratios
        return paths.normalize(total * (total >= 2 * FLOOR * kept))

    def install(self, draw: Callable[[int], Singles], target: Floats, price: float = 0.0) -> None:
        """Move each pair's installed ratios towards `target`, for as long as that is worth its `price`."""
        self.installed = self._approach(target, draw(self._draws), price) if price else target
        self._use = np.maximum(self._use * _USE_MEMORY, self.installed)

    def _approach(self, target: Floats, demands: Singles, price: float) -> Floats:
        descent, paths, ratios = self._descent, self.paths, self.installed
        way, strides = target - ratios, np.zeros(len(demands))
        moved = demands.sum(axis=1) / demands.sum() * paths.pair_totals(np.abs(way)) / 2
        # One pair's move can make another's worth while, so all are asked again until none wants to go on.
        for _ in range(_MOST_ROUNDS):
            lengths = descent.lengths(paths, descent.prices(ratios, demands, _SHARPNESS, True), demands)
            going = (-paths.pair_totals(way * lengths) / self._draws > price * moved) & (strides < _STRIDES)
            if not going.any():
                break
            strides += going
            ratios = self.installed + way * (strides / _STRIDES)[paths.pairs]
        return ratios

    def renew_paths(self, draw: Callable[[int], Singles]) -> None:
        """Add the paths that the link prices call for, and with that drop those that are unused."""
        if not self._extra:
            return
        old, demands = self._descent, draw(self._draws)
        kept = np.maximum(self._use, old.ratios) > _UNUSED
        has_room = old.paths.pair_totals(1.0 * (kept & np.isfinite(self._use))) < self._extra
        prices = old.prices(old.ratios, demands, _SHARPNESS, True)
        new = better_paths(self.network, old, prices, demands, has_room, self._random)
        if not len(new):
            return
        paths, places = old.paths.select(kept).join(new)

        def carried(values: Floats, fresh: float) -> Floats:
            moved = np.full(len(paths), fresh)
            moved[places] = values[kept]
            return moved

        self._descent = Descent(paths, self.network, carried(old.ratios, _FIRST_RATIO), old.rough)
        self._descent.momenta, self._descent.spreads = carried(old.momenta, 0.0), old.spreads
        self.installed = paths.normalize(carried(self.installed, 0.0))
        self._use = carried(self._use, _FIRST_RATIO)
