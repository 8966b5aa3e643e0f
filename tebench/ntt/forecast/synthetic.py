"""The series that the model is pre-trained on. Nothing in them was measured."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from tebench.core.arrays import Floats, Singles
from tebench.ntt.forecast.inputs import LONGEST_CYCLE

STEPS, PAIRS = 448, 32


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def random_traffic(rng: Generator) -> Singles:
    """(steps, pairs) demands. The pairs share their kind of behaviour, and differ in its strength."""
    sizes = rng.uniform(0.1, 2) * rng.standard_normal(PAIRS)
    # Small pairs are often the more erratic.
    unrest = np.exp(rng.uniform(0.1, 0.6) * rng.standard_normal(PAIRS) - rng.uniform(0, 0.25) * sizes)
    logs = log_uniform(rng, 0.01, 0.4) * _wander(rng, log_uniform(rng, 1, 20))
    logs += log_uniform(rng, 0.02, 1) * _wander(rng, log_uniform(rng, 20, 1000))
    logs = sizes + logs * np.minimum(unrest, 3)
    if rng.random() < 0.4:
        logs += log_uniform(rng, 0.05, 0.7) * _wave(rng, log_uniform(rng, 16, 600))
    if rng.random() < 0.25:
        logs += log_uniform(rng, 0.1, 1.5) * _pattern(rng, int(log_uniform(rng, 3, LONGEST_CYCLE + 1)))
    for _ in range(rng.integers(3)):
        heights = rng.uniform(0.2, 1.2) * (rng.exponential(size=logs.shape) - rng.uniform(0, 0.6))
        logs += _spells(rng, log_uniform(rng, 0.002, 0.15), log_uniform(rng, 1, 40), np.minimum(heights, 4))
    traffic = np.exp(logs)
    if rng.random() < 0.15:
        traffic *= 1 - _spells(rng, log_uniform(rng, 0.01, 0.4), log_uniform(rng, 1, 100), np.ones_like(logs))

    shocks = rng.standard_normal(logs.shape) * np.exp(rng.uniform(0, 0.5) * _wander(rng, 15))
    noise = log_uniform(rng, 0.02, 0.7) * unrest * shocks
    for start in np.sort(rng.integers(STEPS, size=rng.integers(4))):
        _change_regime(rng, traffic[start:], noise[start:], unrest)
    # From nearly log-normal noise, at a power of 0, to normal noise that is cut off at zero, at 1.
    power = rng.uniform(0.1, 1.1)
    traffic *= np.minimum(np.maximum(1 + power * noise, 0) ** (1 / power), 30)
    return traffic.astype(np.float32)


def _change_regime(rng: Generator, traffic: Floats, noise: Floats, unrest: Floats) -> None:
    if rng.random() < 0.55:
        factors = np.exp(log_uniform(rng, 0.3, 2) * rng.standard_normal(PAIRS))
        factors *= rng.random(PAIRS) > (rng.random() < 0.25) * rng.uniform(0, 0.6)
        traffic *= np.where(rng.random(PAIRS) < rng.uniform(0.2, 1.5), factors, 1)
    if rng.random() < 0.55:
        strength = log_uniform(rng, 0.08, 1.5) * unrest ** rng.uniform(0, 2)
        noise[:] = strength * rng.standard_normal(noise.shape)


def _wander(rng: Generator, memory: float) -> Floats:
    """An autoregression of deviation 1 that forgets in about `memory` steps."""
    kept, shocks = np.exp(-1 / memory), rng.standard_normal((PAIRS, STEPS))
    shocks[:, 1:] *= np.sqrt(1 - kept**2)
    return lfilter([1], [1, -kept], shocks).T


def _wave(rng: Generator, period: float) -> Floats:
    phases = rng.uniform(0, 7) + rng.uniform(0, 2) * rng.standard_normal(PAIRS)
    return rng.uniform(0.3, 1.5, PAIRS) * np.sin(2 * np.pi * np.arange(STEPS)[:, None] / period + phases)


def _pattern(rng: Generator, period: int) -> Floats:
    """A cycle of any shape, which itself changes from one round to the next."""
    changes = rng.standard_normal((STEPS // period + 1, period, PAIRS))
    changes[1:] *= log_uniform(rng, 0.01, 0.3)
    return changes.cumsum(axis=0).reshape(-1, PAIRS)[:STEPS]


def _spells(rng: Generator, share: float, length: float, heights: Floats) -> Floats:
    """Zero, but for a `share` of the time, in spells of about `length` steps that each keep one height."""
    begins = rng.random(heights.shape) < 1 / length
    latest = np.maximum.accumulate(begins * np.arange(STEPS)[:, None])
    shares = share * rng.exponential(size=PAIRS)
    return np.take_along_axis(heights * (rng.random(heights.shape) < shares), latest, axis=0)
