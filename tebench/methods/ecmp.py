"""Equal-cost multipath, as routers do it."""

import numpy as np

from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.routing import Routing
from tebench.errors import InputError
from tebench.methods.protocol import Method, Step, Training
from tebench.solver.certificate import all_distances

_MOST_HOPS = 400_000_000


class ECMP(Method):
    """Every router splits equally among its next hops on shortest paths by link weight.

    After a failure the routers converge on the links that are left.
    """

    def fit(self, training: Training) -> None:
        self.network, self.routing = training.network, ecmp_routing(training.network)

    def route_batch(self, steps: Step) -> Routing:
        if steps.network is not self.network:
            self.network, self.routing = steps.network, ecmp_routing(steps.network)
        return self.routing


def ecmp_routing(network: Network) -> Routing:
    """Every shortest path, with the product of the splits along it."""
    size, sources, targets = network.node_count, network.sources, network.targets
    distances = all_distances(network, network.weights)
    here, onward = distances[sources].T, distances[targets].T
    is_next_hop = (
        (network.weights + onward <= here * (1 + 1e-12)) & (onward < here) & (network.capacities > 0)
    )
    # A state is a packet at some node with some destination.
    destinations, next_links = np.nonzero(is_next_hop)
    states = destinations * size + sources[next_links]
    next_links, choices = (
        next_links[np.argsort(states, kind="stable")],
        np.bincount(states, minlength=size**2),
    )
    first_choice = np.cumsum(choices) - choices

    node, goal = network.pair_ends(np.arange(network.pair_count))
    pairs, shares = np.arange(network.pair_count), np.ones(network.pair_count)
    walks = np.empty((len(pairs), 0), dtype=np.int32)
    finished, stored = [], 0
    while pairs.size:
        state = goal * size + node
        fan = choices[state]
        if stored + fan.sum() * (walks.shape[1] + 1) > _MOST_HOPS:
            raise InputError(
                f"ECMP's paths on this network have over {_MOST_HOPS:,} hops in all, too many to list"
            )
        parent = np.repeat(np.arange(len(fan)), fan)
        link = next_links[np.arange(len(parent)) + (first_choice[state] - np.cumsum(fan) + fan)[parent]]
        pairs, goal, shares = pairs[parent], goal[parent], shares[parent] / fan[parent]
        node, walks = targets[link], np.column_stack([walks[parent], link.astype(np.int32)])
        done = node == goal
        finished.append((pairs[done], np.full(done.sum(), walks.shape[1]), walks[done].ravel(), shares[done]))
        stored += done.sum() * walks.shape[1]
        pairs, goal, shares, node, walks = (values[~done] for values in (pairs, goal, shares, node, walks))
    pairs, hops, links, shares = map(np.concatenate, zip(*finished, strict=True))
    return Routing(Paths.from_links(network, pairs, hops, links), shares[np.argsort(pairs, kind="stable")])
