import json
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from tebench import Method, Routing
from tebench.core.candidates import shortest_paths
from tebench.core.paths import Paths
from tebench.core.series import to_demands
from tebench.errors import InputError
from tebench.methods.protocol import Step
from tebench.solver.highs import LinearProgram, link_flow_rows
from tebench.solver.series import SeriesSolver
from tebench.stress.probe import stress
from tebench.stress.worst_case import worst_case
from tests.examples import generators, network_of, random_network, small_dataset, triangle

epsilons = st.sampled_from([0.0, 0.05, 0.3, 0.9])


def efficiency(routing, demands):
    optimum = SeriesSolver(routing.paths.network).solve(demands).mlu
    return optimum / routing.utilization(demands).max(axis=1)


def worst_corner(routing, demands, epsilon):
    used = np.flatnonzero(demands)
    corners = np.tile(demands, (2 ** len(used), 1))
    corners[:, used] *= list(product([1 - epsilon, 1 + epsilon], repeat=len(used)))
    return efficiency(routing, corners).min()


def one_program_per_link(routing, demands, epsilon):
    network = routing.paths.network
    delivered, loads = link_flow_rows(network)
    low, high = (sparse.csr_array(demands[:, None] * (1 + side * epsilon)) for side in (-1, 1))
    matrix = sparse.block_array([[-delivered, low], [delivered, -high], [loads, None]])
    limits = np.concatenate([np.zeros(2 * len(demands)), network.capacities])
    costs = routing.utilization(np.eye(len(demands))).T @ delivered
    return 1 / max(-LinearProgram(np.append(-cost, 0), matrix, -np.inf, limits).run() for cost in costs)


def random_routing(rng, network):
    paths = shortest_paths(network, 3)
    return Routing(paths, paths.normalize(rng.random(len(paths)) ** 3))


@settings(max_examples=30)
@given(generators, st.integers(3, 7), epsilons)
def test_equals_the_plain_programs_and_the_witness_reproduces_it(rng, size, epsilon):
    routing = random_routing(rng, random_network(rng, size, extra_links=3 * size))
    demands = rng.lognormal(size=size * (size - 1)) * (rng.random(size * (size - 1)) < 0.8)
    demands[0] = 1
    worst = worst_case(routing, demands * 1e9, epsilon)
    assert worst.efficiency == pytest.approx(one_program_per_link(routing, demands, epsilon), rel=1e-6)
    assert worst.efficiency == pytest.approx(efficiency(routing, worst.demands)[0], rel=1e-9)
    assert (np.abs(worst.demands / 1e9 - demands) <= (epsilon + 1e-12) * demands).all()
    utilization = routing.utilization(worst.demands)[0]
    assert utilization[worst.link] == pytest.approx(utilization.max())


@given(generators, epsilons)
def test_equals_the_worst_corner_where_one_cut_decides_the_optimum(rng, epsilon):
    # Node 0 sends to all the others through a well-connected rest, so the optimum is linear in the demands.
    thin = [(0, node, rng.uniform(1, 2)) for node in range(1, 6)]
    network = network_of([*thin, *((a, b, 1e3) for a in range(1, 6) for b in range(a + 1, 6))])
    routing, demands = random_routing(rng, network), np.append(rng.lognormal(size=5), np.zeros(25))
    assert worst_case(routing, demands, epsilon).efficiency == pytest.approx(
        worst_corner(routing, demands, epsilon)
    )


@given(generators, epsilons)
def test_no_corner_is_worse(rng, epsilon):
    routing, demands = random_routing(rng, random_network(rng, 3)), rng.lognormal(size=6)
    assert worst_case(routing, demands, epsilon).efficiency <= worst_corner(routing, demands, epsilon) + 1e-8


def test_the_worst_case_can_lie_inside_the_box():
    # Both demands share link x -> y, though each could have its own: efficiency is max(d) / sum(d).
    links = [(a, b, 1) for a, b in ("ax", "bx", "xy", "yc", "yd", "xz", "zw")]
    network = network_of([*links, ("w", "c", 1), ("w", "d", 1)], directed=True)
    routing = Routing(Paths.from_nodes(network, ["axyc", "bxyd"]), np.ones(2))
    demands = np.zeros(network.pair_count)
    demands[routing.paths.pairs] = 1.0, 1.2
    assert worst_case(routing, demands, 0.3).efficiency == pytest.approx(0.5)
    assert worst_corner(routing, demands, 0.3) == pytest.approx(1.2 / 2.2)


class Gullible(Method):
    """Takes detours when the older of two matrices is larger, which says nothing about the next."""

    history = 2

    def differentiable_ratios(self, history, network):
        detour = history[:, 0].sum(dim=1) / history[:, 1].sum(dim=1) - 1
        weights = torch.exp((3 * detour[:, None] - 1) * torch.tensor(self.paths.hops))
        pairs = torch.tensor(self.paths.pairs)
        return weights / torch.zeros(len(history), 30).double().index_add(1, pairs, weights)[:, pairs]

    def fit(self, training):
        self.paths = training.paths

    def route(self, step):
        return self.differentiable_ratios(torch.tensor(step.history[None]), step.network)[0].numpy()


def test_the_history_search_finds_worse_and_is_confirmed():
    dataset, method = small_dataset(), Gullible()
    found = stress(method, dataset, 0.3, steps=3)
    method.paths = dataset.paths
    for index, record in enumerate(found.records):
        assert record["searched_efficiency"] < record["worst_efficiency"] < record["observed_efficiency"]
        history, matrix = (
            to_demands(found.witnesses[f"searched_{name}"][index]) for name in ("history", "matrix")
        )
        assert np.abs(history / dataset.demands[record["step"] - 2 : record["step"]] - 1).max() <= 0.3 + 1e-12
        routing = Routing(dataset.paths, method.route(Step(dataset.network, dataset.paths, history, 1, 0)))
        assert efficiency(routing, matrix)[0] == pytest.approx(record["searched_efficiency"])


def test_command(cli, tmp_path):
    status, output, _ = cli(
        "stress", "--dataset", "demo", "--method", "ecmp", "--steps", 2, "--out", tmp_path, "--json"
    )
    records = json.loads(output)
    with np.load(tmp_path / "demo/ecmp.epsilon0.3.npz") as saved:
        assert saved["worst_matrix"].shape == (2, 14, 14)
        assert (status, saved["worst_efficiency"].tolist()) == (
            0,
            [record["worst_efficiency"] for record in records],
        )


def test_bad_epsilon():
    with pytest.raises(InputError, match="epsilon is 1"):
        worst_case(random_routing(np.random.default_rng(0), triangle()), np.ones(6), 1)
