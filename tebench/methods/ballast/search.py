"""New paths that would lower the MLU at the present link prices: the pricing step of column generation."""

import numpy as np

from tebench.compiled import compiled
from tebench.core.arrays import Flags, Floats, Integers, Singles
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.methods.descent import Descent

# Each hop costs this share of the mean price on top of its own, so that no detour is taken for a trifle.
_TOLL = 0.01
_LEAST_SAVING = 0.02
_MOST_NEW = 2048


def better_paths(
    network: Network,
    descent: Descent,
    prices: Singles,
    demands: Singles,
    has_room: Flags,
    random: np.random.Generator,
) -> Paths:
    """At most one path for each pair that has room, which is cheaper than all that the descent has for it."""
    paths, prices = descent.paths, prices + _TOLL * prices.mean(axis=0)
    served, least = paths.counts > 0, np.zeros(network.pair_count)
    least[served] = np.minimum.reduceat(
        descent.lengths(paths, prices, demands), paths.pair_starts[:-1][served]
    )
    # A pair meets the prices of the draws in which it is large. One search serves a whole destination, so
    # its pairs take turns at setting the lengths, by how much they pay.
    nodes, pairs = np.arange(network.node_count), np.flatnonzero(served & has_room)
    sources, targets = network.pair_ends(pairs)
    bids = np.zeros((len(nodes), len(nodes)))
    bids[targets, sources], bids[nodes, nodes] = least[pairs] / random.exponential(size=len(pairs)), -1
    lengths = demands[network.pair_index(bids.argmax(axis=1), nodes)] @ prices.T
    lengths = np.where(network.live, lengths.astype(np.float64), np.inf)
    found = Paths.from_links(
        network, pairs, *_cheapest(network.sources, network.targets, lengths, sources, targets)
    )
    savings = (1 - _LEAST_SAVING) * least[pairs] - descent.lengths(found, prices, demands)
    savings[np.argsort(savings, kind="stable")[:-_MOST_NEW]] = 0
    return found.select(savings > 0)


@compiled
def _cheapest(
    tails: Integers, heads: Integers, lengths: Floats, sources: Integers, targets: Integers
) -> tuple[Integers, Integers]:
    """The hops and links of shortest paths, by Bellman-Ford on (destinations, links) lengths."""
    next_links = np.zeros((len(lengths), len(lengths)), np.int32)
    for target in range(len(lengths)):
        distances, improved = np.full(len(lengths), np.inf), True
        distances[target] = 0.0
        while improved:
            improved = False
            for link in range(len(tails)):
                through = distances[heads[link]] + lengths[target, link]
                if through < distances[tails[link]]:
                    distances[tails[link]], next_links[target, tails[link]], improved = through, link, True
    hops, links = np.zeros(len(sources), np.int64), []
    for pair in range(len(sources)):
        node = sources[pair]
        while node != targets[pair]:
            links.append(next_links[targets[pair], node])
            node = heads[links[-1]]
            hops[pair] += 1
    return hops, np.array(links)
