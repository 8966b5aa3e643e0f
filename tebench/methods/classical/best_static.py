"""The one fixed routing that suits the training span best, or the latest matrices."""

from collections.abc import Iterable, Iterator
from itertools import repeat

import numpy as np

from tebench.core.arrays import Floats, Singles
from tebench.core.failures import Survivors
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.routing import Routing
from tebench.methods.descent import Descent
from tebench.methods.path_tree import as_batch
from tebench.methods.protocol import Method, Step, Training
from tebench.options import whole
from tebench.progress import progress
from tebench.solver.flow import cached_optima

_BATCH = 256
_COLD_START = 10


class BestStatic(Method):
    """The least mean normalised MLU on the training span.

    That is an LP with a row for every link of every matrix, so it is solved by descent.
    """

    def __init__(self, iterations: int = 3000) -> None:
        self.iterations = whole("iterations", iterations)

    def memory_needed(self, network: Network, paths: Paths, steps: int) -> int:
        return 16 * steps * network.pair_count + 64 * len(paths) + 8 * len(paths.links)

    def fit(self, training: Training) -> None:
        network, demands = training.network, training.demands[: training.train_end]
        optima = cached_optima(network, demands, training.paths).mlu
        scaled = (demands / (optima[:, None] * network.capacities.max())).astype(np.float32)
        # Every batch spans the whole series.
        count = -(-len(scaled) // _BATCH)
        batches = [as_batch(scaled[start::count]) for start in range(count)]
        descent = Descent(training.paths, network)
        self.ratios = _settle(
            descent, progress(_reshuffled(batches), "best-static", self.iterations), self.iterations
        )

    def route_batch(self, steps: Step) -> Floats:
        return self.ratios


class SlidingBestStatic(Method):
    """The best static routing of the last `window` matrices, by `iterations` of descent a decision."""

    online = True
    _network: Network | None = None

    def __init__(self, window: int = 48, iterations: int = 40) -> None:
        self.history, self.iterations = whole("window", window), whole("iterations", iterations)

    def memory_needed(self, network: Network, paths: Paths, steps: int) -> int:
        return 8 * (steps + 3 * self.history) * network.pair_count + 64 * len(paths) + 8 * len(paths.links)

    def route(self, step: Step) -> Routing:
        iterations = self.iterations
        if step.network != self._network:
            self._network, iterations = step.network, _COLD_START * iterations
            self._descent = Descent(Survivors(step.paths, step.network).paths, step.network)
        # Early in a series, the first matrix stands in for older ones. It must count once.
        window = step.history[-max(step.row - step.lag + 1, 1) :]
        return Routing(self._descent.paths, _settle_on(self._descent, window, iterations))


def best_ratios(network: Network, paths: Paths, demands: Floats, iterations: int) -> Floats:
    """The split ratios with the least mean log MLU on a few (steps, pairs) demands."""
    return _settle_on(Descent(paths, network), demands, iterations)


def _settle_on(descent: Descent, demands: Floats, iterations: int) -> Floats:
    # The mean log MLU weighs matrices as the mean normalised MLU does, and needs no optima.
    shares = demands / np.maximum(demands.mean(axis=1, keepdims=True), 1e-300)
    return _settle(descent, repeat(as_batch(shares)), iterations, relative=True)


def _settle(descent: Descent, batches: Iterable[Singles], iterations: int, relative: bool = False) -> Floats:
    """Take ever smaller steps on an ever sharper maximum, and return the mean of the last fifth."""
    total = np.zeros(len(descent.paths))
    for iteration, batch in zip(range(iterations), batches, strict=False):
        done = iteration / iterations
        descent.step(batch, 0.3 * 0.01**done, 5 + int(7 * done), relative)
        if 5 * (iteration + 1) > 4 * iterations:
            total += descent.ratios
    return descent.paths.normalize(total)


def _reshuffled(batches: list[Singles]) -> Iterator[Singles]:
    order = np.random.default_rng(0)
    while True:
        order.shuffle(batches)
        yield from batches
