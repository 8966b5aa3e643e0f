"""The training loop of every learned method."""

import math
from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tebench.core.arrays import Integers
from tebench.core.network import Network
from tebench.errors import InputError, MethodError
from tebench.learn.layout import Layout
from tebench.learn.policy import Policy
from tebench.learn.windows import Windows
from tebench.options import number, whole
from tebench.progress import progress


@dataclass(frozen=True)
class Schedule:
    """How a learned method trains, with Adam and a learning rate that falls along a cosine.

    From each network, an epoch draws at most `epoch_samples` training steps, and is judged on
    `validation_samples`. It repeats the steps of a short series until they fill `least_batches`. Training
    stops after `patience` epochs without a better validation MLU, and keeps the best weights.
    `gradient_limit` is the gradient's largest norm, or 0 for none. The matrix to route comes `training_lag`
    steps after the history.
    """

    epochs: int = 30
    batch_size: int = 32
    learning_rate: float = 1e-3
    patience: int = 10
    epoch_samples: int = 4096
    validation_samples: int = 1024
    gradient_limit: float = 0.0
    training_lag: int = 1
    least_batches: int = 0

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "patience", "epoch_samples", "validation_samples"):
            whole(name, getattr(self, name))
        for name in ("learning_rate", "gradient_limit"):
            number(name, getattr(self, name))
        for name in ("training_lag", "least_batches"):
            whole(name, getattr(self, name), 0)

    def samples_from(self, windows: Sized) -> int:
        """How many samples an epoch draws from this network."""
        return min(self.epoch_samples, max(len(windows), self.least_batches * self.batch_size))

    def largest_batch(self, steps: int) -> int:
        """How many samples are trained on at once, out of a series of so many steps."""
        return min(self.batch_size, self.samples_from(range(steps)))


class _Batch(NamedTuple):
    windows: Windows
    steps: Integers
    layout: Layout

    def tensors(self) -> tuple[Tensor, Tensor, Layout]:
        history, demands = self.windows.at(self.steps)
        if self.layout.has_failures:
            # No split can help a pair that has lost every candidate.
            demands = demands * self.layout.alive.amax(dim=0)
        return history, demands, self.layout


class Sampler:
    """One network's samples. Those of a batch share the state of the links, and so one layout."""

    def __init__(self, windows: Windows, layout: Layout) -> None:
        if not len(windows):
            raise InputError("training needs two matrices in a row, with no gap in time between them")
        self.windows, self._layout = windows, layout
        self._states = np.arange(len(windows.demands))
        numbers: dict[Network, int] = {}
        for network, part in windows.training.timeline.runs(self._states.copy()):
            self._states[part] = numbers.setdefault(network, len(numbers))
        self._networks = list(numbers)

    def batches(self, steps: Integers, size: int) -> Iterator[_Batch]:
        states = self._states[steps]
        for state in np.unique(states):
            chosen, layout = steps[states == state], self._layout.on(self._networks[state])
            for start in range(0, len(chosen), size):
                yield _Batch(self.windows, chosen[start : start + size], layout)


def train(policy: Policy, sources: Sequence[Sampler], schedule: Schedule, seed: int) -> list[float]:
    """Train in place, and return each epoch's mean log MLU on the validation spans."""
    optimizer = adam(policy, schedule.learning_rate)
    shuffler = np.random.default_rng(seed)
    scores: list[float] = []
    best: dict[str, Tensor] = {}
    for epoch in progress(range(schedule.epochs), "training", unit="epoch"):
        policy.train()
        batches = _shuffled_batches(sources, schedule, shuffler)
        for update, batch in enumerate(batches, epoch * len(batches)):
            angle = math.pi * update / (schedule.epochs * len(batches))
            optimizer.param_groups[0]["lr"] = schedule.learning_rate * ((1 + math.cos(angle)) / 2)
            descend(optimizer, policy.loss(*batch.tensors()), schedule.gradient_limit)
        policy.eval()
        scores.append(sum(_validation_score(policy, source, schedule) for source in sources) / len(sources))
        if not math.isfinite(scores[-1]):
            raise MethodError(f"training diverged in epoch {epoch + 1}; lower learning_rate")
        waited = epoch - int(np.argmin(scores))
        if not waited:
            best = {name: values.clone() for name, values in policy.state_dict().items()}
        elif waited >= schedule.patience:
            break
    optimizer.zero_grad()
    policy.load_state_dict(best)
    return scores


def adam(policy: Policy, learning_rate: float) -> torch.optim.Adam:
    weights = [weight for weight in policy.parameters() if weight.requires_grad]
    return torch.optim.Adam(weights, learning_rate, fused=True)


def descend(optimizer: torch.optim.Optimizer, loss: Tensor, gradient_limit: float) -> None:
    optimizer.zero_grad()
    loss.backward()
    if gradient_limit:
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], gradient_limit, foreach=True)
    optimizer.step()


def _shuffled_batches(
    sources: Sequence[Sampler], schedule: Schedule, shuffler: np.random.Generator
) -> list[_Batch]:
    batches: list[_Batch] = []
    for source in sources:
        count = schedule.samples_from(source.windows)
        passes = range(math.ceil(count / len(source.windows)))
        steps = np.concatenate([shuffler.permutation(source.windows.steps) for _ in passes])[:count]
        batches += source.batches(steps, schedule.batch_size)
    if len({batch.layout for batch in batches}) > 1:
        shuffler.shuffle(batches)  # type: ignore[arg-type]
    return batches


@torch.no_grad()
def _validation_score(policy: Policy, source: Sampler, schedule: Schedule) -> float:
    training = source.windows.training
    steps = training.validation_steps if len(training.validation_steps) else training.train_steps
    steps = steps[:: math.ceil(len(steps) / schedule.validation_samples)]
    total = 0.0
    for batch in source.batches(steps, 4 * schedule.batch_size):
        total += len(batch.steps) * policy.validation_loss(*batch.tensors())
    return total / len(steps)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """For training: torch's random numbers follow from the seed, and the caller's are left as they were."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []), without_subnormals():
        torch.manual_seed(seed)
        yield


@contextmanager
def without_subnormals() -> Iterator[None]:
    """The gradients of unused paths decay into subnormal numbers, on which a CPU is many times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
