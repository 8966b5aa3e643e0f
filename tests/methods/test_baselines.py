import numpy as np
import pytest

from tebench import Dataset
from tebench.methods.ecmp import ecmp_routing
from tests.examples import network_of, small_dataset, triangle
from tests.methods.helpers import efficiency


def test_one_demand_on_a_triangle():
    traffic = np.zeros((10, 3, 3))
    traffic[:, 0, 1] = 4
    dataset = Dataset.from_traffic(triangle(), traffic)
    expected = {"shortest-path": 0.5, "ecmp": 0.5, "equal-split": 1, "last-matrix-lp": 1, "oracle": 1}
    assert {name: efficiency(name, dataset) for name in expected} == pytest.approx(expected)


def test_ecmp_splits_at_each_hop_and_follows_weights():
    hops = ["sa", "sb", "ac", "ad", "be", "ct", "dt", "et"]
    network = network_of([*((a, b, 1, 1) for a, b in hops), ("s", "t", 1, 4)])
    routing = ecmp_routing(network)
    walks = {"".join(routing.paths.nodes_of(path)): ratio for path, ratio in enumerate(routing.ratios)}
    found = {walk: ratio for walk, ratio in walks.items() if walk[0] + walk[-1] == "st"}
    assert found == {"sact": 0.25, "sadt": 0.25, "sbet": 0.5}


@pytest.mark.parametrize("method", ["last-matrix-lp", "predict-lp", "ballast"])
def test_known_demand_is_routed_optimally(method):
    assert efficiency(method, small_dataset(60), "known-demand") == pytest.approx(1)
