"""The heaviest paths of Räcke's oblivious routing, which is a mixture of random trees."""

import warnings
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from tebench.compiled import compiled
from tebench.core.arrays import Floats, Integers
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.errors import InputNotice
from tebench.progress import progress

_GROWTH = 0.1
# Where capacities differ widely, it takes thousands of trees for their weights to sum to 1.
TREE_LIMIT_FACTOR = 4


def raecke_paths(
    network: Network, candidates: Paths, count: int, trees: int, random: np.random.Generator
) -> Paths:
    """Draw trees, each on lengths that steer it away from the links that earlier ones used most.

    A pair that no tree can serve, for want of a link's reverse, keeps its candidates. The trees see parallel
    links as one, and a path over them becomes several that use them all.
    """
    with warnings.catch_warnings(action="ignore", category=InputNotice):
        merged = network.merged()
    everyone, used = np.arange(network.pair_count), np.zeros(merged.link_count)
    drawn: list[_Tree] = []
    weights: list[float] = []
    for _ in progress(range(TREE_LIMIT_FACTOR * trees), "trees", trees, "tree"):
        drawn.append(_Tree(merged, np.exp(_GROWTH * (used - used.max())), random))
        usage = drawn[-1].loads() / merged.capacities
        weights.append(1 / max(usage.max(), 1.0))
        used += usage * weights[-1]
        if sum(weights) >= 1 and len(drawn) >= trees:
            break

    # To save memory, only a hash is kept of each tree's paths. The chosen ones are then traced again.
    signatures = np.zeros((len(drawn), network.pair_count), np.uint64)
    for row, tree in zip(signatures, progress(drawn, "paths", unit="tree"), strict=True):
        paths = Paths.from_links(merged, *tree.walks(everyone))
        row[paths.pairs] = paths.signatures
    chosen = _heaviest(signatures, np.array(weights), count)
    walks = [tree.walks(everyone[row == number]) for row in chosen for number, tree in enumerate(drawn)]
    pairs, hops, links = map(np.concatenate, zip(*walks, strict=True))
    originals = np.array(
        [network.link_index[ends] for ends in zip(merged.sources, merged.targets, strict=True)]
    )
    found = Paths.from_links(network, pairs, hops, originals[links]).over_parallel_links()[0]

    unserved = np.flatnonzero(found.counts[candidates.pairs] == 0)
    kept = dict.fromkeys(tuple(candidates.nodes_of(int(path))) for path in unserved)
    return found.join(Paths.from_nodes(network, kept))[0] if kept else found


class _Tree:
    """A random hierarchy of clusters (Fakcharoenphol, Rao and Talwar), joined by shortest paths.

    `centers[level, node]` is the centre of the node's cluster and `clusters[level, node]` its number.
    Level 0 is the whole network, and the last level has the nodes alone.
    """

    def __init__(self, network: Network, lengths: Floats, random: np.random.Generator) -> None:
        self.network, size = network, network.node_count
        graph = csr_array((lengths / lengths.min(), (network.sources, network.targets)), (size, size))
        previous = shortest_path(graph, return_predecessors=True)[1]
        links = np.zeros((size, size), np.int32)
        links[network.sources, network.targets] = np.arange(network.link_count)
        # On the shortest path from each node to each other, or -1 where there is none.
        self._last_links = np.where(previous >= 0, links[previous.clip(0), np.arange(size)], -1)
        distances = shortest_path(graph, directed=False)
        order = random.permutation(size)
        radius = 2 ** (random.random() + np.ceil(np.log2(distances[np.isfinite(distances)].max())))
        centers: list[Integers] = []
        clusters: list[Integers] = []
        while not centers or radius * 2 >= 1:
            centers.append(order[(distances[order] <= radius).argmax(axis=0)])
            parents = clusters[-1] if clusters else 0
            clusters.append(np.unique(parents * size + centers[-1], return_inverse=True)[1])
            radius /= 2
        self.centers, self.clusters = np.array(centers, np.int32), np.array(clusters, np.int32)

    def loads(self) -> Floats:
        """Each tree edge carries all the capacity that leaves or enters the cluster below it."""
        network, loads = self.network, np.zeros(self.network.link_count)
        for (above, centers), clusters in zip(pairwise(self.centers), self.clusters[1:], strict=True):
            tails, heads = clusters[network.sources], clusters[network.targets]
            cut, members = network.capacities * (tails != heads), np.unique(clusters, return_index=True)[1]
            ends = [centers[members], above[members]]
            for stops, side in ((ends, tails), (ends[::-1], heads)):
                hops, links = self._through(stops)
                loads += np.bincount(links, np.bincount(side, cut, len(members)).repeat(hops), len(loads))
        return loads

    def walks(self, pairs: Integers) -> tuple[Integers, Integers, Integers]:
        """Each pair's way up to the lowest cluster that holds both ends and down again, without loops.

        Return the pairs that have one, the number of links of each, and all the links.
        """
        sources, targets = self.network.pair_ends(pairs)
        shared = sum(clusters[sources] == clusters[targets] for clusters in self.clusters)
        levels = range(len(self.centers))
        up = [self.centers[np.maximum(level, shared), sources] for level in reversed(levels)]
        down = [self.centers[np.maximum(level, shared - 1), targets] for level in levels]
        hops, links = self._through(up + down)
        return pairs[hops > 0], hops[hops > 0], links

    def _through(self, stops: list[Integers]) -> tuple[Integers, Integers]:
        return _follow(self._last_links, self.network.sources, self.network.targets, np.array(stops))


