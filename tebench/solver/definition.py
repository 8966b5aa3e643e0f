"""Maximum concurrent flow as it is defined, in PuLP. Slow, and what the tests hold the rest to."""

from itertools import permutations

import numpy as np
import pulp

from tebench.core.arrays import Floats
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.series import to_demands
from tebench.errors import TEBenchError
from tebench.solver.certificate import lower_bounds, relative_gaps


def concurrent_flow(network: Network, matrix: Floats, paths: Paths | None = None) -> tuple[float, float]:
    """The largest λ such that λ times every demand fits at once, and its certified gap."""
    if not to_demands(matrix).any():
        return np.inf, 0.0
    # The solver's tolerances are absolute, so work near 1.
    demand_unit, capacity_unit = to_demands(matrix).max(), network.capacities.max()
    problem = pulp.LpProblem("concurrent_flow", pulp.LpMaximize)
    share = problem.add_variable("share", lowBound=0)
    problem += share
    crossing: list[list[pulp.LpVariable]] = [[] for _ in range(network.link_count)]

    for pair, (source, target) in enumerate(permutations(range(network.node_count), 2)):
        carried = share * float(matrix[source, target] / demand_unit)
        if matrix[source, target] == 0:
            continue
        if paths is None:
            flows = [problem.add_variable(f"pair{pair}_link{link}", 0) for link in range(network.link_count)]
            for node in set(range(network.node_count)) - {target}:
                leaving = pulp.lpSum(flows[link] for link in np.flatnonzero(network.sources == node))
                entering = pulp.lpSum(flows[link] for link in np.flatnonzero(network.targets == node))
                problem += leaving - entering == (carried if node == source else 0)
            for link, flow in enumerate(flows):
                crossing[link].append(flow)
        else:
            own = {
                path: problem.add_variable(f"path{path}", 0) for path in np.flatnonzero(paths.pairs == pair)
            }
            problem += pulp.lpSum(own.values()) == carried
            for path, flow in own.items():
                for link in paths.links[paths.path_starts[path] : paths.path_starts[path + 1]]:
                    crossing[link].append(flow)

    limits = {
        link: pulp.lpSum(flows) <= float(network.capacities[link] / capacity_unit)
        for link, flows in enumerate(crossing)
        if flows
    }
    for limit in limits.values():
        problem += limit
    problem.solve(pulp.HiGHS(msg=False, primal_feasibility_tolerance=1e-10, dual_feasibility_tolerance=1e-10))
    if not share.value():
        raise TEBenchError("no share of the demands can be routed")

    value = share.value() * capacity_unit / demand_unit
    # The sign of a maximisation's duals differs between PuLP versions.
    prices = np.array(
        [[abs(limits[link].pi) if link in limits else 0.0 for link in range(network.link_count)]]
    )
    lower = lower_bounds(network, paths, prices, to_demands(matrix[None]))
    return value, float(relative_gaps(np.array([1 / value]), lower)[0])
