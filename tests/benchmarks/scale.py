"""Large networks, workers and long series."""

import tempfile
import time
import tracemalloc
from dataclasses import replace
from itertools import islice

import networkx as nx
import numpy as np

from tebench import Routing, evaluate, load_dataset, max_concurrent_flow, read_topology
from tebench.core.candidates import shortest_paths
from tebench.core.series import to_matrices
from tebench.data.synthetic import generate_dataset
from tests.benchmarks.harness import Figure, command, duration, seconds, side_by_side, within
from tests.benchmarks.solver import compare, highs_program, noisy

HIGHS_LIMIT = 20


def all_tight(dataset):
    """Capacities that the shortest paths under random weights fill, so that nearly every link is tight."""
    paths, demand = dataset.paths, dataset.demands[-1]
    lengths = paths.incidence @ np.random.default_rng(1).uniform(1, 3, dataset.network.link_count)
    least = np.repeat(np.minimum.reduceat(lengths, paths.pair_starts[:-1]), paths.counts)
    loads = Routing(paths, paths.normalize(lengths == least)).loads(demand)[0]
    return replace(dataset.network, capacities=loads + 1e-3 * np.median(loads))


def cold_highs(network, paths, demand):
    program = highs_program(network, paths, time_limit=HIGHS_LIMIT, presolve="off")
    demand = demand / np.median(demand)
    program.set_rows(np.arange(len(demand), dtype=np.int32), demand, demand)
    took = seconds(program.highs.run, 1)
    status = program.highs.modelStatusToString(program.highs.getModelStatus())
    return f"HiGHS: {duration(took)}" if status == "Optimal" else f"HiGHS: unfinished after {duration(took)}"


def large_networks():
    dataset = load_dataset("synthetic-uscarrier")
    test = dataset.demands[dataset.test_start :][:100]
    for kind, demands in (("clean", test), ("±60% noise", noisy(test))):
        yield compare(f"UsCarrier, {kind}", dataset.network, dataset.paths, demands, 10, 1, rival_steps=8)
    for name, label, gap, limit in (
        ("synthetic-kdl", "Kdl", 1e-4, 10),
        ("synthetic-asn2k", "ASN2k", 1e-3, 60),
    ):
        dataset = load_dataset(name)
        demand = dataset.demands[-1]
        for kind, network in (("as published", dataset.network), ("all links tight", all_tight(dataset))):
            start = time.perf_counter()
            flow = max_concurrent_flow(
                network, to_matrices(demand), dataset.paths, tolerance=gap, cache=False
            )
            took = time.perf_counter() - start
            yield Figure(
                f"{label}, {kind}, one matrix with set-up",
                f"{duration(took)}, gap {flow.gap[0]:.1e}",
                cold_highs(network, dataset.paths, demand) if network is not dataset.network else "",
                f"{gap:g} in {limit} s",
                took <= limit and flow.gap[0] <= gap,
            )
    with tempfile.TemporaryDirectory() as out:
        options = ("--method", "last-matrix-lp", "--optimum-over", "candidates", "--out", out)
        took, megabytes = command("evaluate", "--dataset", "synthetic-asn2k", *options)
    measured = f"{megabytes / 1000:.1f} GB"
    yield Figure(
        "ASN2k, peak memory of `tebench evaluate` with `last-matrix-lp`",
        measured,
        "",
        "8 GB",
        megabytes <= 8000,
    )


def candidate_paths():
    network = load_dataset("synthetic-uscarrier").network
    graph, pairs = network.to_networkx(), np.arange(network.pair_count)
    sample = [[network.nodes[end] for end in network.pair_ends(pair)] for pair in pairs[::50]]
    theirs = seconds(lambda: [list(islice(nx.shortest_simple_paths(graph, *ends), 4)) for ends in sample], 1)
    # Naming the pairs keeps the cache out of it.
    ours = seconds(lambda: shortest_paths(network, pairs=pairs))
    yield side_by_side("4 paths a pair, UsCarrier", ours, 50 * theirs, "networkx, from every 50th pair", 10)
    network = load_dataset("synthetic-kdl").network
    pairs = np.arange(network.pair_count)
    yield within("4 paths a pair, Kdl", seconds(lambda: shortest_paths(network, pairs=pairs), 1), 60)


def workers():
    methods = [part for name in ("last-matrix-lp", "predict-lp", "smore") for part in ("--method", name)]
    with tempfile.TemporaryDirectory() as out:
        line = ("evaluate", "--suite", "v1", *methods, "--fresh", "--out", out, "--workers")
        command("evaluate", "--suite", "v1", "--method", "equal-split", "--out", out)
        one, two = (command(*line, count)[0] for count in (1, 2))
    yield side_by_side("`v1` for three LP methods, two workers", two, one, "one worker", 1.7)


def long_series():
    network, costs = read_topology("sndlib/janos-us", default_capacity=1), []
    for steps in (200, 15_000, 150_000):
        dataset = generate_dataset(network, steps, seed=time.time_ns() % 2**32, load=None)
        tracemalloc.start()
        took = seconds(lambda dataset=dataset: evaluate("ecmp", dataset, ["clean", "burst:5"]), 1)
        costs.append((took, tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
    _, (short, little), (long, much) = costs
    job = "`evaluate` with cold optima on 26 nodes, 150,000 steps"
    measured = f"{duration(long)}, {long / short:.1f}× the time; {much:.0f} MB allocated"
    yield Figure(
        job, measured, f"15,000 steps: {duration(short)}; {little:.0f} MB", "12×", long <= 12 * short
    )


def measure():
    for part in (large_networks, candidate_paths, workers, long_series):
        yield from part()
