"""A routing: split ratios over paths, and the link loads that follow from them."""

from dataclasses import dataclass

import numpy as np

from tebench.compiled import compiled
from tebench.core.arrays import Floats, Integers
from tebench.core.network import Network
from tebench.core.paths import Paths


@dataclass(frozen=True, eq=False)
class Routing:
    """`ratios` has shape (paths,), or (steps, paths) for a routing a step. Each pair's ratios sum to 1."""

    paths: Paths
    ratios: Floats

    def at(self, step: int | np.integer) -> "Routing":
        """The routing of one step."""
        ratios = np.atleast_2d(self.ratios)
        return Routing(self.paths, ratios[step if len(ratios) > 1 else 0])

    def loads(self, demands: Floats) -> Floats:
        """The (steps, links) traffic that (steps, pairs) demands put on each link."""
        paths = self.paths
        demands = np.ascontiguousarray(np.atleast_2d(demands), dtype=np.float64)
        ratios = np.ascontiguousarray(np.atleast_2d(self.ratios), dtype=np.float64)
        if demands.shape[1] != len(paths.counts) or ratios.shape not in {
            (1, len(paths)),
            (len(demands), len(paths)),
        }:
            raise ValueError(f"demands {demands.shape} and ratios {ratios.shape} do not fit {paths}")
        loads = np.zeros((len(demands), paths.network.link_count))
        _add_loads(paths.pair_starts, paths.path_starts, paths.links, ratios, demands, loads)
        return loads

    def utilization(self, demands: Floats, network: Network | None = None) -> Floats:
        """Load over capacity, on `network` if links have failed. A loaded dead link is infinite."""
        loads = self.loads(demands)
        with np.errstate(divide="ignore"):
            return np.divide(loads, (network or self.paths.network).capacities, out=loads, where=loads > 0)

    def split_errors(self) -> tuple[Floats, Integers]:
        """For each row of ratios, how far the worst pair's sum is from 1, and that pair.

        A negative or non-finite ratio gives an infinite error. Pairs with no path are passed over.
        """
        ratios = np.ascontiguousarray(np.atleast_2d(self.ratios), dtype=np.float64)
        errors, pairs = np.zeros(len(ratios)), np.zeros(len(ratios), dtype=np.int64)
        _find_split_errors(self.paths.pair_starts, ratios, errors, pairs)
        return errors, pairs


@compiled
def _find_split_errors(pair_starts: Integers, ratios: Floats, errors: Floats, pairs: Integers) -> None:
    for step in range(len(ratios)):
        split, worst = ratios[step], 0.0
        for pair in range(len(pair_starts) - 1):
            total = lowest = 0.0
            for path in range(np.uint64(pair_starts[pair]), np.uint64(pair_starts[pair + 1])):
                total += split[path]
                lowest = min(lowest, split[path])
            error = abs(total - 1.0) if lowest >= 0.0 and total < np.inf else np.inf
            if error > worst and pair_starts[pair] < pair_starts[pair + 1]:
                worst, pairs[step] = error, pair
        errors[step] = worst


@compiled
def _add_loads(
    pair_starts: Integers,
    path_starts: Integers,
    links: Integers,
    ratios: Floats,
    demands: Floats,
    loads: Floats,
) -> None:
    path_ends = path_starts[1:]
    # Unsigned indices spare Numba its check for negative ones.
    for step in range(len(demands)):
        split, demand, load = ratios[step % len(ratios)], demands[step], loads[step]
        for pair in range(len(demand)):
            for path in range(np.uint64(pair_starts[pair]), np.uint64(pair_starts[pair + 1])):
                if split[path] != 0.0:
                    flow = demand[pair] * split[path]
                    for hop in range(np.uint64(path_starts[path]), np.uint64(path_ends[path])):
                        load[np.uint32(links[hop])] += flow
