"""SMORE: paths from Räcke's oblivious routing, and ratios from the LP on a forecast."""

import numpy as np

from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.methods.classical.predict import PredictLP
from tebench.methods.classical.raecke import TREE_LIMIT_FACTOR, raecke_paths
from tebench.methods.protocol import Step, Training
from tebench.options import whole


class SMORE(PredictLP):
    """Each pair keeps its `count` heaviest paths, out of `trees` random trees drawn from `seed`.

    Up to four times as many are drawn, until their weights sum to 1.
    """

    def __init__(self, history: int = 12, count: int = 4, trees: int = 64, seed: int = 0) -> None:
        super().__init__(history)
        self.count, self.trees = whole("count", count), whole("trees", trees)
        self.seed = whole("seed", seed, 0)

    def memory_needed(self, network: Network, paths: Paths, steps: int) -> int:
        # The regression is done before the trees are drawn. Each tree keeps a link and a hash for each pair.
        trees = 12 * TREE_LIMIT_FACTOR * self.trees * network.pair_count + 64 * len(paths.links)
        return max(super().memory_needed(network, paths, steps), trees)

    def fit(self, training: Training) -> None:
        super().fit(training)
        random = np.random.default_rng(self.seed)
        self.paths = raecke_paths(training.network, training.paths, self.count, self.trees, random)

    def candidates(self, step: Step) -> Paths:
        return self.paths
