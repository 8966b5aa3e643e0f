import numpy as np
import pytest
from scipy.signal import lfilter

from tebench import rank
from tebench.evaluation.ranking import task_weights
from tebench.evaluation.results import Result
from tebench.evaluation.statistics import bootstrap, section_means


def correlated(rng, shape, memory):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal(shape), axis=-1)


def result(method, efficiency, change=0.0, scenario="clean", seed=0, **fields):
    steps = {"lambda": efficiency, "optimum": np.ones(len(efficiency)), "change": change + 0 * efficiency}
    return Result(method, "d", scenario, seed, "same", {"beta": 0.2}, steps, **fields)


@pytest.mark.parametrize(("datasets", "steps", "memory"), [(1, 500, 0.9), (1, 2003, 0.98), (4, 500, 0.9)])
def test_intervals_cover_95_percent_on_correlated_data(datasets, steps, memory):
    rng = np.random.default_rng(0)
    scales = np.arange(1, datasets + 1)[:, None]
    intervals = bootstrap(section_means(scales * correlated(rng, (1000, datasets, steps), memory)))
    assert 0.925 < (np.abs(intervals.mean) <= intervals.margin).mean() < 0.975
    assert 0.03 < (intervals.beats | intervals.beats.T).mean() < 0.07


def test_pairing_separates_methods_whose_own_intervals_overlap():
    rng = np.random.default_rng(1)
    shared, noise = 0.7 + 0.05 * correlated(rng, 500, 0.95), 0.002 * rng.standard_normal(500)
    runs = {"a": shared + 0.005, "b": shared + noise - noise.mean(), "c": shared - 1e-6, "d": shared - 0.2}
    oracle = result("oracle", np.ones(500), clairvoyant=True)
    records = rank([oracle, *(result(*run) for run in runs.items())]).records
    assert [(r["method"], r["rank"]) for r in records] == [
        ("oracle", None),
        ("a", 1),
        ("b", 2),
        ("c", 2),
        ("d", 4),
    ]
    assert records[1]["robustness_low"] < records[2]["robustness"]
    assert (records[2]["tied_with"], records[1]["win_rate"], records[4]["win_rate"]) == (["c"], 1, 0)


def test_seeds_are_averaged_and_widen_the_interval():
    (record,) = rank(
        [result("a", np.full(50, value), seed=seed) for seed, value in enumerate((0.5, 0.6, 0.7))]
    ).records
    assert (record["robustness"], record["seeds"]) == (pytest.approx(0.6), 3)
    assert record["robustness_high"] == pytest.approx(0.6 + 4.303 * 0.1 / np.sqrt(3), abs=1e-3)


def test_the_order_can_change_with_beta():
    change = np.tile([0.0, 1.0], 50)
    ranking = rank(
        [result("calm", np.tile([0.9, 0.5], 50), change), result("wild", np.tile([0.7, 0.95], 50), change)]
    )
    # 0.9 + 0.5 w > 0.7 + 0.95 w once w = 1 − β is below 4/9.
    assert ranking.records[0]["method"] == "wild"
    assert ranking.reordered_at == [0.6, 0.7, 0.8, 0.9, 1.0]


def test_weights_of_the_overall_score():
    scenarios = ["clean", "stale:3", "stale:12", "burst:2", "known-demand"]
    weights = task_weights(
        (name, scenario) for name in ("abilene", "geant", "geant-upgraded") for scenario in scenarios
    )
    assert [weights.get(("abilene", scenario)) for scenario in scenarios] == [
        1 / 8,
        1 / 16,
        1 / 16,
        1 / 4,
        None,
    ]
    assert weights["geant", "clean"] == weights["geant-upgraded", "clean"] == 1 / 16


def test_an_incomplete_method_is_left_out():
    values = np.full(10, 0.5)
    ranking = rank([result("a", values), result("a", values, scenario="burst:2"), result("b", values)])
    assert ([r["method"] for r in ranking.records], ranking.incomplete) == (["a"], {"b": [("d", "burst:2")]})
