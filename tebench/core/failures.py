"""What becomes of paths and routings when links fail."""

import numpy as np

from tebench.core.candidates import shortest_paths
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.routing import Routing


class Survivors:
    """The paths left on a network with failed links.

    A pair whose paths all died takes the shortest surviving one. A disconnected pair has none.
    """

    def __init__(self, paths: Paths, network: Network) -> None:
        self.paths = paths
        if network.capacities.all():
            return
        self._alive = paths.along(np.logical_and, network.capacities > 0)
        if not self._alive.all():
            living = paths.select(self._alive)
            stranded = np.flatnonzero((living.counts == 0) & (paths.counts > 0))
            self.paths, self._positions = living.join(shortest_paths(network, 1, pairs=stranded))

    def repair(self, routing: Routing) -> Routing:
        """Renormalise over the surviving paths, equally where they all had zero."""
        if self.paths is routing.paths:
            return routing
        weights = np.zeros((*routing.ratios.shape[:-1], len(self.paths)))
        weights[..., self._positions] = routing.ratios[..., self._alive]
        return Routing(self.paths, self.paths.normalize(weights))


def connected_pairs(network: Network) -> np.ndarray:
    """Whether each pair's source can reach its target over live links."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import shortest_path

    live, size = network.capacities > 0, network.node_count
    graph = csr_array(
        (network.capacities[live], (network.sources[live], network.targets[live])), (size, size)
    )
    return np.isfinite(shortest_path(graph, unweighted=True))[~np.eye(size, dtype=bool)]
