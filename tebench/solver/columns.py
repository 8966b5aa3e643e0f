"""Column generation: the paths that link prices show to be missing from a pool."""

import numpy as np

from tebench.compiled import compiled
from tebench.core.arrays import Floats, Integers
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.series import to_demands
from tebench.solver.certificate import all_distances


def missing_paths(network: Network, pool: Paths, prices: Floats, demand: Floats) -> Paths:
    """For each pair with demand, its shortest path under `prices`, if the pool has none as short."""
    # Most links are free. A trace of length on each keeps the paths short and loop-free.
    lengths = np.where(network.capacities > 0, prices + 1e-13 * prices.max(), np.inf)
    distances = all_distances(network, lengths)
    served = np.flatnonzero(pool.counts)
    in_pool = np.minimum.reduceat(pool.along(np.add, prices), pool.pair_starts[served])
    pairs = served[(to_demands(distances)[served] < in_pool * (1 - 1e-11)) & (demand[served] > 0)]
    out_links = np.argsort(network.sources, kind="stable")
    out_starts = np.searchsorted(network.sources[out_links], np.arange(network.node_count + 1))
    hops, links = _descend(
        out_starts, out_links, network.targets, lengths, distances, *network.pair_ends(pairs)
    )
    return Paths.from_links(network, pairs[hops > 0], hops[hops > 0], links)


@compiled
def _descend(
    out_starts: Integers,
    out_links: Integers,
    link_targets: Integers,
    lengths: Floats,
    distances: Floats,
    sources: Integers,
    targets: Integers,
) -> tuple[Integers, Integers]:
    """Follow the distances down to each target. A walk that rounding leads astray gets 0 hops."""
    hops, links, total = (
        np.zeros(len(sources), np.int64),
        np.empty(len(sources) * len(distances), np.int32),
        0,
    )
    for pair in range(len(sources)):
        node, target, count = sources[pair], targets[pair], 0
        while node != target and count < len(distances):
            best = np.inf
            for slot in range(out_starts[node], out_starts[node + 1]):
                link = out_links[slot]
                if lengths[link] + distances[link_targets[link], target] < best:
                    best, links[total + count] = lengths[link] + distances[link_targets[link], target], link
            node = link_targets[links[total + count]]
            count += 1
        if node == target:
            hops[pair] = count
            total += count
    return hops, links[:total]
