"""HARP: embeddings of the topology and its paths, and rounds that move traffic off bottlenecks."""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from tebench.core.arrays import Immutable
from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.learn import Layout, Online, Policy, Schedule
from tebench.learn.models.harp_kernel import SLOPE, Rounds, Walk
from tebench.learn.models.smoothed import SmoothedMethod, SmoothedPolicy
from tebench.methods.forecasting import Smoothing
from tebench.options import whole
from tebench.vectors import LANES

_ENCODER_PERIOD = 16
_GRAPH_SIZES = (2, 3, 4, 4)
_EMBEDDING = sum(_GRAPH_SIZES[1:]) + 1


class HARP(SmoothedMethod):
    """`rounds` of refinement, with MLPs of `layers` hidden layers."""

    schedule = Schedule(
        epochs=32,
        batch_size=16,
        learning_rate=7e-3,
        patience=32,
        epoch_samples=2000,
        least_batches=24,
        validation_samples=400,
        gradient_limit=1.0,
    )
    paths_at_once = 30_000

    def __init__(self, *, rounds: int = 5, layers: int = 2, **options: Any) -> None:
        super().__init__(**options)
        self.rounds, self.layers = whole("rounds", rounds, 0), whole("layers", layers)

    def memory_needed(self, network: Network, paths: Paths, steps: int) -> int:
        transformer = 2000 * (len(paths.links) + len(paths)) + 72 * int((paths.hops + 1) @ (paths.hops + 1))
        rounds = self.schedule.largest_batch(steps) * (self.rounds + 1) * self.layers * 120 * len(paths)
        return super().memory_needed(network, paths, steps) + transformer + rounds

    def build(self, layout: Layout) -> Policy:
        return _Refiner(self.forecaster, self.rounds, self.layers)


class OnlineHARP(Online):
    """HARP that keeps training. Keywords beyond those of `Online` go to HARP."""

    def __init__(self, *, every: int = 32, rate: float = 1e-3, samples: int = 8, **options: Any) -> None:
        own = {name: options.pop(name) for name in ("updates", "replay") if name in options}
        super().__init__(HARP(**options), every=every, rate=rate, samples=samples, **own)


class _Sequences(NamedTuple):
    """All paths end to end, as `tokens`: 0 for a path's summary, and then each of its links plus 1.

    Paths of one length stand together, in `groups` of (count, length), so that none is padded.
    """

    tokens: Tensor
    groups: list[tuple[int, int]]
    summary_rows: Tensor
    walk: Walk


def _sequences(layout: Layout) -> _Sequences:
    paths = layout.paths
    order = np.argsort(paths.hops, kind="stable")
    lengths, counts = np.unique(paths.hops + 1, return_counts=True)
    starts = np.empty(len(paths), np.int64)
    starts[order] = np.cumsum(paths.hops[order] + 1) - paths.hops[order] - 1
    tokens = np.zeros(len(paths.links) + len(paths), np.int64)
    shifts = np.repeat(starts + 1 - paths.path_starts[:-1], paths.hops)
    tokens[np.arange(len(paths.links)) + shifts] = paths.links + 1
    summary_rows = layout.slots.new_zeros(layout.size).index_put_((layout.slots,), layout.indices(starts))
    groups = list(zip(counts.tolist(), lengths.tolist(), strict=True))
    places = starts, starts + paths.hops + 1, paths.pairs, paths.pair_starts, layout.slots.cpu().numpy()
    walk = Walk(*(values.astype(np.uint32) for values in (tokens, order, *places)))
    return _Sequences(layout.indices(tokens), groups, summary_rows.view(layout.width, layout.pairs), walk)


class _Encoder(nn.Module):
    """A graph network embeds the links, and a transformer each path's sequence of them."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(_GRAPH_SIZES))
        self.summary = nn.Parameter(torch.randn(1, _EMBEDDING) / _EMBEDDING**0.5)
        layer = nn.TransformerEncoderLayer(_EMBEDDING, 3, _EMBEDDING, 0.0, "gelu", batch_first=True)
        self.transformer = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, layout: Layout) -> Tensor:
        """A row for each token of the layout's `_Sequences`."""
        network, capacities, sequences = layout.network, layout.capacities, layout.derived(_sequences)
        sources, targets = layout.indices(np.stack([network.sources, network.targets])[:, : layout.links])
        identity = torch.eye(network.node_count).to(capacities)
        adjacency = identity.index_put((targets, sources), capacities, accumulate=True)
        scales = adjacency.sum(dim=1).rsqrt()
        propagation = scales[:, None] * adjacency * scales
        nodes = torch.stack([(adjacency > 0).sum(dim=1) - 1, adjacency.sum(dim=0) - 1], dim=1)
        nodes = nodes * network.node_count / len(capacities)
        layers = []
        for convolution in self.convolutions:
            nodes = nn.functional.leaky_relu(convolution(propagation @ nodes), SLOPE)
            layers.append(nodes)
        nodes = torch.cat(layers, dim=1)
        # On a linear scale, GEANT's slowest links could not be told from failed ones.
        links = torch.cat([nodes[sources] + nodes[targets], capacities.log()[:, None]], dim=1)
        tokens = torch.cat([self.summary, links]).index_select(0, sequences.tokens)
        groups = tokens.split([count * length for count, length in sequences.groups])
        shaped = (group.unflatten(0, shape) for group, shape in zip(groups, sequences.groups, strict=True))
        return torch.cat([self.transformer(group).flatten(0, 1) for group in shaped])


