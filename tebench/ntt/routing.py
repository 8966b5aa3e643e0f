"""NTT as a traffic-engineering method: each traffic matrix takes the place of a packet."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.errors import InputError
from tebench.learn import Layout, LearnedMethod, Policy, Schedule, Windows
from tebench.ntt.aggregation import MultiTimescale, checked_levels, history_length
from tebench.ntt.encoder import TransformerEncoder
from tebench.options import number, whole

_HEADS = 4


class NTTRouting(LearnedMethod):
    """The history is 128 matrices in 16 tokens. `level_tokens=(32, 15, 1), group_sizes=(32, 16)` gives 1,024.

    In training, each pair's demand is scaled throughout a sample by a log-normal factor of deviation
    `augmentation`, so that the model has to read the traffic and cannot just remember it.
    """

    schedule = Schedule(
        epochs=10,
        learning_rate=3e-3,
        epoch_samples=3200,
        least_batches=16,
        validation_samples=400,
        gradient_limit=1.0,
    )
    paths_at_once = 40_000

    def __init__(
        self,
        *,
        level_tokens: Sequence[int] = (8, 7, 1),
        group_sizes: Sequence[int] = (8, 8),
        hidden_size: int = 64,
        layers: int = 2,
        augmentation: float = 0.5,
        **options: Any,
    ) -> None:
        if "history" in options:
            raise InputError("NTTRouting has no option 'history'; level_tokens and group_sizes set it")
        super().__init__(**options)
        self.level_tokens, self.group_sizes = checked_levels(level_tokens, group_sizes)
        self.history = history_length(self.level_tokens, self.group_sizes)
        self.hidden_size, self.layers = whole("hidden_size", hidden_size), whole("layers", layers)
        self.augmentation = number("augmentation", augmentation, 0, 3)
        if hidden_size % _HEADS:
            raise InputError(f"hidden_size is {hidden_size}; it must be a multiple of {_HEADS}")

    def memory_needed(self, network: Network, paths: Paths, steps: int) -> int:
        outputs = int(paths.counts.max()) * network.pair_count
        # Each weight has a gradient, Adam's two moments and its best value so far.
        weights = 20 * self.hidden_size * (network.pair_count + 2 * outputs)
        # Training holds five copies of a batch's histories. Validation holds three, of four batches.
        batch = self.schedule.largest_batch(steps)
        histories = 4 * max(5 * batch, 3 * min(4 * batch, steps)) * self.history * network.pair_count
        return super().memory_needed(network, paths, steps) + weights + histories + 32 * batch * outputs

    def build(self, layout: Layout) -> Policy:
        return _Router(layout, self)


def _compress(demands: Tensor) -> Tensor:
    """The best routing does not depend on a matrix's scale. The logarithm keeps a spike in range."""
    return torch.addcdiv(
        demands.new_ones(()), demands, demands.mean(dim=-1, keepdim=True).clamp(min=1e-20)
    ).log()


class _Router(Policy):
    center: Tensor

    def __init__(self, layout: Layout, method: NTTRouting) -> None:
        super().__init__()
        size, self.augmentation = method.hidden_size, method.augmentation
        self.aggregation = MultiTimescale(layout.pairs, size, method.level_tokens, method.group_sizes)
        self.positions = nn.Parameter(0.5 * torch.randn(sum(method.level_tokens), size))
        self.encoder = TransformerEncoder(size, method.layers, _HEADS, 2 * size, dropout=0.0)
        self.head = nn.Sequential(nn.Linear(size, 2 * size), nn.GELU(), nn.Linear(2 * size, layout.size))
        self.register_buffer("center", torch.zeros(layout.pairs))

    def prepare(self, sources: Sequence[Windows]) -> None:
        (windows,) = sources
        self.center.copy_(_compress(windows.demands[: windows.training.train_end]).mean(dim=0))

    def forward(self, history: Tensor, layout: Layout, lag: int) -> Tensor:
        tokens = self.aggregation(_compress(history) - self.center) + self.positions
        newest = torch.full((len(tokens),), tokens.shape[1] - 1, device=tokens.device)
        return layout.softmax(self.head(self.encoder(tokens, newest)[:, 0]))

    def loss(self, history: Tensor, demands: Tensor, layout: Layout) -> Tensor:
        factors = (self.augmentation * torch.randn_like(demands)).exp()
        return super().loss(history * factors[:, None], demands * factors, layout)
