from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import linprog

from tebench import Dataset, Routing, TEBenchError
from tebench.core.candidates import shortest_paths
from tebench.core.paths import Paths
from tebench.methods.classical import oblivious, raecke
from tebench.methods.classical.raecke import raecke_paths
from tebench.methods.protocol import Step, histories
from tebench.solver.flow import cached_optima
from tests.examples import generators, network_of, random_network, small_dataset
from tests.methods.helpers import efficiency, fitted, ring


def unit_loads(network, paths):
    """The (links, paths) utilisation that a unit of flow causes."""
    return paths.incidence.toarray().T / network.capacities[:, None]


def owners(paths):
    return 1.0 * (np.arange(len(paths.counts))[:, None] == paths.pairs)


def worst_ratio(network, paths, ratios):
    """The primal: load each link as much as a matrix can that fits on these paths."""
    loads = unit_loads(network, paths)
    gains = (loads * ratios) @ owners(paths).T @ owners(paths)
    return max(-linprog(-gain, A_ub=loads, b_ub=np.ones(len(loads))).fun for gain in gains)


def training_ratios(dataset, ratios):
    demands = dataset.demands[: dataset.train_end]
    mlu = Routing(dataset.paths, ratios).utilization(demands).max(axis=1)
    return mlu / cached_optima(dataset.network, demands, dataset.paths).mlu


def test_best_static_is_within_half_a_percent_of_its_lp():
    dataset = small_dataset(100)
    paths, demands = dataset.paths, dataset.demands[: dataset.train_end]
    demands = demands / cached_optima(dataset.network, demands, paths).mlu[:, None]
    loads = np.concatenate([unit_loads(dataset.network, paths) * demand[paths.pairs] for demand in demands])
    mlus = np.repeat(np.eye(len(demands)), dataset.network.link_count, axis=0)
    exact = linprog(
        np.append(np.zeros(len(paths)), np.full(len(demands), 1 / len(demands))),
        A_ub=np.hstack([loads, -mlus]),
        b_ub=np.zeros(len(loads)),
        A_eq=np.pad(owners(paths), ((0, 0), (0, len(demands)))),
        b_eq=np.ones(len(paths.counts)),
    ).fun
    found = training_ratios(dataset, fitted("best-static", dataset).ratios).mean()
    assert exact - 1e-9 <= found <= 1.005 * exact


def test_predict_lp_learns_a_cycle_in_spite_of_a_spike():
    traffic = np.tile(np.random.default_rng(0).lognormal(0, 1, (3, 5, 5)), (100, 1, 1))
    traffic[50] *= 11_000
    dataset = Dataset.from_traffic(ring(), traffic)
    assert efficiency("predict-lp", dataset) > 0.99
    assert efficiency("last-matrix-lp", dataset) < 0.9


@pytest.mark.parametrize("spread", [0.2, 0.7, 1])
def test_hedging_solves_its_lp(spread):
    dataset = small_dataset(60)
    paths, history = dataset.paths, dataset.demands[-12:]
    method = fitted(f"hedging(spread={spread})", dataset)
    routing = method.route(Step(dataset.network, paths, history, 1, 60))
    limits = paths.normalize(paths.along(np.minimum, dataset.network.capacities)) / spread
    loads = unit_loads(dataset.network, paths) * history.max(axis=0)[paths.pairs]
    exact = linprog(
        np.append(np.zeros(len(paths)), 1),
        A_ub=np.hstack([loads, -np.ones((len(loads), 1))]),
        b_ub=np.zeros(len(loads)),
        A_eq=np.pad(owners(paths), ((0, 0), (0, 1))),
        b_eq=np.ones(len(paths.counts)),
        bounds=[*((0, limit) for limit in limits), (0, None)],
    ).fun
    assert (routing.ratios <= limits + 1e-7).all()
    assert routing.utilization(history.max(axis=0)).max() == pytest.approx(exact, rel=1e-4)


def test_the_oblivious_ratio_of_a_full_mesh_of_four():
    mesh = network_of([(a, b, 1) for a in range(4) for b in range(a)])
    assert oblivious.oblivious_routing(mesh, shortest_paths(mesh, 3))[0] == pytest.approx(1.5)


