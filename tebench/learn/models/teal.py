"""Teal: a graph network over links and paths, trained by COMA* and fine-tuned by ADMM."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.learn import Layout, Policy, Schedule, Windows
from tebench.learn.models.admm import fine_tune
from tebench.learn.models.full_load import full_load
from tebench.learn.models.smoothed import SmoothedMethod, SmoothedPolicy
from tebench.options import choice, number, whole

_LAYERS = 6
_LOGIT_LIMIT = 10.0
_DRIFT_PENALTY = 0.1
_ALTERNATIVES = 5
# Links have a mean capacity of 1. The network sees demands of this mean, and ADMM works in units this small.
_DEMAND_SCALE = 0.1
_ADMM_SCALE = 30.0


class Teal(SmoothedMethod):
    """`objective` is COMA*'s reward, "mlu" or "total-flow".

    ADMM takes `admm_steps`, on demands scaled until the busiest link is at `admm_load`.
    """

    routing_options = ("admm_steps", "admm_load")
    schedule = Schedule(
        epochs=30,
        batch_size=20,
        learning_rate=1e-2,
        patience=30,
        epoch_samples=1000,
        least_batches=25,
        validation_samples=200,
        gradient_limit=1.0,
    )
    paths_at_once = 50_000

    def __init__(
        self, *, objective: str = "mlu", admm_steps: int = 5, admm_load: float = 1.25, **options: Any
    ) -> None:
        super().__init__(**options)
        self.objective = choice("objective", objective, ("mlu", "total-flow"))
        self.admm_steps = whole("admm_steps", admm_steps, 0)
        self.admm_load = number("admm_load", admm_load, 1)

    def memory_needed(self, network: Network, paths: Paths, steps: int) -> int:
        training = self.schedule.largest_batch(steps) * (600 * len(paths) + 32 * len(paths.links))
        return super().memory_needed(network, paths, steps) + training

    def build(self, layout: Layout) -> Policy:
        return _FlowGNN(layout.width, self)


def _degree_scales(layout: Layout) -> tuple[Tensor, ...]:
    """For paths and for links. In float32 whatever the layout, so that routing sees what training saw."""
    degrees = layout.path_sums(torch.ones_like(layout.capacities)), layout.link_sums(layout.present)
    return tuple(degree.float().clamp(min=1).rsqrt().to(degree) for degree in degrees)


class _FlowGNN(SmoothedPolicy):
    def __init__(self, width: int, method: Teal) -> None:
        super().__init__(method.forecaster)
        self.total_flow = method.objective == "total-flow"
        self.admm_steps, self.admm_load = method.admm_steps, method.admm_load
        self.make_layers(width)

    def make_layers(self, width: int) -> None:
        self.width, sizes = width, range(1, _LAYERS + 1)
        self.messages = nn.ModuleList(_Linear(size, size) for size in sizes)
        self.mixers = nn.ModuleList(_Linear(size * width, size * width) for size in sizes)
        self.head = _Linear((_LAYERS + 1) * width, width)

    def load_state_dict(self, state_dict: Mapping[str, Any], *arguments: Any, **options: Any) -> Any:
        """Weights from another network bring their own number of paths a pair."""
        if len(state_dict["head.bias"]) != self.width:
            self.make_layers(len(state_dict["head.bias"]))
        return super().load_state_dict(state_dict, *arguments, **options)

    def prepare(self, sources: Sequence[Windows]) -> None:
        super().prepare(sources)
        self.full_loads = {
            windows.training.paths: full_load(windows) if self.total_flow else 1.0 for windows in sources
        }

    def logits(self, demands: Tensor, layout: Layout) -> Tensor:
        path_scales, link_scales = layout.derived(_degree_scales)
        paths = first_paths = _DEMAND_SCALE * demands[:, None, None] * layout.present
        links = first_links = layout.capacities.expand(len(demands), 1, -1)
        for message, mixer in zip(self.messages, self.mixers, strict=True):
            from_paths = message(paths.flatten(2)).view_as(paths) * path_scales
            paths = layout.path_sums(message(links) * link_scales) * path_scales
            paths = torch.cat([mixer(paths.flatten(1, 2)).view_as(paths), first_paths], dim=1)
            links = torch.cat([layout.link_sums(from_paths) * link_scales, first_links], dim=1)
        return self.head(paths.flatten(1, 2))

    def shares(self, logits: Tensor, layout: Layout) -> Tensor:
        """Under the total-flow reward they sum to less than 1. Under MLU that would pay, so they do not."""
        weights = logits.clamp(-_LOGIT_LIMIT, _LOGIT_LIMIT).exp() * layout.present
        return weights / (weights.sum(dim=-2, keepdim=True) + (1.0 if self.total_flow else 1e-12))

    def forward(self, history: Tensor, layout: Layout, lag: int) -> Tensor:
        demands = self.forecast(history, lag)
        ratios = _renormalized(self.shares(self.logits(demands, layout), layout))
        if not self.admm_steps:
            return ratios
        # A failed link would be the busiest by far, and leave every other looking empty.
        live = layout.capacities > layout.failed_capacity
        busiest = (layout.utilization(ratios, demands) * live).amax(dim=1, keepdim=True)
        demands = demands * _ADMM_SCALE * self.admm_load / busiest.clamp(min=1e-20)
        capacities = layout.capacities * _ADMM_SCALE
        flows = fine_tune(layout, ratios * demands[:, None], demands, capacities, self.admm_steps)
        # A pair that ADMM leaves with no flow keeps the policy's split.
        return _renormalized(flows + ratios * (1e-2 * demands[:, None] + 1e-3))

    def loss(self, history: Tensor, demands: Tensor, layout: Layout) -> Tensor:
        """COMA*: each pair's action is weighed against random ones, with the other pairs held fixed."""
        means = self.logits(self.forecast(history, 1), layout)
        with torch.no_grad():
            actions = means + torch.randn_like(means)
            others = means.new_empty((_ALTERNATIVES, *means.shape)).uniform_(-_LOGIT_LIMIT, _LOGIT_LIMIT)
            demands = demands / demands.mean(dim=1, keepdim=True) * self.full_loads[layout.candidates]
            flows = self.shares(actions, layout) * demands[:, None]
            changes = self.shares(others, layout).mean(dim=0) * demands[:, None] - flows
            advantages = (changes * self.marginal_costs(flows, layout)).sum(dim=1)
        log_probabilities = -0.5 * ((actions - means).square() * layout.present).sum(dim=1)
        # The logits drift, and past their limit they have no effect, so no reward would bring them back.
        drift = ((means.abs() - _LOGIT_LIMIT / 2).relu().square() * layout.present).mean()
        return _DRIFT_PENALTY * drift - (log_probabilities * advantages).sum(dim=1).mean()

    def marginal_costs(self, flows: Tensor, layout: Layout) -> Tensor:
        """How much reward one more unit of flow on each path would lose."""
        capacities = layout.capacities
        utilization = layout.link_sums(flows) / capacities
        if not self.total_flow:
            busiest = utilization.amax(dim=1, keepdim=True)
            return layout.path_sums((utilization == busiest) / (capacities * busiest))
        links, _ = layout.bottlenecks(utilization)
        worst = utilization.gather(1, links)
        losses = torch.where(worst > 1, flows.flatten(1) / worst.square(), 0.0)
        prices = torch.zeros_like(utilization).scatter_add_(1, links, losses) / capacities
        return layout.path_sums(prices) - 1 / worst.clamp(min=1).view_as(flows)


class _Linear(nn.Linear):
    """Acts on the middle axis of (batch, features, items)."""

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias[:, None], self.weight.expand(len(values), -1, -1), values)


def _renormalized(weights: Tensor) -> Tensor:
    return weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-30)
