"""The built-in scenario families.

No family's draws depend on its level, so the levels differ in severity alone and their curves are smooth.
"""

import math
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from tebench.core.arrays import Floats, Integers
from tebench.core.network import Network
from tebench.core.series import to_demands, to_matrices
from tebench.errors import InputError
from tebench.scenarios.protocol import Baseline, Scenario


class Family(Scenario):
    group: ClassVar[str | None] = "structural"
    levels: ClassVar[tuple[float, ...]] = ()
    level_meaning: ClassVar[str] = ""
    highest: ClassVar[float] = 1e6
    whole_levels: ClassVar[bool] = False

    def __init__(self, level: float = 0) -> None:
        if level and not self.levels:
            raise InputError("it takes no level")
        if not 0 <= level <= self.highest or (self.whole_levels and level != int(level)):
            kind = "a whole number" if self.whole_levels else "a number"
            raise InputError(f"the level ({self.level_meaning}) must be {kind} from 0 to {self.highest:,.0f}")
        self.level = level


class Clean(Family):
    """The traffic as it was, with its natural drift."""

    group = "natural"


class KnownDemand(Family):
    """The method is shown the matrix that it is scored on."""

    group, lag = None, 0


class Stale(Family):
    """The newest measurement is several steps old."""

    group, levels, level_meaning, whole_levels = (
        "natural",
        (3, 12, 48),
        "age of the measurement, in steps",
        True,
    )

    def __init__(self, level: float) -> None:
        super().__init__(level)
        self.lag = int(level)


class UniformNoise(Family):
    """Every demand is multiplied by its own draw from U(1 − level, 1 + level)."""

    group, levels, level_meaning = "noise", (0.2, 0.4, 0.6, 0.8, 1, 1.2), "half-width of the factor"

    def shift(self, demands: Floats, baseline: Baseline, rng: Generator) -> Floats:
        return _scaled(demands, self.level, rng.uniform(-1, 1, demands.shape))


class GaussianNoise(Family):
    """Every demand is multiplied by its own draw from Normal(1, level²)."""

    group, levels, level_meaning = "noise", UniformNoise.levels, "deviation of the factor"

    def shift(self, demands: Floats, baseline: Baseline, rng: Generator) -> Floats:
        return _scaled(demands, self.level, rng.standard_normal(demands.shape))


def _scaled(demands: Floats, level: float, draws: Floats) -> Floats:
    """demands × max(1 + level × draws, 0), in the memory of the draws."""
    draws *= level
    draws += 1
    return np.multiply(np.maximum(draws, 0.0, out=draws), demands, out=draws)


class AdditiveNoise(Family):
    """Normal noise is added, in proportion to each pair's deviation in training."""

    group, levels, level_meaning = "noise", (0.2, 0.5, 1, 2), "multiple of the deviation"

    def deviations(self, baseline: Baseline) -> Floats:
        return self.level * baseline.deviations

    def shift(self, demands: Floats, baseline: Baseline, rng: Generator) -> Floats:
        return np.maximum(demands + self.deviations(baseline) * rng.standard_normal(demands.shape), 0.0)


class ReversedVariance(AdditiveNoise):
    """Additive noise in which the steadiest pairs get the largest deviations."""

    def deviations(self, baseline: Baseline) -> Floats:
        order = np.argsort(baseline.deviations, kind="stable")
        return self.level * baseline.deviations[order[::-1]][np.argsort(order)]


class Fluctuation(AdditiveNoise):
    """Normal noise is added, with a multiple of the variance of each pair's step-to-step changes."""

    levels, level_meaning = (2, 5, 10, 20), "multiple of the variance"

    def deviations(self, baseline: Baseline) -> Floats:
        return math.sqrt(self.level) * baseline.step_deviations


