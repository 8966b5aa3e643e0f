from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from tebench import Dataset, evaluate
from tebench.core.series import to_matrices
from tebench.methods.ballast.outlook import Outlook
from tebench.methods.ballast.seasons import find_periods
from tebench.methods.protocol import Step, Training
from tests.examples import generators, network_of, random_network, small_dataset
from tests.methods.helpers import batch, efficiency, fitted, moving_hot_spots, ring


def draws_after(demands, lag=1, period=1):
    """(pairs, draws) samples of what follows, from an outlook that is fitted on the first matrices."""
    dataset = Dataset.from_traffic(small_dataset(10).network, to_matrices(demands), train=0.1, validation=0)
    outlook = Outlook(history=len(demands) - dataset.test_start)
    outlook.fit(Training.of(dataset))
    step = Step(dataset.network, dataset.paths, demands[-outlook.history :], lag, len(demands), period)
    return outlook.forecast(step).T


def test_draws_spread_like_independent_noise():
    demands = np.random.default_rng(0).lognormal(0, 0.3, (600, 30))
    logs = np.log(draws_after(demands))
    assert abs(logs.mean(axis=1)).max() < 0.2
    assert logs.std(axis=1).mean() == pytest.approx(0.3, rel=0.15)


def test_draws_follow_a_random_walk_and_widen_with_the_lag():
    demands = np.exp(np.random.default_rng(0).normal(0, 0.02, (600, 30)).cumsum(axis=0))
    near, far = (np.log(draws_after(demands, lag)) for lag in (1, 9))
    assert abs(near.mean(axis=1) - np.log(demands[-1])).mean() < 0.02
    assert far.std(axis=1).mean() / near.std(axis=1).mean() == pytest.approx(3, rel=0.3)
    # A routing that stays for 17 steps meets lags from 1 to 17, which are 9 on average.
    held = np.log(draws_after(demands, period=17))
    assert held.std(axis=1).mean() / near.std(axis=1).mean() == pytest.approx(3, rel=0.3)


def test_the_outlook_is_a_forecaster_in_the_traffics_own_unit():
    dataset = small_dataset(100)
    (alone,), (ballast,), (last,) = (
        evaluate(method, dataset) for method in (Outlook(), "ballast", "seasonal-lp(period=1, cycles=1)")
    )
    assert alone.efficiency.mean() == pytest.approx(ballast.efficiency.mean(), abs=0.01)
    for result in (alone, ballast):
        assert result.steps["forecast_error"].mean() < 0.85 * last.steps["forecast_error"].mean()


def test_it_matches_a_static_routing_on_pure_noise():
    dataset = small_dataset(1000)
    assert efficiency("ballast", dataset) > efficiency("best-static", dataset) - 0.01


def test_it_follows_changes_of_regime():
    dataset = moving_hot_spots()
    assert 1 - efficiency("ballast", dataset) < (1 - efficiency("best-static", dataset)) / 2


@pytest.mark.parametrize("scenario", ["link-failure:1", "gaussian-noise:0.6", "stale:12"])
def test_it_beats_routing_the_last_matrix(scenario):
    dataset = small_dataset(400)
    assert efficiency("ballast", dataset, scenario) > efficiency("last-matrix-lp", dataset, scenario)


def test_a_spike_does_not_linger():
    calm = Dataset.from_traffic(ring(), np.random.default_rng(0).lognormal(0, 0.3, (400, 5, 5)))
    demands = calm.demands.copy()
    demands[250] *= 11_000
    after = [
        evaluate("ballast", dataset)[0].efficiency[55:].mean()
        for dataset in (calm, replace(calm, demands=demands))
    ]
    assert after[1] == pytest.approx(after[0], abs=0.005)


def test_a_run_repeats_exactly():
    first, second = (evaluate("ballast", small_dataset(100))[0].efficiency for _ in range(2))
    assert np.array_equal(first, second)


def one_pair_in_a_mesh(size=6):
    """Only the direct link is a candidate, and `size - 1` paths that share no link are optimal."""
    network = network_of([(a, b, 10) for a in range(size) for b in range(a)])
    traffic = np.zeros((40, size, size))
    traffic[:, 0, 1] = np.random.default_rng(0).lognormal(0, 0.1, 40)
    return Dataset.from_traffic(network, traffic).with_candidates("shortest:1")


@pytest.mark.parametrize("extra", [0, 2, 4])
def test_it_finds_as_many_paths_as_it_may(extra):
    found = efficiency(f"ballast(extra_paths={extra})", one_pair_in_a_mesh())
    assert found == pytest.approx((1 + extra) / 5, abs=0.02)


@pytest.mark.parametrize("scenario", ["known-demand", "worst-link-failure", "new-links:2"])
def test_its_own_paths_pass_the_candidates_ceiling(scenario):
    (result,) = evaluate("ballast(extra_paths=8)", one_pair_in_a_mesh(), scenario)
    assert result.efficiency[-10:].min() > 0.97
    assert (result.steps["candidate_optimum"] / result.steps["optimum"]).mean() < 0.7


def routings(method, dataset, count):
    steps = batch(method, dataset, count)
    for history, row in zip(steps.history, steps.row, strict=True):
        yield method.route(replace(steps, history=history, row=row)).routing


