"""Paired block-bootstrap intervals.

Neighbouring steps are correlated, and a shifted block shares one random draw, such as its failed link.
So the unit that is resampled is a whole fifth of a task's steps: exactly one block of a shifted scenario,
and the stretch of the clean run around it.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from tebench.core.arrays import Floats

SECTIONS = 5
_DRAWS = 4000
_CONFIDENCE = 0.95


def section_means(values: Floats, weights: Floats | None = None) -> Floats:
    """The mean of each fifth of the last axis, adjusted so that they average to the overall mean exactly.

    Each row of `weights` multiplies the values in turn, which adds an axis before the last.
    """
    count = values.shape[-1]
    edges = np.arange(SECTIONS + 1) * count // SECTIONS
    factors = np.ones(count) if weights is None else weights.T
    sums = np.stack([values[..., start:end] @ factors[start:end] for start, end in pairwise(edges)], axis=-1)
    mean = sums.sum(axis=-1, keepdims=True) / count
    return mean + (sums - mean * np.diff(edges)) * SECTIONS / count


@dataclass(frozen=True, eq=False)
class Intervals:
    """95% intervals: each method's mean ± `margin`, and each difference of two ± `difference_margin`."""

    mean: Floats
    margin: Floats
    difference_margin: Floats

    @property
    def beats(self) -> np.ndarray:
        """[i, j] is true if the interval of i's score minus j's lies above zero."""
        return self.mean[:, None] - self.mean > self.difference_margin + 1e-12


def bootstrap(sections: Floats, seed_scores: list[Floats] | None = None) -> Intervals:
    """`sections` is (methods, datasets, fifths); a method's score is the sum of its datasets' means.

    Every method gets the same draws, and each dataset its own. `seed_scores` holds each method's score
    under each of its training seeds, whose spread widens its interval.
    """
    methods, datasets, count = sections.shape
    centred = sections - sections.mean(axis=2, keepdims=True)
    own, paired, freedom = [], [], []
    for dataset in range(datasets):
        covariance = centred[:, dataset] @ _resampling(dataset, count) @ centred[:, dataset].T
        variance = covariance.diagonal()
        own.append(variance)
        paired.append(np.maximum(variance[:, None] + variance - 2 * covariance, 0.0))
        freedom.append(np.full(methods, count - 1))
    seed_scores = seed_scores or [np.zeros(1)] * methods
    by_seed = np.array(
        [scores.var(ddof=1) / len(scores) if len(scores) > 1 else 0.0 for scores in seed_scores]
    )
    seed_freedom = np.array([max(len(scores) - 1, 1) for scores in seed_scores])
    return Intervals(
        sections.mean(axis=2).sum(axis=1),
        _margin([*own, by_seed], [*freedom, seed_freedom]),
        _margin([*paired, by_seed, by_seed[:, None]], [*freedom, seed_freedom, seed_freedom[:, None]]),
    )


@cache
def _resampling(dataset: int, count: int) -> Floats:
    """Second moments of each block's weight in a resample. Covariances of resampled means follow."""
    picks = np.random.default_rng(dataset).multinomial(count, np.full(count, 1 / count), _DRAWS) / count
    # Resampling few blocks understates the variance by (count − 1) / count.
    return picks.T @ picks / _DRAWS * count / (count - 1)


def _margin(variances: list[Floats], freedoms: list[np.ndarray]) -> Floats:
    """Student's t with Satterthwaite's degrees of freedom: with five blocks, percentiles cover only 85%."""
    from scipy.special import stdtrit

    total = np.asarray(sum(variances))
    spread = sum(variance**2 / freedom for variance, freedom in zip(variances, freedoms, strict=True))
    freedom = np.divide(total**2, spread, out=np.ones_like(total), where=np.asarray(spread) > 0)
    return stdtrit(freedom, (1 + _CONFIDENCE) / 2) * np.sqrt(total)
