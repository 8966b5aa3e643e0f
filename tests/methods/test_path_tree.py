import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tebench.core.candidates import shortest_paths
from tebench.core.paths import Paths
from tebench.methods.descent import Descent
from tebench.methods.path_tree import PathTree, as_batch
from tests.examples import generators, random_network
from tests.methods.helpers import ring


@settings(max_examples=40)
@given(generators, st.integers(2, 8), st.integers(1, 40), st.sampled_from([0.0, 0.3, 1.0]))
def test_loads_and_lengths_are_those_of_the_paths_one_by_one(rng, size, count, kept):
    """With paths that are missing or listed twice, and any number of matrices."""
    network = random_network(rng, size)
    paths = shortest_paths(network)
    paths = paths.select(rng.random(len(paths)) < kept).join(paths.select(rng.random(len(paths)) < kept))[0]
    demands, ratios = as_batch(rng.random((count, network.pair_count))), rng.random(len(paths))
    prices = rng.random((network.link_count, demands.shape[1])).astype(np.float32)
    tree, crossings, own = PathTree(paths), paths.incidence, demands[paths.pairs]

    loads = crossings.T @ (own * (ratios * (ratios > 0.2))[:, None])
    np.testing.assert_allclose(tree.loads(ratios, 0.2, demands), loads, rtol=1e-5)
    np.testing.assert_allclose(
        tree.lengths(prices, demands), (crossings @ prices * own).sum(axis=1), rtol=1e-5
    )


def test_the_empty_matrices_that_fill_a_batch_move_no_ratio():
    network = ring()
    matrices = np.random.default_rng(0).random((3, network.pair_count))
    short, long = (Descent(shortest_paths(network), network) for _ in range(2))
    for _ in range(5):
        short.step(as_batch(matrices), 0.2, 6, relative=True)
        long.step(as_batch(np.tile(matrices, (16, 1))), 0.2, 6, relative=True)
    np.testing.assert_allclose(short.ratios, long.ratios, atol=1e-4)


@pytest.mark.parametrize("link", [-1, 10, 10**9])
def test_a_link_that_the_network_lacks_is_refused(link):
    with pytest.raises(ValueError, match="crosses a link"):
        PathTree(Paths.from_links(ring(), np.array([0]), np.array([1]), np.array([link])))


@pytest.mark.parametrize("shape", [(64, 5), (0, 20)])
def test_demands_of_another_shape_are_refused(shape):
    with pytest.raises(ValueError, match="matrices of 20 values"):
        Descent(shortest_paths(ring()), ring()).step(as_batch(np.ones(shape)), 0.1, 5)