@settings(max_examples=10)
@given(generators)
def test_the_oblivious_ratio_is_the_true_worst_case(rng):
    network = random_network(rng, 5)
    paths = shortest_paths(network)
    ratio, ratios = oblivious.oblivious_routing(network, paths)
    assert worst_ratio(network, paths, ratios) == pytest.approx(ratio, rel=1e-5)
    assert ratio <= 1.001 * worst_ratio(network, paths, paths.normalize(rng.random(len(paths))))


def test_too_large_an_oblivious_program_is_refused(monkeypatch):
    monkeypatch.setattr(oblivious, "_MOST_ROWS", 10)
    with pytest.raises(TEBenchError, match="the limit is 10"):
        oblivious.oblivious_routing(ring(7), shortest_paths(ring(7)))


def test_cope_gains_in_training_within_its_envelope():
    dataset = small_dataset()
    plain, cope = fitted("oblivious", dataset), fitted("cope(envelope=1.1)", dataset)
    assert worst_ratio(dataset.network, dataset.paths, cope.ratios) <= 1.1 * plain.ratio * (1 + 1e-5)
    assert training_ratios(dataset, cope.ratios).max() < training_ratios(dataset, plain.ratios).max() - 0.02


@pytest.mark.parametrize("method", ["oblivious", "cope", "hedging", "best-static", "ballast"])
def test_capacities_come_from_the_network_and_not_from_older_paths(method):
    old = small_dataset(40)
    network = replace(old.network, capacities=old.network.capacities[::-1])
    kept = replace(old, network=network)
    paths = Paths(network, old.paths.pair_starts, old.paths.path_starts, old.paths.links)
    assert efficiency(method, kept) == efficiency(method, replace(kept, paths=paths))


@settings(max_examples=15)
@given(generators)
def test_raecke_paths_serve_every_pair(rng):
    network = random_network(rng, 6)
    paths = raecke_paths(network, shortest_paths(network), 4, 8, rng)
    assert paths.are_walks and paths.counts.min() >= 1 and paths.counts.max() <= 4


def test_smore_draws_a_bounded_number_of_trees_where_a_link_is_very_thin(monkeypatch):
    network = network_of([(0, 1, 1e6), (1, 2, 1e6), (2, 3, 1e6), (3, 0, 1)])
    drawn, tree = [], raecke._Tree
    monkeypatch.setattr(raecke, "_Tree", lambda *given: drawn.append(1) or tree(*given))
    paths = raecke_paths(network, shortest_paths(network), 4, 1, np.random.default_rng(0))
    assert len(drawn) == 4 and paths.are_walks and paths.counts.min() >= 1


def test_a_sliding_window_counts_the_first_matrix_of_a_short_series_once():
    dataset = small_dataset(40)
    past = [histories(dataset.demands, np.array([9]), window)[0] for window in (10, 48)]
    exact, longer = (
        fitted("best-static-sliding", dataset).route(Step(dataset.network, dataset.paths, each, 1, 10))
        for each in past
    )
    assert np.array_equal(exact.ratios, longer.ratios)


def test_a_sliding_window_counts_every_true_repeat():
    dataset = small_dataset(40)
    past = dataset.demands[[0] * 47 + [1]]
    ratios = [
        fitted("best-static-sliding", dataset)
        .route(Step(dataset.network, dataset.paths, each, 1, 500))
        .ratios
        for each in (past, past[::-1], past[-2:])
    ]
    assert np.abs(ratios[0] - ratios[1]).max() < 0.1 * np.abs(ratios[0] - ratios[2]).max()


def test_smore_finds_paths_that_the_candidates_lack():
    traffic = np.zeros((20, 5, 5))
    traffic[:, 0, 2] = 1
    dataset = Dataset.from_traffic(ring(), traffic)
    dataset = replace(dataset, paths=shortest_paths(dataset.network, 1))
    assert [efficiency(name, dataset) for name in ("predict-lp", "smore")] == pytest.approx([0.5, 1])
