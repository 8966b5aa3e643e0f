"""A network: named nodes and directed links with capacities."""

import copy
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tebench.core.arrays import Floats, Immutable, Integers
from tebench.errors import InputError, notify

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, repr=False)
class Network(Immutable):
    """Link `e` runs from node `sources[e]` to node `targets[e]`.

    `weights` are the routing protocol's link costs. A capacity is zero only after `without_links`.
    """

    nodes: tuple[str, ...]
    sources: Integers
    targets: Integers
    capacities: Floats
    weights: Floats
    unit: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", tuple(map(str, self.nodes)))
        for field in ("sources", "targets"):
            self._freeze(field, getattr(self, field), np.int32)
        for field in ("capacities", "weights"):
            self._freeze(field, getattr(self, field), np.float64)
        self._check()

    def _check(self) -> None:
        repeated = [node for node, count in Counter(self.nodes).items() if count > 1]
        if repeated:
            raise InputError(f"two nodes are named {repeated[0]!r}")
        if not self.link_count:
            raise InputError("the network has no links")
        if not self.sources.shape == self.targets.shape == self.capacities.shape == self.weights.shape:
            raise InputError("sources, targets, capacities and weights must have one value a link")
        ends = np.concatenate([self.sources, self.targets])
        if ends.min() < 0 or ends.max() >= self.node_count:
            raise InputError(f"links must join nodes numbered 0 to {self.node_count - 1}")
        if len(self.link_index) < self.link_count or (self.sources == self.targets).any():
            raise InputError("the network has parallel links or self-loops; from_networkx merges them")
        for quantity, values in (("capacity", self.capacities), ("weight", self.weights)):
            bad = np.flatnonzero(~(np.isfinite(values) & (values > 0)))
            if bad.size:
                raise InputError(
                    f"link {self.link_name(bad[0])} has {quantity} {values[bad[0]]:g}; "
                    "it must be positive and finite"
                )

    @classmethod
    def from_networkx(cls, graph: "nx.Graph", default_capacity: float | None = None) -> "Network":
        """Read the `capacity` and `weight` of each edge, and the graph's `unit`.

        An undirected edge gives its capacity to each direction. Parallel links are summed and keep
        their lowest weight; self-loops are dropped.
        """
        position = {node: index for index, node in enumerate(graph)}
        links: dict[tuple[int, int], tuple[float, float]] = {}
        loops = parallel = 0
        for source, target, attributes in graph.edges(data=True):
            if source == target:
                loops += 1
                continue
            name = f"link {source} -> {target}"
            capacity = _positive(attributes.get("capacity"), default_capacity, name, "capacity")
            weight = _positive(attributes.get("weight"), 1.0, name, "weight")
            ends = (position[source], position[target])
            parallel += ends in links
            for link in (ends,) if graph.is_directed() else (ends, ends[::-1]):
                total, lowest = links.get(link, (0.0, math.inf))
                links[link] = (total + capacity, min(lowest, weight))
        if loops:
            notify(f"dropped {loops} self-loop{'s' * (loops > 1)}")
        if parallel:
            notify(f"summed the capacity of {parallel} parallel link{'s' * (parallel > 1)}")
        ordered = sorted(links)
        sources, targets = np.array(ordered, dtype=np.int32).reshape(-1, 2).T
        capacities, weights = np.array([links[link] for link in ordered]).reshape(-1, 2).T
        return cls(tuple(graph), sources, targets, capacities, weights, graph.graph.get("unit"))

    def to_networkx(self) -> "nx.DiGraph":
        """The live links, with their `capacity` and `weight`."""
        import networkx as nx

        graph = nx.DiGraph(**({"unit": self.unit} if self.unit else {}))
        graph.add_nodes_from(self.nodes)
        for link in np.flatnonzero(self.capacities):
            graph.add_edge(
                self.nodes[self.sources[link]],
                self.nodes[self.targets[link]],
                capacity=float(self.capacities[link]),
                weight=float(self.weights[link]),
            )
        return graph

    def without_links(self, links: Integers) -> "Network":
        """The same network with these links failed: they keep their numbers and have capacity zero."""
        capacities = self.capacities.copy()
        capacities[links] = 0.0
        failed = copy.copy(self)
        failed._freeze("capacities", capacities, np.float64)
        return failed

    @property
    def node_count(self) -> int:
        return len(self.nodes)

    @property
    def link_count(self) -> int:
        return len(self.sources)

    @property
    def pair_count(self) -> int:
        """Pairs are the off-diagonal entries of a traffic matrix, numbered row by row."""
        return self.node_count * (self.node_count - 1)

    @cached_property
    def link_index(self) -> dict[tuple[int, int], int]:
        ends = zip(self.sources.tolist(), self.targets.tolist(), strict=True)
        return {pair: link for link, pair in enumerate(ends)}

    def pair_index(self, source: Any, target: Any) -> Any:
        """The number of the pair between two node numbers, or between two arrays of them."""
        return source * (self.node_count - 1) + target - (target > source)

    def pair_ends(self, pair: Any) -> tuple[Any, Any]:
        """The source and target node numbers of a pair, or of an array of pairs."""
        source, column = divmod(pair, self.node_count - 1)
        return source, column + (column >= source)

    def pair_name(self, pair: Any) -> str:
        source, target = self.pair_ends(int(pair))
        return f"{self.nodes[source]} -> {self.nodes[target]}"

    def link_name(self, link: Any) -> str:
        return f"{self.nodes[self.sources[link]]} -> {self.nodes[self.targets[link]]}"

    def __repr__(self) -> str:
        return f"Network({self.node_count} nodes, {self.link_count} links)"


def _positive(value: Any, default: float | None, link: str, quantity: str) -> float:
    value = default if value is None else value
    if value is None:
        raise InputError(f"{link} has no {quantity}; give a default with --default-capacity")
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"{link} has {quantity} {value!r}; it must be a positive number")
    return number
