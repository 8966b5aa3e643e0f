"""The solver beside HiGHS, which keeps its model and basis from one matrix to the next. One thread each."""

import time

import highspy
import numpy as np

from tebench import load_dataset, max_concurrent_flow
from tebench.core.series import to_matrices
from tebench.solver.highs import least_utilization, link_flow_rows, path_flow_rows
from tests.benchmarks.harness import seconds, side_by_side


def highs_program(network, paths, **options):
    # HiGHS refuses a number of threads other than the one that its scheduler started with.
    highspy.Highs.resetGlobalScheduler(True)
    rows = link_flow_rows(network) if paths is None else path_flow_rows(paths)
    return least_utilization(*rows, network.capacities / network.capacities.max(), threads=1, **options)


def warm_highs(network, paths, demands):
    """Seconds a matrix after the first, and the MLUs."""
    program, pairs = highs_program(network, paths), np.arange(network.pair_count, dtype=np.int32)
    scale, times, values = 1 / np.median(demands[demands > 0]), [], []
    for demand in demands * scale:
        start = time.perf_counter()
        program.set_rows(pairs, demand, demand)
        values.append(program.run())
        times.append(time.perf_counter() - start)
    return np.mean(times[1:]), np.array(values) / scale / network.capacities.max()


def noisy(demands):
    return demands * np.random.default_rng(0).uniform(0.4, 1.6, demands.shape)


def compare(job, network, paths, demands, at_least, repeats=3, rival_steps=None):
    matrices = to_matrices(demands)
    flow = max_concurrent_flow(network, matrices, paths, cache=False)
    ours = seconds(lambda: max_concurrent_flow(network, matrices, paths, cache=False), repeats)
    theirs, values = warm_highs(network, paths, demands[:rival_steps])
    assert flow.gap.max() <= 1e-9
    np.testing.assert_allclose(values, flow.mlu[: len(values)], rtol=1e-4)
    return side_by_side(f"{job}, a matrix", ours / len(demands), theirs, "warm HiGHS", at_least)


def measure():
    for name in ("abilene", "geant", "meta-pod-a", "meta-pod-b"):
        dataset = load_dataset(name)
        test = dataset.demands[dataset.test_start :][:3000]
        for kind, demands in (("clean", test), ("±60% noise", noisy(test))):
            yield compare(f"{name}, {kind}, given paths", dataset.network, dataset.paths, demands, 20)
            yield compare(f"{name}, {kind}, any path", dataset.network, None, demands, 10)
