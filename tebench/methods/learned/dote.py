"""DOTE and FIGRET: a fully connected network from the recent matrices to the next routing."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tebench.core.series import pair_deviations
from tebench.methods.learned.layout import Layout, Policy
from tebench.methods.learned.method import LearnedMethod, full_load
from tebench.methods.options import choice, number, whole
from tebench.methods.protocol import Training

_HIDDEN = (128,) * 4


class DOTE(LearnedMethod):
    """`objective` is the paper's MAXUTIL ("mlu"), MAXFLOW ("total-flow") or MAXCONC ("concurrent-flow").

    `inputs` are "relative" to their window's mean demand, or "absolute".
    """

    design = ("history", "objective", "inputs")
    alpha = 0.0

    def __init__(
        self, *, history: int = 12, objective: str = "mlu", inputs: str = "relative", **options: Any
    ) -> None:
        super().__init__(**options)
        self.history = whole("history", history)
        self.objective = choice("objective", objective, ("mlu", "total-flow", "concurrent-flow"))
        self.inputs = choice("inputs", inputs, ("relative", "absolute"))

    def build(self, layout: Layout, training: Training, unit: float) -> Policy:
        demands = training.demands[: training.train_end] / unit
        policy = (_Ratios if self.objective == "mlu" else _RateCaps)(layout, self)
        policy.center.copy_(policy.compress(layout.tensor(demands)[:, None]).mean(dim=(0, 1)))
        policy.deviations.copy_(layout.tensor(pair_deviations(demands)))
        if self.objective == "total-flow":
            policy.full_load = full_load(training, unit)
        return policy


class FIGRET(DOTE):
    """DOTE with a penalty, of weight `alpha`, for putting a volatile pair on few paths."""

    def __init__(self, *, alpha: float = 0.03, **options: Any) -> None:
        super().__init__(objective="mlu", **options)
        self.alpha = number("alpha", alpha)


class _Ratios(Policy):
    center: Tensor
    deviations: Tensor
    slope = 0.0
    full_load = 1.0

    def __init__(self, layout: Layout, method: DOTE) -> None:
        super().__init__(layout)
        self.objective, self.inputs, self.alpha = method.objective, method.inputs, method.alpha
        sizes = (method.history * layout.pairs, *_HIDDEN)
        layers = [part for ends in pairwise(sizes) for part in (nn.Linear(*ends), nn.LeakyReLU(self.slope))]
        self.layers = nn.Sequential(*layers, nn.Linear(sizes[-1], layout.width * layout.pairs))
        self.register_buffer("center", torch.zeros(layout.pairs))
        self.register_buffer("deviations", torch.zeros(layout.pairs))

    def compress(self, history: Tensor) -> Tensor:
        """Linear for small demands and logarithmic for large ones, so that a spike stays in range."""
        if self.inputs == "relative":
            history = history / history.mean(dim=(1, 2), keepdim=True).clamp(min=1e-20)
        return (history + 1).log()

    def activate(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def weights(self, history: Tensor) -> Tensor:
        outputs = self.layers((self.compress(history) - self.center).flatten(1))
        return (self.activate(outputs).unflatten(1, self.layout.present.shape) + 1e-16) * self.layout.present

    def forward(self, history: Tensor, capacities: Tensor, lag: int) -> Tensor:
        weights = self.weights(history)
        return weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-16)

    def loss(self, history: Tensor, demands: Tensor, capacities: Tensor) -> Tensor:
        ratios = self(history, capacities, 1)
        loss = self.log_mlu(ratios, demands, capacities)
        if not self.alpha:
            return loss
        sensitivity = (self.deviations * ratios.amax(dim=1)).mean(dim=-1)
        return loss + self.alpha * (sensitivity + 1e-20).log().mean()


class _RateCaps(_Ratios):
    """Outputs are rate caps, scaled to fill the busiest link. Ratios follow the caps."""

    slope = 0.01

    def activate(self, outputs: Tensor) -> Tensor:
        return nn.functional.elu(outputs, 0.1) + 0.1

    def loss(self, history: Tensor, demands: Tensor, capacities: Tensor) -> Tensor:
        weights = self.weights(history)
        busiest = (self.layout.link_sums(weights) / capacities).amax(dim=-1, keepdim=True)
        caps = weights.sum(dim=1) / busiest
        if self.objective == "total-flow":
            return -torch.minimum(caps, demands * self.full_load).sum(dim=-1).log().mean()
        served = torch.where(demands > 0, caps / demands.clamp(min=1e-20), np.inf)
        return -served.amin(dim=-1).log().mean()
