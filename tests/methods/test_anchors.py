"""Mean normalised MLU measured with FIGRET's released code (commit 5e117d8), in its own setting."""

from itertools import islice, permutations

import networkx as nx
import pytest

from tebench import Dataset, evaluate, load_dataset, read_paths
from tebench.core.paths import Paths
from tebench.core.series import to_matrices
from tests.methods.helpers import fitted

SETTINGS = "epochs=3, batch_size=32, learning_rate=0.001"
ANCHORS = {
    "meta-pod-a": {f"dote({SETTINGS})": 1.1291, f"figret({SETTINGS})": 1.1308, "equal-split": 1.400},
    "meta-pod-b": {f"dote({SETTINGS})": 1.0794, f"figret({SETTINGS})": 1.0802, "equal-split": 2.122},
}


def as_in_figret(name):
    """Three paths a pair in networkx's order, and the last quarter for testing, less its first history."""
    dataset = load_dataset(name)
    network, graph = dataset.network, dataset.network.to_networkx()
    walks = (
        walk for ends in permutations(graph, 2) for walk in islice(nx.shortest_simple_paths(graph, *ends), 3)
    )
    paths, traffic = Paths.from_nodes(network, walks), to_matrices(dataset.demands)
    return Dataset.from_traffic(network, traffic, paths, train=0.75, validation=0)


@pytest.mark.parametrize("name", ANCHORS)
def test_scores_match_the_released_code(name, sources):
    for result in evaluate(list(ANCHORS[name]), as_in_figret(name), seeds=521000):
        mean = (result.steps["candidate_optimum"] / result.steps["lambda"])[12:].mean()
        print(f"{name}, {result.method}: {mean:.4f}")
        # The equal split shows that the paths are the same.
        tolerance = 0.001 if result.method == "equal-split" else 0.02
        assert mean == pytest.approx(ANCHORS[name][result.method], abs=tolerance)


def test_the_oblivious_ratio_on_pod_a(sources):
    dataset = as_in_figret("meta-pod-a")
    shipped = read_paths(sources / "reference/figret-Facebook_pod_a/tunnels.txt", dataset.network)
    assert sorted(shipped.signatures) == sorted(dataset.paths.signatures)
    assert fitted("oblivious", dataset).ratio == pytest.approx(1.5)
