"""An order of the steps in which each warm start is close to its answer."""

import numpy as np

from tebench.compiled import compiled
from tebench.core.arrays import Floats, Integers
from tebench.core.network import Network


def similar_steps_together(network: Network, demands: Floats) -> Integers:
    """Group steps by the two nodes whose links are the most pressed, keeping time order within a group.

    On bursty traffic the bottleneck jumps about from step to step, and this halves the work.
    """
    size = network.node_count
    ends = np.concatenate([network.sources, network.targets + size])
    capacities = np.bincount(ends, np.tile(network.capacities, 2), minlength=2 * size)
    return np.argsort(_tightest_cuts(demands, np.where(capacities > 0, capacities, np.inf)), kind="stable")


@compiled
def _tightest_cuts(demands: Floats, capacities: Floats) -> Integers:
    """Cuts are numbered by node: first the outgoing links of each, then the incoming ones."""
    size = len(capacities) // 2
    groups, crossing = np.empty(len(demands), np.int64), np.empty(2 * size)
    for step in range(len(demands)):
        crossing[:] = 0.0
        for source in range(size):
            sent = 0.0
            for column in range(size - 1):
                demand = demands[step, source * (size - 1) + column]
                sent += demand
                crossing[size + column + (column >= source)] += demand
            crossing[source] = sent
        first = second = 0
        for cut in range(2 * size):
            crossing[cut] /= capacities[cut]
            if crossing[cut] > crossing[first]:
                first, second = cut, first
            elif second == first or crossing[cut] > crossing[second]:
                second = cut
        groups[step] = first * 2 * size + second
    return groups
