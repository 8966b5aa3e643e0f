"""The solver for large networks: an augmented Lagrangian, minimised one choice at a time.

A link's price rises with its load. Each choice in turn moves flow from its dearer options to its cheapest,
and prices follow at once. There are far more choices than links, so one sweep does the work of thousands
of pivots, however many links are tight. It stops at a gap, not at a vertex.
"""

import numpy as np

from tebench.compiled import compiled, compiled_in_place
from tebench.core.arrays import Floats, Integers
from tebench.core.paths import Paths
from tebench.core.routing import Routing
from tebench.solver.choices import Choices, distinct_choices

# Soft prices spread the load first; stiff ones then settle the tightest links.
_FIRST_STIFFNESS, _STIFFENING, _LAST_STIFFNESS = 10.0, 1.1, 1e4
_REPEATS = 3
_MOST_ROUNDS = 2000


class Balancer:
    """Solves for fixed paths and positive capacities. Each matrix starts cold, so its answer is its own."""

    def __init__(self, paths: Paths, capacities: Floats, tolerance: float) -> None:
        self._paths, self._tolerance = paths, tolerance
        self._capacities = capacities / capacities.mean()
        self._choices, self._pair_choices, self._path_options = distinct_choices(paths)
        self._owners = np.repeat(np.arange(len(self._choices.starts) - 1), np.diff(self._choices.starts))
        self._first = np.diff(self._owners, prepend=-1).astype(np.float64).clip(max=1)

    def solve(self, demands: Floats) -> tuple[Floats, Floats]:
        """Return each step's split ratios and link prices."""
        ratios, prices = zip(*map(self._solve_one, demands), strict=True)
        return np.array(ratios), np.array(prices)

    def _solve_one(self, demand: Floats) -> tuple[Floats, Floats]:
        choices, capacities = self._choices, self._capacities
        demand = demand / (demand.max() or 1.0)
        flows = self._first * np.bincount(self._pair_choices, demand)[self._owners]
        loads = Routing(self._paths, self._first[self._path_options]).loads(demand)[0]
        prices, chosen = np.zeros((2, len(capacities)))
        _measure(choices, flows, prices, chosen)
        forced = loads - chosen
        mlu = upper = (loads / capacities).max()
        lower, best_flows, best_prices = 0.0, flows.copy(), prices

        for turn in range(_MOST_ROUNDS):
            if lower >= upper * (1 - self._tolerance):
                break
            stiffness = min(_FIRST_STIFFNESS * _STIFFENING**turn, _LAST_STIFFNESS)
            # Dear links react in proportion to their price, and the others enough to become dear.
            slopes = stiffness * (prices + 1 / capacities.sum()) / (capacities * mlu)
            levels = prices + slopes * (loads - mlu * capacities)
            visited = np.arange(len(choices.starts) - 1, dtype=np.uint32)
            unsettled = _sweep(choices, visited, flows, levels, slopes, capacities)
            for _ in range(_REPEATS):
                _sweep(choices, unsettled, flows, levels, slopes, capacities)
            prices, loads = np.maximum(levels, 0.0), forced.copy()
            bound = (_measure(choices, flows, prices, loads) + forced @ prices) / (prices @ capacities)
            mlu = (loads / capacities).max()
            if bound > lower:
                lower, best_prices = bound, prices
            if mlu < upper:
                upper, best_flows[:] = mlu, flows
        return self._paths.normalize(best_flows[self._path_options]), best_prices


@compiled
def _sweep(
    choices: Choices, visited: Integers, flows: Floats, levels: Floats, slopes: Floats, capacities: Floats
) -> Integers:
    """Visit these choices, and return those that had flow on a dearer option.

    A link's price is its level, where that is positive. The level rises by `slopes` for each unit of load.
    """
    starts = choices.starts
    unsettled, count = np.empty_like(visited), 0
    lengths, sides = np.empty(len(flows)), np.zeros(len(levels), np.int8)
    for position, choice in enumerate(visited):
        if position % len(levels) == 0:
            _settle_mlu(levels, slopes, capacities)
        first, end = starts[choice], starts[choice + 1]
        cheapest, least = first, np.inf
        for option in range(first, end):
            length = lengths[option - first] = _length(choices, option, levels)
            if length < least:
                cheapest, least = option, length
        unsettled[count], moved = choice, False
        for option in range(first, end):
            if flows[option] > 0.0 and lengths[option - first] > least:
                _move(choices, option, cheapest, flows, levels, slopes, sides)
                moved = True
        count += moved
    _settle_mlu(levels, slopes, capacities)
    return unsettled[:count]


@compiled_in_place
def _length(choices: Choices, option: int, levels: Floats) -> float:
    length = 0.0
    for hop in range(choices.option_starts[option], choices.option_starts[option + 1]):
        length += max(levels[choices.links[hop]], 0.0)
    return length


@compiled_in_place
def _move(
    choices: Choices, dear: int, cheap: int, flows: Floats, levels: Floats, slopes: Floats, sides: Integers
) -> None:
    """A Newton step towards equal lengths, over the links that the two options do not share."""
    _, starts, links = choices
    leaving, joining = links[starts[dear] : starts[dear + 1]], links[starts[cheap] : starts[cheap + 1]]
    for link in leaving:
        sides[link] = 1
    for link in joining:
        sides[link] -= 1
    saving = curvature = amount = 0.0
    for link in leaving:
        if sides[link] and levels[link] > 0.0:
            saving += levels[link]
            curvature += slopes[link]
    if saving > 0.0:
        furthest = min(flows[dear], saving / curvature)
        for link in joining:
            if sides[link] and levels[link] + furthest * slopes[link] > 0.0:
                saving -= max(levels[link], 0.0)
                curvature += slopes[link]
        amount = min(flows[dear], max(saving, 0.0) / curvature)
    for link in leaving:
        sides[link] = 0
        levels[link] -= amount * slopes[link]
    for link in joining:
        sides[link] = 0
        levels[link] += amount * slopes[link]
    flows[dear] -= amount
    flows[cheap] += amount


@compiled_in_place
def _settle_mlu(levels: Floats, slopes: Floats, capacities: Floats) -> None:
    """Move the MLU that levels are measured from, until the prices of all capacity sum to 1."""
    for _ in range(50):
        total = rate = 0.0
        highest = -np.inf
        for link in range(len(levels)):
            highest = max(highest, levels[link] / (slopes[link] * capacities[link]))
            if levels[link] > 0.0:
                total += levels[link] * capacities[link]
                rate += slopes[link] * capacities[link] ** 2
        if abs(total - 1.0) < 1e-6:
            return
        rise = (total - 1.0) / rate if rate else highest * (1 + 1e-9) - 1e-12
        for link in range(len(levels)):
            levels[link] -= rise * slopes[link] * capacities[link]


@compiled_in_place
def _measure(choices: Choices, flows: Floats, prices: Floats, loads: Floats) -> float:
    """Add the flows to `loads`, and return their cost if each took its choice's cheapest option."""
    starts, option_starts, links = choices
    cost = 0.0
    for choice in range(len(starts) - 1):
        least, demand = np.inf, 0.0
        for option in range(starts[choice], starts[choice + 1]):
            least = min(least, _length(choices, option, prices))
            if flows[option] > 0.0:
                demand += flows[option]
                for hop in range(option_starts[option], option_starts[option + 1]):
                    loads[links[hop]] += flows[option]
        cost += demand * least if demand > 0.0 else 0.0
    return cost
