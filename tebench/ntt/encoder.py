"""The encoders, from tokens to their encodings. Each can work out just one token of each sequence."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from tebench.ntt.dropout import drop, relu_drop_

# On a CPU, the feed-forward layer takes this many activations at a time, which stay in the cache.
_ACTIVATIONS_AT_ONCE = 2**20


def pick(tokens: Tensor, which: Tensor) -> Tensor:
    """(batch, 1, size): token `which[i]` of sequence `i`."""
    return tokens.take_along_dim(which[:, None, None], dim=1)


class Layer(nn.TransformerEncoderLayer):
    """PyTorch's post-norm layer: the same weights and the same function, with faster dropout."""

    def forward(self, tokens: Tensor, only: Tensor | None = None) -> Tensor:  # type: ignore[override]
        rate = self.dropout.p if self.training else 0.0
        gain = 1 / (1 - rate)
        queries = tokens if only is None else pick(tokens, only)
        attended = self.norm1(torch.add(queries, drop(self._attend(queries, tokens, rate), rate), alpha=gain))

        rows = attended.flatten(0, 1)
        kind = (
            torch.get_autocast_dtype(rows.device.type)
            if torch.is_autocast_enabled(rows.device.type)
            else rows.dtype
        )
        up, down = self.linear1.weight.to(kind), (self.linear2.weight * gain).to(kind)
        pieces = rows.to(kind).split(max(_ACTIVATIONS_AT_ONCE // len(up), 1) if rows.is_cpu else len(rows))
        outputs = [
            linear(relu_drop_(linear(piece, up, self.linear1.bias), rate), down, self.linear2.bias)
            for piece in pieces
        ]
        return self.norm2(torch.add(attended, drop(torch.cat(outputs), rate).view_as(attended), alpha=gain))

    def _attend(self, queries: Tensor, tokens: Tensor, rate: float) -> Tensor:
        attention = self.self_attn
        sources = (queries, tokens, tokens)
        # Scaling the weights is cheaper than scaling the scores.
        scales = (attention.head_dim**-0.5, 1.0, 1 / (1 - rate))
        parts = zip(
            sources, attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3), scales, strict=True
        )
        query, key, value = (
            linear(source, weight * scale, bias * scale)
            .unflatten(2, (attention.num_heads, -1))
            .transpose(1, 2)
            for source, weight, bias, scale in parts
        )
        mixed = drop((query @ key.mT).softmax(dim=-1), rate) @ value
        return attention.out_proj(mixed.transpose(1, 2).flatten(2))


class TransformerEncoder(nn.Module):
    def __init__(self, size: int, layers: int, heads: int, feed_forward: int, dropout: float) -> None:
        super().__init__()
        self.width = size
        self.layers = nn.ModuleList(
            Layer(size, heads, feed_forward, dropout, batch_first=True) for _ in range(layers)
        )

    def forward(self, tokens: Tensor, only: Tensor | None = None) -> Tensor:
        for layer in self.layers:
            tokens = layer(tokens, only if layer is self.layers[-1] else None)
        return tokens


class LSTMEncoder(nn.Module):
    def __init__(self, size: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.width = 2 * size
        self.lstm = nn.LSTM(
            size, size, layers, batch_first=True, dropout=dropout * (layers > 1), bidirectional=True
        )

    def forward(self, tokens: Tensor, only: Tensor | None = None) -> Tensor:
        encoded = self.lstm(tokens)[0]
        return encoded if only is None else pick(encoded, only)