@compiled
def _follow(
    last_links: Integers, tails: Integers, heads: Integers, stops: Integers
) -> tuple[Integers, Integers]:
    """The hops and links of a path through each column of `stops`, with its loops cut out.

    A stop that cannot be reached is skipped. If that is the last one, the path is empty.
    """
    size = len(last_links)
    hops, links, listed = np.zeros(stops.shape[1], np.int64), np.empty(size, np.int32), 0
    # `depths` tells how many links of the `walk` lead to a node, if the walk still passes it.
    walk, leg, depths = np.empty(size, np.int32), np.empty(size, np.int32), np.zeros(size, np.int64)
    for column in range(len(hops)):
        start = here = stops[0, column]
        length = 0
        for stop in stops[:, column]:
            node, count = np.int64(stop), 0
            while last_links[here, node] >= 0:
                leg[count] = last_links[here, node]
                node, count = tails[leg[count]], count + 1
            for link in leg[:count][::-1]:
                here = heads[link]
                if here == start:
                    length = 0
                elif 0 < depths[here] <= length and heads[walk[depths[here] - 1]] == here:
                    length = depths[here]
                else:
                    walk[length], length = link, length + 1
                    depths[here] = length
        if here == stops[-1, column]:
            if listed + length > len(links):
                links = np.concatenate((links, links))
            for hop in range(length):
                links[listed + hop] = walk[hop]
            hops[column], listed = length, listed + length
    return hops, links[:listed]


@compiled
def _heaviest(signatures: Integers, weights: Floats, count: int) -> Integers:
    """For each rank and pair, a tree that has the pair's path of that rank, or -1 for none.

    A path weighs as much as all the trees that have it. In (trees, pairs) `signatures`, 0 is no path.
    """
    chosen, totals = np.full((count, signatures.shape[1]), -1), np.empty(len(weights))
    distinct, firsts = np.empty(len(weights), np.uint64), np.empty(len(weights), np.int64)
    for pair in range(signatures.shape[1]):
        seen = 0
        for tree in np.flatnonzero(signatures[:, pair]):
            place = 0
            while place < seen and distinct[place] != signatures[tree, pair]:
                place += 1
            if place == seen:
                distinct[place], firsts[place], totals[place], seen = (
                    signatures[tree, pair],
                    tree,
                    0.0,
                    seen + 1,
                )
            totals[place] += weights[tree]
        for rank in range(min(count, seen)):
            best = totals[:seen].argmax()
            chosen[rank, pair], totals[best] = firsts[best], -1.0
    return chosen