def test_paths_that_fall_idle_are_dropped():
    mesh, traffic = one_pair_in_a_mesh(4), np.full((240, 4, 4), 10.0)
    traffic[:130, 0, 1] = traffic[220:, 2, 3] = 20
    dataset = Dataset.from_traffic(mesh.network, traffic, mesh.paths)
    first, *_, last = routings(fitted("ballast", dataset), dataset, 119)
    pairs = mesh.network.pair_index(np.array([0, 2]), np.array([1, 3]))
    # The busy pair needs both detours. Whether the quiet one starts with a detour is a matter of rounding.
    assert first.paths.counts[pairs[0]] >= 3
    assert last.paths.counts[pairs].tolist() == [1, 3]


@settings(max_examples=5)
@given(generators)
def test_its_paths_are_simple_distinct_and_few(rng):
    network = random_network(rng, 7)
    dataset = Dataset.from_traffic(network, rng.lognormal(0, 1.5, (40, 7, 7))).with_candidates("shortest:1")
    method = fitted("ballast(extra_paths=2, churn_price=0.1)", dataset)
    for routing in routings(method, dataset, 15):
        paths = routing.paths
        assert paths.are_walks and (paths.counts <= dataset.paths.counts + 2).all()
        assert len(set(paths.signatures)) == len(paths) and routing.split_errors()[0].max() < 1e-9
    assert all(len(set(paths.nodes_of(path))) == paths.hops[path] + 1 for path in range(len(paths)))


def repeating(period, steps, seed=0, size=5):
    rng = np.random.default_rng(seed)
    phases = rng.lognormal(0, 1.2, (period, size, size))
    return phases[np.arange(steps) % period] * rng.lognormal(0, 0.03, (steps, size, size))


@pytest.mark.parametrize("period", [2, 7, 24, 97])
def test_a_period_is_found_across_gaps(period):
    rows = np.flatnonzero(np.random.default_rng(0).random(1000) > 0.1)
    assert find_periods(repeating(period, 1000).reshape(1000, -1)[rows], rows) == [period]


def test_days_and_weeks_are_found_and_noise_has_no_period():
    rng, rows = np.random.default_rng(0), np.arange(24 * 7 * 10)
    noise = np.exp(rng.normal(0, 0.2, (len(rows), 30)) + rng.normal(0, 0.01, (len(rows), 30)).cumsum(axis=0))
    days = 1 + 0.5 * np.sin(2 * np.pi * (rows[:, None] / 24 + rng.random(30)))
    weekends = np.where(rows[:, None] // 24 % 7 < 5, 1, rng.lognormal(0, 0.4, 30))
    assert find_periods(noise * days * weekends, rows) == [24, 168]
    assert find_periods(noise, rows) == []


@pytest.mark.parametrize("scenario", ["clean", "stale:12", "slow-updates:2"])
def test_it_routes_for_the_season(scenario):
    dataset = Dataset.from_traffic(ring(), repeating(7, 160))
    found = efficiency("ballast", dataset, scenario)
    assert found > efficiency("seasonal-lp", dataset, scenario) - 0.01
    assert found > efficiency("ballast(seasons=False)", dataset, scenario) + 0.03


def test_gaps_do_not_put_it_out_of_phase():
    traffic = repeating(7, 200)
    traffic[[30, 31, 77, 120, 121, 122, 150]] = 0
    (result,) = evaluate("ballast", Dataset.from_traffic(ring(), traffic))
    assert np.median(result.steps["forecast_error"][-50:]) < 0.1 and result.efficiency[-50:].mean() > 0.97


def test_a_season_that_stops_holding_is_soon_distrusted():
    traffic = repeating(24, 400)
    traffic[330:] = repeating(1, 70, seed=1)
    (result,) = evaluate("ballast", Dataset.from_traffic(ring(), traffic, train=0.7))
    errors = result.steps["forecast_error"]
    assert errors[:10].max() < 0.1 and errors[10] > 0.5 and errors[18:].max() < 0.25


def test_a_lone_zero_is_a_missing_measurement_and_more_are_silence():
    demands = np.random.default_rng(0).lognormal(0, 0.02, (300, 30)).cumprod(axis=0)
    usual = demands[-1].copy()
    demands[-1, 0] = demands[-10:, 1] = 0
    drawn = np.median(draws_after(demands), axis=1) / usual
    assert drawn[0] == pytest.approx(1, abs=0.1) and drawn[1] < 0.05


def test_a_price_on_churn_buys_calm_cheaply():
    dataset = small_dataset(200)
    free, priced, frozen = (evaluate(f"ballast(churn_price={price})", dataset)[0] for price in (0, 0.4, 1e9))
    assert np.nanmean(priced.steps["churn"]) < np.nanmean(free.steps["churn"]) / 2
    assert priced.efficiency.mean() > free.efficiency.mean() - 0.005
    assert np.nanmax(frozen.steps["churn"]) < 1e-12


def test_the_first_draws_after_a_fit_are_as_wide_as_the_noise():
    rng = np.random.default_rng(0)
    demands = np.tile(rng.lognormal(0, 0.5, (120, 30)), (16, 1)) * rng.lognormal(0, 0.3, (1920, 30))
    dataset = Dataset.from_traffic(small_dataset(10).network, to_matrices(demands))
    outlook, start = Outlook(), dataset.test_start
    outlook.fit(Training.of(dataset))
    draws = outlook.forecast(Step(dataset.network, dataset.paths, demands[start - 96 : start], 1, start))
    assert np.log(draws).std(axis=0).mean() == pytest.approx(0.3, rel=0.3)
