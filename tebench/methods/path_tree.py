"""The links' loads and the paths' lengths, for many matrices at once.

Most paths are another path from the same source and one more link. So a tree of their common beginnings has
about one branch a path, however long the paths are.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tebench.compiled import compiled
from tebench.core.arrays import Floats, Immutable, Integers, Singles
from tebench.core.paths import Paths
from tebench.vectors import LANES, add_to_row, lane_sum, row_of, set_row, zero_rows


def as_batch(matrices: NDArray[np.floating]) -> Singles:
    """(matrices, pairs) demands as a `PathTree` takes them: transposed, and filled up with empty matrices."""
    batch = np.zeros((matrices.shape[1], -(-len(matrices) // LANES) * LANES), np.float32)
    batch[:, : len(matrices)] = matrices.T
    return batch


class PathTree(Immutable):
    """Its methods take (pairs, matrices) demands in float32, with a multiple of 16 matrices."""

    def __init__(self, paths: Paths) -> None:
        self._pair_starts, self._link_count = paths.pair_starts, paths.network.link_count
        if len(paths) and not 0 <= paths.links.min() <= paths.links.max() < self._link_count:
            raise ValueError(f"a path crosses a link that {paths.network} does not have")
        firsts = paths.pair_starts[:: paths.network.node_count - 1].copy()
        self._branches = _Branches(*_grow(firsts, paths.path_starts, paths.links, self._link_count))

    def loads(self, ratios: Floats, least: float, demands: Singles) -> Singles:
        """The (links, matrices) loads. Ratios up to `least` carry nothing."""
        blocks = _in_blocks(demands, len(self._pair_starts) - 1, demands.shape[1])
        return _loads(self._branches, self._pair_starts, self._link_count, ratios, least, blocks)

    def lengths(self, prices: Singles, demands: Singles) -> Singles:
        """What each path would pay for all its pair's demands, at (links, matrices) prices."""
        pairs, matrices = len(self._pair_starts) - 1, demands.shape[1]
        blocks = _in_blocks(prices, self._link_count, matrices), _in_blocks(demands, pairs, matrices)
        return _lengths(self._branches, self._pair_starts, *blocks)


def _in_blocks(values: Singles, rows: int, matrices: int) -> Singles:
    """The compiled code checks no bounds."""
    if values.shape != (rows, matrices) or not matrices:
        raise ValueError(f"expected one or more matrices of {rows} values, not {matrices} of {len(values)}")
    return np.ascontiguousarray(values, np.float32).reshape(rows, matrices // LANES, LANES)


class _Branches(NamedTuple):
    """Source `s` has the branches from `starts[s]` to `starts[s + 1]`, each a link that follows a parent.

    `parents`, and each path's last branch in `ends`, count from the source's first branch. That one is the
    root, and has no link. A parent stands before its children.
    """

    starts: Integers
    parents: Integers
    links: Integers
    ends: Integers


@compiled
def _grow(
    firsts: Integers, path_starts: Integers, path_links: Integers, link_count: int
) -> tuple[Integers, Integers, Integers, Integers]:
    """`firsts` has each source's first path."""
    starts, ends = np.zeros(len(firsts), np.int64), np.empty(len(path_starts) - 1, np.uint32)
    # Pages that are never written take no memory.
    most = len(path_links) + len(firsts)
    parents, links = np.empty(most, np.uint32), np.empty(most, np.uint32)
    # A source's branches over one link form a chain, which ends at the root.
    newest, older = np.empty(link_count, np.uint32), np.empty(most, np.uint32)
    for source in range(len(firsts) - 1):
        root, count = starts[source], 1
        newest[:], parents[root], links[root] = 0, 0, 0
        for path in range(firsts[source], firsts[source + 1]):
            branch = np.uint32(0)
            for hop in range(path_starts[path], path_starts[path + 1]):
                link, parent = np.uint32(path_links[hop]), branch
                branch = newest[link]
                while branch and parents[root + branch] != parent:
                    branch = older[branch]
                if not branch:
                    branch, count = np.uint32(count), count + 1
                    parents[root + branch], links[root + branch] = parent, link
                    older[branch], newest[link] = newest[link], branch
            ends[path] = branch
        starts[source + 1] = root + count
    return starts, parents[: starts[-1]].copy(), links[: starts[-1]].copy(), ends


@compiled
def _loads(
    branches: _Branches,
    pair_starts: Integers,
    link_count: int,
    ratios: Floats,
    least: float,
    demands: Singles,
) -> Singles:
    starts, parents, links, ends = branches
    sources, blocks = len(starts) - 1, demands.shape[1]
    loads, flows = zero_rows(link_count * blocks), zero_rows(np.diff(starts).max() * blocks)
    for source in range(sources):
        root = starts[source]
        for pair in range(source * (sources - 1), (source + 1) * (sources - 1)):
            for path in range(np.uint64(pair_starts[pair]), np.uint64(pair_starts[pair + 1])):
                end_row, ratio = ends[path] * blocks, ratios[path] * (ratios[path] > least)
                for block in range(blocks):
                    add_to_row(flows, end_row + block, row_of(demands, pair * blocks + block) * ratio)
        for branch in range(starts[source + 1] - root - 1, 0, -1):
            place = np.uint64(root + branch)
            link_row, parent_row = links[place] * blocks, parents[place] * blocks
            for block in range(blocks):
                flow = row_of(flows, branch * blocks + block)
                add_to_row(loads, link_row + block, flow)
                add_to_row(flows, parent_row + block, flow)
                # Empty for the next source. The root is never read.
                set_row(flows, branch * blocks + block, flow * 0.0)
    return loads.reshape(link_count, blocks * LANES)


@compiled
def _lengths(branches: _Branches, pair_starts: Integers, prices: Singles, demands: Singles) -> Singles:
    starts, parents, links, ends = branches
    sources, blocks = len(starts) - 1, demands.shape[1]
    lengths, tolls = np.empty(len(ends), np.float32), zero_rows(np.diff(starts).max() * blocks)
    for source in range(sources):
        root = starts[source]
        for branch in range(1, starts[source + 1] - root):
            place = np.uint64(root + branch)
            link_row, parent_row = links[place] * blocks, parents[place] * blocks
            for block in range(blocks):
                toll = row_of(tolls, parent_row + block) + row_of(prices, link_row + block)
                set_row(tolls, branch * blocks + block, toll)
        for pair in range(source * (sources - 1), (source + 1) * (sources - 1)):
            for path in range(np.uint64(pair_starts[pair]), np.uint64(pair_starts[pair + 1])):
                end_row = ends[path] * blocks
                paid = row_of(tolls, end_row) * row_of(demands, pair * blocks)
                for block in range(1, blocks):
                    paid = paid + row_of(tolls, end_row + block) * row_of(demands, pair * blocks + block)
                lengths[path] = lane_sum(paid)
    return lengths
