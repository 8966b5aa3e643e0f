"""What is measured of a routing beside its MLU: churn and satisfied demand."""

import numpy as np

from tebench.compiled import compiled
from tebench.core.arrays import Floats, Integers
from tebench.core.routing import Routing


def moved_share(before: Routing, after: Routing, demands: Floats) -> Floats:
    """For each step, the share of the traffic that the two routings put on different paths."""
    old: np.ndarray = np.atleast_2d(before.ratios)
    new: np.ndarray = np.atleast_2d(after.ratios)
    if before.paths is not after.paths:
        # Sets of paths may differ, and may list a path twice: compare what each distinct path carries.
        signatures = np.concatenate([before.paths.signatures, after.paths.signatures])
        _, first, distinct = np.unique(signatures, return_index=True, return_inverse=True)
        old, new = (
            np.array([np.bincount(members, row, len(first)) for row in ratios])
            for ratios, members in zip((old, new), np.split(distinct, [len(before.paths)]), strict=True)
        )
        pairs = np.concatenate([before.paths.pairs, after.paths.pairs])[first]
    else:
        pairs = after.paths.pairs
    return _moved(pairs, old, new, demands) / demands.sum(axis=1)


def satisfied_share(routing: Routing, demands: Floats, utilization: Floats) -> Floats:
    """The share of traffic delivered if each path loses the overload of its most utilised link."""
    paths = routing.paths
    ratios = np.atleast_2d(routing.ratios)
    return 1 - _lost(paths.pairs, paths.path_starts, paths.links, ratios, demands, utilization) / demands.sum(
        axis=1
    )


@compiled
def _moved(pairs: Integers, old: Floats, new: Floats, demands: Floats) -> Floats:
    moved = np.zeros(len(demands))
    for step in range(len(demands)):
        before, after, demand, total = old[step % len(old)], new[step % len(new)], demands[step], 0.0
        for path in range(len(pairs)):
            total += demand[np.uint64(pairs[path])] * abs(after[path] - before[path])
        moved[step] = total / 2
    return moved


@compiled
def _lost(
    pairs: Integers,
    path_starts: Integers,
    links: Integers,
    ratios: Floats,
    demands: Floats,
    utilization: Floats,
) -> Floats:
    lost = np.zeros(len(demands))
    for step in range(len(demands)):
        split, demand, used, total = ratios[step % len(ratios)], demands[step], utilization[step], 0.0
        for path in range(len(pairs)):
            if split[path] != 0.0:
                worst = 1.0
                for hop in range(np.uint64(path_starts[path]), np.uint64(path_starts[path + 1])):
                    worst = max(worst, used[np.uint32(links[hop])])
                total += demand[np.uint64(pairs[path])] * split[path] * (1 - 1 / worst)
        lost[step] = total
    return lost
