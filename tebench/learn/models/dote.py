"""DOTE and FIGRET: a fully connected network from the recent matrices to the next routing."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.series import pair_deviations
from tebench.learn import Layout, LearnedMethod, Online, Policy, Schedule, Windows
from tebench.learn.models.full_load import full_load
from tebench.learn.policy import RootsPolicy
from tebench.options import choice, number

_HIDDEN = (128,) * 4


class DOTE(LearnedMethod):
    """`objective` is the paper's MAXUTIL ("mlu"), MAXFLOW ("total-flow") or MAXCONC ("concurrent-flow")."""

    schedule = Schedule(batch_size=64, learning_rate=5e-4, epoch_samples=8192, least_batches=16)
    alpha = 0.0

    def __init__(self, *, objective: str = "mlu", **options: Any) -> None:
        super().__init__(**options)
        self.objective = choice("objective", objective, ("mlu", "total-flow", "concurrent-flow"))

    def memory_needed(self, network: Network, paths: Paths, steps: int) -> int:
        inputs, outputs = self.history * network.pair_count, int(paths.counts.max()) * network.pair_count
        # Each weight has a gradient, Adam's two moments and its best value so far.
        weights = 20 * _HIDDEN[0] * (inputs + outputs)
        batch = self.schedule.largest_batch(steps) * (16 * inputs + 32 * outputs)
        return super().memory_needed(network, paths, steps) + weights + batch

    def build(self, layout: Layout) -> Policy:
        return (_Ratios if self.objective == "mlu" else _RateCaps)(layout, self)


class FIGRET(DOTE):
    """DOTE with a penalty, of weight `alpha`, for putting a volatile pair on few paths."""

    def __init__(self, *, alpha: float = 0.03, **options: Any) -> None:
        super().__init__(objective="mlu", **options)
        self.alpha = number("alpha", alpha)


class OnlineDOTE(Online):
    """DOTE that keeps training. Keywords beyond those of `Online` go to DOTE."""

    def __init__(self, *, every: int = 4, rate: float = 5e-4, samples: int = 32, **options: Any) -> None:
        own = {name: options.pop(name) for name in ("updates", "replay") if name in options}
        super().__init__(DOTE(**options), every=every, rate=rate, samples=samples, **own)


class _Ratios(RootsPolicy):
    deviations: Tensor
    recency: Tensor
    slope = 0.0
    # Sigmoids that start at one half soon saturate, and the model then ignores its input.
    output_bias = -2.0

    def __init__(self, layout: Layout, method: DOTE) -> None:
        super().__init__(layout)
        self.objective, self.alpha = method.objective, method.alpha
        sizes = (method.history * layout.pairs, *_HIDDEN)
        layers = [part for ends in pairwise(sizes) for part in (nn.Linear(*ends), nn.LeakyReLU(self.slope))]
        last = nn.Linear(sizes[-1], layout.size)
        last.bias.data += self.output_bias
        self.layers = nn.Sequential(*layers, last)
        # Newer matrices start with more say. The first layer is free to undo that.
        self.register_buffer("recency", 1.5 / torch.arange(method.history, 0, -1)[:, None], persistent=False)
        self.register_buffer("deviations", torch.zeros(layout.pairs))

    def prepare(self, sources: Sequence[Windows]) -> None:
        super().prepare(sources)
        windows, end = sources[0], sources[0].training.train_end
        self.deviations.copy_(torch.tensor(pair_deviations(windows.training.demands[:end] / windows.unit)))
        self.full_load = full_load(windows) if self.objective == "total-flow" else 1.0

    def activate(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def weights(self, history: Tensor, usable: Tensor) -> Tensor:
        outputs = self.layers((self.inputs(history) * self.recency).flatten(1))
        return (self.activate(outputs).unflatten(1, usable.shape) + 1e-16) * usable

    def forward(self, history: Tensor, layout: Layout, lag: int) -> Tensor:
        weights = self.weights(history, layout.present)
        return weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-16)

    def loss(self, history: Tensor, demands: Tensor, layout: Layout) -> Tensor:
        ratios = layout.repair(self(history, layout, 1))
        loss = layout.log_mlu(ratios, demands)
        if not self.alpha:
            return loss
        sensitivity = (self.deviations * ratios.amax(dim=1)).mean(dim=-1)
        return loss + self.alpha * (sensitivity + 1e-20).log().mean()


class _RateCaps(_Ratios):
    """Outputs are rate caps, scaled to fill the busiest link. Ratios follow the caps."""

    slope, output_bias = 0.01, 0.0

    def activate(self, outputs: Tensor) -> Tensor:
        return nn.functional.elu(outputs, 0.1) + 0.1

    def loss(self, history: Tensor, demands: Tensor, layout: Layout) -> Tensor:
        weights = self.weights(history, layout.alive)
        busiest = (layout.link_sums(weights) / layout.capacities).amax(dim=-1, keepdim=True)
        caps = weights.sum(dim=1) / busiest
        if self.objective == "total-flow":
            return -torch.minimum(caps, demands * self.full_load).sum(dim=-1).log().mean()
        served = torch.where(demands > 0, caps / demands.clamp(min=1e-20), np.inf)
        return -served.amin(dim=-1).log().mean()
