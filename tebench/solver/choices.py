"""What is left to decide once the links that a pair cannot avoid are set aside.

On a sparse network the candidates of a pair differ in a few links only, and many pairs face the same choice.
"""

from typing import NamedTuple

import numpy as np

from tebench.compiled import compiled
from tebench.core.arrays import Integers
from tebench.core.paths import Paths


class Choices(NamedTuple):
    """Choice `c` has the options from `starts[c]` to `starts[c + 1]`, each a run of `links`."""

    starts: Integers
    option_starts: Integers
    links: Integers


def distinct_choices(paths: Paths) -> tuple[Choices, Integers, Integers]:
    """The choices in random order, each pair's choice, and each path's option."""
    layout = (paths.pair_starts, paths.path_starts, paths.links)
    codes = np.random.default_rng(0).integers(2**64, size=paths.network.link_count, dtype=np.uint64)
    hashes, ranks = _hash_choices(*layout, codes)
    # The order of hashes is as good as a shuffle, which coordinate descent needs.
    _, examples, pair_choices = np.unique(hashes, return_index=True, return_inverse=True)
    choices = Choices(*_gather(*layout, ranks, examples, len(codes)))
    return choices, pair_choices, np.repeat(choices.starts[pair_choices], paths.counts) + ranks


@compiled
def _hash_choices(
    pair_starts: Integers, path_starts: Integers, links: Integers, codes: Integers
) -> tuple[Integers, Integers]:
    """A hash of each pair's choice, and each path's rank within it. Neither depends on the paths' order."""
    hashes, ranks = np.zeros(len(pair_starts) - 1, np.uint64), np.zeros(len(path_starts) - 1, np.uint32)
    crossings, own = np.zeros(len(codes), np.int64), np.zeros(np.diff(pair_starts).max(), np.uint64)
    for pair in range(len(hashes)):
        first, count = pair_starts[pair], pair_starts[pair + 1] - pair_starts[pair]
        crossed = links[path_starts[first] : path_starts[first + count]]
        for link in crossed:
            crossings[link] += 1
        for path in range(count):
            code = np.uint64(1)
            for hop in range(path_starts[first + path], path_starts[first + path + 1]):
                code += codes[links[hop]] * np.uint64(crossings[links[hop]] < count)
            own[path] = code
            hashes[pair] += (code ^ (code >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
            for earlier in range(path):
                ranks[first + (earlier if own[earlier] > code else path)] += 1
        for link in crossed:
            crossings[link] = 0
    return hashes, ranks


@compiled
def _gather(
    pair_starts: Integers, path_starts: Integers, links: Integers, ranks: Integers, pairs: Integers, size: int
) -> tuple[Integers, Integers, Integers]:
    starts, option_starts = np.zeros(len(pairs) + 1, np.uint32), np.zeros(len(path_starts), np.uint32)
    kept, crossings = np.empty(len(links), np.uint32), np.zeros(size, np.int64)
    options = total = 0
    for choice, pair in enumerate(pairs):
        first, end = pair_starts[pair], pair_starts[pair + 1]
        crossed = links[path_starts[first] : path_starts[end]]
        for link in crossed:
            crossings[link] += 1
        for rank in range(end - first):
            path = first
            while ranks[path] != rank:
                path += 1
            for hop in range(path_starts[path], path_starts[path + 1]):
                kept[total] = links[hop]
                total += crossings[links[hop]] < end - first
            options += 1
            option_starts[options] = total
        starts[choice + 1] = options
        for link in crossed:
            crossings[link] = 0
    return starts, option_starts[: options + 1], kept[:total]
