"""Paths as tensors, and the link loads that every learned method is trained through."""

import numpy as np
import torch
from torch import Tensor, nn

from tebench.core.arrays import Floats, Immutable
from tebench.core.network import Network
from tebench.core.paths import Paths

# Up to this many entries, a dense product is faster than a sparse one.
_DENSE_LIMIT = 2_000_000


class Layout(nn.Module):
    """Values for paths have shape (..., width, pairs): slot `[i, k]` is the `i`th path of pair `k`.

    With pairs on the last axis, sums over a pair's paths run on vector instructions. Pairs with fewer
    than `width` paths have empty slots, which cross no link.
    """

    failed_capacity = 1e-4

    slots: Tensor
    crossing_slots: Tensor
    crossing_links: Tensor
    present: Tensor
    padding: Tensor
    hop_links: Tensor
    incidence: Tensor

    def __init__(self, paths: Paths) -> None:
        super().__init__()
        self.paths = paths
        self.width, self.pairs = int(paths.counts.max()), len(paths.counts)
        self.links = paths.network.link_count
        slots = (np.arange(len(paths)) - paths.pair_starts[paths.pairs]) * self.pairs + paths.pairs
        present = torch.tensor(np.arange(self.width)[:, None] < paths.counts).float()
        hops = torch.tensor(np.stack([np.repeat(slots, paths.hops), paths.links]))
        size = (self.width * self.pairs, self.links)
        incidence = torch.sparse_coo_tensor(hops, torch.ones(len(paths.links)), size, check_invariants=True)
        # The link at each hop of each slot. A path that has ended repeats its last one.
        hop_links = np.zeros((paths.hops.max(), size[0]), np.int64)
        reached = np.minimum(np.arange(len(hop_links))[:, None], paths.hops - 1)
        hop_links[:, slots] = paths.links[paths.path_starts[:-1] + reached]
        buffers = {
            "slots": torch.tensor(slots),
            "crossing_slots": hops[0],
            "crossing_links": hops[1],
            "present": present,
            "padding": (present - 1) * 1e9,
            "hop_links": torch.tensor(hop_links),
            "incidence": incidence.to_dense() if size[0] * size[1] <= _DENSE_LIMIT else incidence.coalesce(),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)

    def tensor(self, values: Floats) -> Tensor:
        return torch.tensor(values, dtype=self.present.dtype, device=self.slots.device)

    def capacities(self, network: Network) -> Tensor:
        """Capacities over the intact network's mean. A failed link keeps a trace, as in HARP."""
        relative = network.capacities / self.paths.network.capacities.mean()
        return self.tensor(np.where(relative > 0, relative, self.failed_capacity))

    def softmax(self, logits: Tensor) -> Tensor:
        return (logits + self.padding).softmax(dim=-2)

    def per_path(self, values: Tensor) -> Tensor:
        """From (..., width, pairs) to (..., paths), in the order of `Paths`."""
        return values.flatten(-2).index_select(-1, self.slots)

    def link_sums(self, values: Tensor) -> Tensor:
        """Sum (..., width, pairs) values over the paths that cross each link."""
        rows = values.reshape(-1, self.width * self.pairs)
        return (rows @ self.incidence).reshape(*values.shape[:-2], self.links)

    def path_sums(self, values: Tensor) -> Tensor:
        """Sum (..., links) values along each path."""
        rows = values.reshape(-1, self.links)
        return (rows @ self.incidence.t()).reshape(*values.shape[:-1], self.width, self.pairs)

    def utilization(self, ratios: Tensor, demands: Tensor, capacities: Tensor) -> Tensor:
        """(batch, links), from (batch, width, pairs) ratios and (batch, pairs) demands."""
        return self.link_sums(ratios * demands.unsqueeze(-2)) / capacities

    @torch.no_grad()
    def bottlenecks(self, utilization: Tensor) -> tuple[Tensor, Tensor]:
        """Each path's busiest link, and the hop at which it lies. Both are (batch, width · pairs)."""
        longest = len(self.hop_links)
        # Rounded, so that links with the same load tie whatever order their sums were taken in.
        order = utilization.float().argsort(dim=-1, stable=True)
        # One maximum over keys that hold both rank and hop is several times faster than argmax.
        keys = (order.argsort(dim=-1) * longest + (longest - 1)).t().int().contiguous()
        best = keys.index_select(0, self.hop_links[0])
        for hop in range(1, longest):
            torch.maximum(best, keys.index_select(0, self.hop_links[hop]).sub_(hop), out=best)
        best = best.t().contiguous()
        ranks = ((best + 0.5) / longest).int()
        return order.gather(1, ranks.long()), ((ranks + 1) * longest - 1 - best).long()


class Policy(nn.Module, Immutable):
    """A network from past demands to split ratios. It does not change once trained, so copies share it.

    Demands are in `unit`, the typical mean demand of a pair in training, and capacities are near 1.
    """

    unit: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        self.register_buffer("unit", torch.ones((), dtype=torch.float64))

    def forward(self, history: Tensor, capacities: Tensor, lag: int) -> Tensor:
        """(batch, width, pairs) ratios, from a (batch, history, pairs) past."""
        raise NotImplementedError

    def loss(self, history: Tensor, demands: Tensor, capacities: Tensor) -> Tensor:
        """What training minimises, given the (batch, pairs) demands that came next."""
        return self.log_mlu(self(history, capacities, 1), demands, capacities)

    def log_mlu(self, ratios: Tensor, demands: Tensor, capacities: Tensor) -> Tensor:
        """Its gradient is that of DOTE's loss, MLU over its own value: a spike counts as one matrix."""
        return self.layout.utilization(ratios, demands, capacities).amax(dim=-1).log().mean()