class _Scorer(nn.Module):
    """An MLP from an embedding and some numbers to a logit. The embedding's share is worked out once."""

    def __init__(self, numbers: int, layers: int) -> None:
        super().__init__()
        size = _EMBEDDING + numbers
        self.first = nn.Linear(size, size)
        self.hidden = nn.ModuleList(nn.Linear(size, size) for _ in range(layers - 1))
        self.last = nn.Linear(size, 1, bias=False)

    def prepared(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """The embeddings' share of the first layer, and the other weights in the rows of `Rounds`."""
        pad, spare = nn.functional.pad, LANES - len(self.first.bias)
        first = pad(self.first.weight.t(), (0, spare))
        projected = torch.addmm(pad(self.first.bias, (0, spare)), embeddings, first[:_EMBEDDING])
        if len(self.hidden) != 1:
            return projected, first
        weight, bias = self.hidden.parameters()
        hidden = pad(weight, (0, spare, 0, spare))
        vectors = pad(torch.cat([bias[None], self.last.weight]), (0, spare, 0, spare - 1))
        return projected, torch.cat([hidden.t(), vectors, first[_EMBEDDING:], hidden])

    def forward(self, projected: Tensor, rows: Tensor, *numbers: Tensor) -> Tensor:
        inputs = torch.stack([number.expand(rows.shape) for number in numbers]).flatten(1).t()
        values = projected[:, : len(self.first.bias)].index_select(0, rows.flatten())
        values = values.addmm_(inputs, self.first.weight[:, _EMBEDDING:].t())
        for layer in self.hidden:
            values = layer(nn.functional.leaky_relu_(values, SLOPE))
        return self.last(nn.functional.leaky_relu_(values, SLOPE)).view(rows.shape)


class _Encoding(Immutable):
    """The encoder's last output outside training. Copies of a policy share it until the encoder changes."""

    def __init__(self) -> None:
        self.last: tuple[Layout, Tensor] | None = None


class _Refiner(SmoothedPolicy):
    """The encoder costs more than all the rest, and does not see the demands. So it runs seldom."""

    fixed_online = ("encoder.",)

    def __init__(self, forecaster: Smoothing, rounds: int, layers: int) -> None:
        super().__init__(forecaster)
        self.rounds = rounds
        self.encoder = _Encoder()
        self.initial, self.refinement = _Scorer(1, layers), _Scorer(3, layers)
        self._encoding = _Encoding()
        self._pending: dict[Layout, tuple[Tensor, int]] = {}
        self._prepared: tuple[Tensor, ...] = ()

    def train(self, mode: bool = True) -> Self:
        self._pending, self._prepared = {}, ()
        if self.encoder.summary.requires_grad:
            self._encoding = _Encoding()
        return super().train(mode)

    def learning_tokens(self, layout: Layout) -> Tensor:
        """The gradients of several updates gather on a copy of the tokens, and then reach the encoder."""
        tokens, uses = self._pending.get(layout, (None, 0))
        if tokens is not None and uses < _ENCODER_PERIOD:
            self._pending[layout] = tokens, uses + 1
            return tokens
        fresh = self.encoder(layout)
        if tokens is not None and (gathered := tokens.grad) is not None:
            fresh.register_hook(lambda gradient: (gradient + gathered) / uses)
        self._pending[layout] = fresh.detach().requires_grad_(), 1
        return fresh

    def fixed_tokens(self, layout: Layout) -> Tensor:
        seen, tokens = self._encoding.last or (layout, None)
        is_same = seen.candidates is layout.candidates and torch.equal(seen.capacities, layout.capacities)
        if tokens is None or not is_same:
            with torch.no_grad():
                tokens = self.encoder(layout)
            self._encoding.last = layout, tokens
        return tokens

    def prepared(self, layout: Layout) -> tuple[Tensor, ...]:
        is_learning = self.training and self.encoder.summary.requires_grad
        tokens = self.learning_tokens(layout) if is_learning else self.fixed_tokens(layout)
        if self._prepared and self._prepared[0] is tokens:
            return self._prepared[1:]
        prepared = *self.initial.prepared(tokens), *self.refinement.prepared(tokens)
        self._prepared = () if self.training or prepared[0].requires_grad else (tokens, *prepared)
        return prepared

    def loss(self, history: Tensor, demands: Tensor, layout: Layout) -> Tensor:
        """With no repair: as in its paper, the model has to avoid failed links itself."""
        return layout.log_mlu(self(history, layout, 1), demands)

    def forward(self, history: Tensor, layout: Layout, lag: int) -> Tensor:
        demands = self.forecast(history, lag)
        prepared, sequences = self.prepared(layout), layout.derived(_sequences)
        shape = (len(demands), layout.width, layout.pairs)
        if demands.is_cpu and not demands.requires_grad and len(self.initial.hidden) == 1:
            inputs = sequences.walk, self.rounds, layout.size, demands, layout.capacities
            return Rounds.apply(*inputs, *prepared).view(shape)
        summaries, hops, starts = prepared[0], prepared[2], sequences.summary_rows
        sizes = (demands[:, None] + 1).log()
        logits = self.initial(summaries, starts.expand(shape), sizes)
        for _ in range(self.rounds):
            utilization = layout.utilization(layout.softmax(logits), demands)
            links, hop = layout.bottlenecks(utilization)
            busiest = utilization.amax(dim=1, keepdim=True).clamp(min=1e-20)
            worst = (utilization / busiest).gather(1, links).view(shape)
            imbalance = (busiest / utilization.mean(dim=1, keepdim=True).clamp(min=1e-20)).log()
            rows = starts + 1 + hop.view(shape)
            logits = logits + self.refinement(hops, rows, 4 * worst - 2, imbalance[..., None] - 1, sizes)
        return layout.softmax(logits)
