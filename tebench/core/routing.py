"""A routing: split ratios over paths, and the link loads that follow from them."""

from dataclasses import dataclass

import numpy as np

from tebench.compiled import compiled
from tebench.core.arrays import Floats
from tebench.core.network import Network
from tebench.core.paths import Paths


@dataclass(frozen=True, eq=False)
class Routing:
    """`ratios` has shape (paths,), or (steps, paths) for a routing a step. Each pair's ratios sum to 1."""

    paths: Paths
    ratios: Floats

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


@compiled
def _add_loads(
    pair_starts: np.ndarray,
    path_starts: np.ndarray,
    links: np.ndarray,
    ratios: Floats,
    demands: Floats,
    loads: Floats,
) -> None:
    for step in range(len(demands)):
        split, demand, load = ratios[step % len(ratios)], demands[step], loads[step]
        for pair in range(len(demand)):
            for path in range(pair_starts[pair], pair_starts[pair + 1]):
                if split[path] != 0.0:
                    flow = demand[pair] * split[path]
                    for hop in range(path_starts[path], path_starts[path + 1]):
                        load[links[hop]] += flow
