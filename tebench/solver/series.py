"""Certified optima for a series of demands: the kernel first, and HiGHS where its certificate fails."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tebench.core.arrays import Floats
from tebench.core.candidates import shortest_paths
from tebench.core.dataset import check_served
from tebench.core.failures import Survivors
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.routing import Routing
from tebench.solver.balancer import Balancer
from tebench.solver.certificate import lower_bounds, relative_gaps, upper_bounds
from tebench.solver.columns import missing_paths
from tebench.solver.kernel import Kernel
from tebench.solver.order import similar_steps_together

EXACT = 1e-9
LARGE_NETWORK_GAP = 1e-4

# Steps are solved and certified in batches of about this many ratios, which stay in the processor's cache.
_BATCH_VALUES = 1 << 18


def is_large(network: Network) -> bool:
    """Past 200 nodes or 3,000 links, the kernel's pivots grow too many and too dear."""
    return network.node_count > 200 or network.link_count > 3000


def default_tolerance(network: Network) -> float:
    return LARGE_NETWORK_GAP if is_large(network) else EXACT


@dataclass(frozen=True, eq=False)
class Solution:
    """For each step, the MLU of the routing found and a lower bound on any routing's."""

    mlu: Floats
    lower_bound: Floats
    routing: Routing | None = None
    prices: Floats | None = None


class SeriesSolver:
    """Minimises the MLU over `paths`, or over any path, staying warm from one call to the next.

    Of the optimal routings it returns the one with the least sum of link utilisations (see
    `tie_breaking_costs`), and a pair with no demand takes its cheapest path. So on given paths the
    answer depends on the matrix alone, up to rounding. On a large network it is the balancer's.
    """

    def __init__(
        self,
        network: Network,
        paths: Paths | None = None,
        *,
        tolerance: float | None = None,
        use_kernel: bool = True,
    ) -> None:
        self.network, self.tolerance = network, tolerance or default_tolerance(network)
        self.fallbacks = 0
        self._any_path, self._use_kernel = paths is None, use_kernel
        # No path crosses a failed link, so any positive capacity will do for it.
        self._capacities = np.where(
            network.capacities > 0, network.capacities, network.capacities.max() or 1.0
        )
        self._use(shortest_paths(network) if paths is None else Survivors(paths, network).paths)

    def _use(self, paths: Paths) -> None:
        self.paths = paths
        self._engines: list[Callable[[Floats], tuple[Floats, Floats]]] = [self._solve_with_highs]
        if self._use_kernel and is_large(self.network):
            # The rest of the tolerance is room for rounding, or for the paths that the pool lacks.
            tolerance = self.tolerance * (0.5 if self._any_path else 0.99)
            self._engines = [Balancer(paths, self._capacities, tolerance).solve]
        elif self._use_kernel:
            self._kernel = Kernel(paths, self._capacities, tie_breaking_costs(paths, self._capacities))
            self._engines[:0] = [self._kernel.solve, self._solve_cold]

    def route(self, demands: Floats) -> Routing:
        """The optimal routing of (pairs,) or (steps, pairs) demands."""
        routing = self.solve(np.atleast_2d(demands)).routing
        assert routing is not None
        return routing if demands.ndim == 2 else Routing(routing.paths, routing.ratios[0])

    def solve(
        self, demands: Floats, *, routing: bool = True, advance: Callable[[int], object] = lambda steps: None
    ) -> Solution:
        """Solve (steps, pairs) demands, which must be finite and not negative."""
        demands = np.ascontiguousarray(np.atleast_2d(demands), dtype=np.float64)
        if demands.shape[1:] != self.paths.counts.shape:
            raise ValueError(f"demands of shape {demands.shape} do not fit {self.network}")
        check_served(self.paths, demands)
        upper, lower = np.empty((2, len(demands)))
        kept = len(demands) if routing else 0
        all_ratios, all_prices = np.zeros((kept, len(self.paths))), np.zeros((kept, self.network.link_count))
        queue = similar_steps_together(self.network, demands) if len(demands) > 1 else np.arange(len(demands))
        # A pool that is still growing would have whole batches solved again, so it starts with small ones.
        width = 4 if self._any_path else len(demands)
        while queue.size:
            width = min(width, max(_BATCH_VALUES // max(len(self.paths), 1), 1))
            steps, queue = queue[:width], queue[width:]
            batch = demands[steps]
            ratios, prices, upper[steps], lower[steps] = self._solve_on_pool(batch)
            if routing:
                all_ratios[steps], all_prices[steps] = ratios, prices
            redo = steps[:0]
            if self._any_path:
                gaps = relative_gaps(upper[steps], lower[steps])
                worst = gaps.argmax()
                if gaps[worst] > self.tolerance:
                    extra = missing_paths(self.network, self.paths, prices[worst], batch[worst])
                    if len(extra):
                        pool, positions = self.paths.join(extra)
                        self._use(pool)
                        all_ratios, earlier = np.zeros((kept, len(pool))), all_ratios
                        all_ratios[:, positions] = earlier
                        redo = steps[gaps > self.tolerance]
                    else:
                        redo = steps[(gaps > self.tolerance) & (steps != steps[worst])]
            queue, width = (
                (np.concatenate([redo, queue]), min(len(redo), 16)) if len(redo) else (queue, 4 * width)
            )
            advance(len(steps) - len(redo))
        if not routing:
            return Solution(upper, lower)
        return Solution(upper, lower, Routing(self.paths, all_ratios), all_prices)

    def _solve_on_pool(self, demands: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Ratios, prices and both bounds. Only a missing path can leave a gap after this."""
        first, *others = self._engines
        ratios, prices = first(demands)
        upper = upper_bounds(self.network, Routing(self.paths, ratios), demands)
        lower = lower_bounds(self.network, None if self._any_path else self.paths, prices, demands)
        for engine in others:
            steps = np.flatnonzero(~(relative_gaps(upper, lower) <= self.tolerance))
            if steps.size and self._any_path:
                on_pool = lower_bounds(self.network, self.paths, prices[steps], demands[steps])
                steps = steps[~(relative_gaps(upper[steps], on_pool) <= self.tolerance)]
            if not steps.size:
                break
            ratios[steps], prices[steps] = engine(demands[steps])
            upper[steps] = upper_bounds(self.network, Routing(self.paths, ratios[steps]), demands[steps])
            allowed = None if self._any_path else self.paths
            lower[steps] = lower_bounds(self.network, allowed, prices[steps], demands[steps])
        return ratios, prices, upper, lower

    def _solve_cold(self, demands: Floats) -> tuple[Floats, Floats]:
        self._kernel.forget()
        return self._kernel.solve(demands)

    def _solve_with_highs(self, demands: Floats) -> tuple[Floats, Floats]:
        from tebench.solver.highs import HighsEngine

        self.fallbacks += len(demands)
        return HighsEngine(self.paths, self._capacities).solve(demands)


def tie_breaking_costs(paths: Paths, capacities: Floats) -> Floats:
    """The utilisation that a unit of flow adds along each path, scaled down until it only breaks ties.

    Each is raised by under 1%, by a hash of its links, so that no two routings cost the same.
    """
    scale = min(1e-6, 1e-3 * capacities.min() / capacities.max())
    return (
        scale * paths.along(np.add, capacities.max() / capacities) * (1 + 0.01 * (paths.signatures / 2.0**64))
    )