class Redistribution(Family):
    """The largest tenth of the pairs is rescaled to carry a set share of an unchanged total."""

    levels, level_meaning, highest = (0.8, 0.6, 0.4, 0.2), "share of the largest tenth of pairs", 1

    def shift(self, demands: Floats, baseline: Baseline, rng: Generator) -> Floats:
        totals = demands.sum(axis=1, keepdims=True)
        # Ranked by share of the total, so that one spike does not choose the pairs.
        shares = np.divide(demands, totals, out=np.zeros_like(demands), where=totals > 0).sum(axis=0)
        large = np.zeros(len(shares), dtype=bool)
        large[np.argsort(-shares, kind="stable")[: math.ceil(len(shares) / 10)]] = True
        top, rest = (demands[:, group].sum(axis=1, keepdims=True) for group in (large, ~large))
        wanted, held = totals * np.where(large, self.level, 1 - self.level), np.where(large, top, rest)
        return demands * np.divide(wanted, held, out=np.ones_like(demands), where=(top > 0) & (rest > 0))


class Sparsity(Family):
    """A random share of the pairs falls silent."""

    levels, level_meaning, highest = (0.1, 0.3, 0.5), "share of silent pairs", 1

    def shift(self, demands: Floats, baseline: Baseline, rng: Generator) -> Floats:
        pairs = demands.shape[1]
        return demands * (rng.permutation(pairs) >= round(self.level * pairs))


class Burst(Family):
    """Flash crowds of 1 to 5 steps hit 5% of the pairs, or all traffic to one node."""

    levels, level_meaning = (2, 5, 10), "factor of a burst"

    def shift(self, demands: Floats, baseline: Baseline, rng: Generator) -> Floats:
        steps, pairs = demands.shape
        size = math.isqrt(pairs) + 1
        destinations = np.nonzero(~np.eye(size, dtype=bool))[1]
        hit = np.zeros(demands.shape, dtype=bool)
        for start in [0, *np.flatnonzero(rng.random(steps) < 0.1)]:
            if rng.random() < 0.5:
                crowd = rng.choice(pairs, math.ceil(pairs / 20), replace=False)
            else:
                crowd = np.flatnonzero(destinations == rng.integers(size))
            hit[start : start + rng.integers(1, 6), crowd] = True
        return np.where(hit, self.level * demands, demands)


class Drift(Family):
    """Each pair's demand is multiplied by a random walk in log space."""

    levels, level_meaning, highest = (0.02, 0.05, 0.1), "deviation of the walk a step", 1

    def shift(self, demands: Floats, baseline: Baseline, rng: Generator) -> Floats:
        return demands * np.exp(self.level * rng.standard_normal(demands.shape).cumsum(axis=0))


class RegimeSwitch(Family):
    """Every node takes over another's traffic at once."""

    def shift(self, demands: Floats, baseline: Baseline, rng: Generator) -> Floats:
        matrices = to_matrices(demands)
        cycle = rng.permutation(matrices.shape[1])
        roles = np.roll(cycle, 1)[np.argsort(cycle)]
        return to_demands(matrices[:, roles[:, None], roles])


class LinkFailure(Family):
    """Random links fail in both directions."""

    group, levels, level_meaning, whole_levels = "failure", (1, 2, 3), "failed links", True

    def failed_links(self, network: Network, rng: Generator) -> Integers:
        ends = np.sort([network.sources, network.targets], axis=0).astype(np.int64)
        cables = ends[0] * network.node_count + ends[1]
        live = np.unique(cables[network.capacities > 0])
        if self.level >= len(live):
            raise InputError(f"cannot fail {self.level:g} links of a network that has {len(live)}")
        return np.flatnonzero(np.isin(cables, rng.permutation(live)[: int(self.level)]))


FAMILIES: dict[str, type[Family]] = {
    "clean": Clean,
    "known-demand": KnownDemand,
    "stale": Stale,
    "uniform-noise": UniformNoise,
    "gaussian-noise": GaussianNoise,
    "additive-noise": AdditiveNoise,
    "reversed-variance": ReversedVariance,
    "fluctuation": Fluctuation,
    "redistribution": Redistribution,
    "sparsity": Sparsity,
    "burst": Burst,
    "drift": Drift,
    "regime-switch": RegimeSwitch,
    "link-failure": LinkFailure,
}
