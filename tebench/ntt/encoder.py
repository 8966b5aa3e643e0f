"""The encoders, from tokens to their encodings. Each can work out just one token of each sequence."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from tebench.ntt.dropout import drop, relu_drop_

# On a CPU, the feed-forward layer works on this many bytes at a time. Larger arrays are slow to allocate.
_BYTES_AT_ONCE = 3 * 2**22


def pick(tokens: Tensor, which: Tensor) -> Tensor:
    """(batch, 1, size): token `which[i]` of sequence `i`."""
    return tokens.take_along_dim(which[:, None, None], dim=1)


class Layer(nn.TransformerEncoderLayer):
    """PyTorch's post-norm layer: the same weights and the same function, with faster dropout."""

    def forward(self, tokens: Tensor, only: Tensor | None = None) -> Tensor:  # type: ignore[override]
        rate, device = self.dropout.p if self.training else 0.0, tokens.device.type
        gain = 1 / (1 - rate)
        if torch.is_autocast_enabled(device):
            # Once, where autocast would do it for every product.
            tokens = tokens.to(torch.get_autocast_dtype(device))
        attended = drop(self._attend(tokens, only, rate), rate)
        tokens = self.norm1(torch.add(tokens if only is None else pick(tokens, only), attended, alpha=gain))
        fed = drop(self._feed_forward(tokens.flatten(0, 1).to(attended.dtype), rate), rate)
        return self.norm2(torch.add(tokens, fed.view_as(tokens), alpha=gain))

    def _attend(self, tokens: Tensor, only: Tensor | None, rate: float) -> Tensor:
        attention = self.self_attn
        sources = (tokens if only is None else pick(tokens, only), tokens, tokens)
        # Scaling the weights is cheaper than scaling the scores.
        scales = (attention.head_dim**-0.5, 1.0, 1 / (1 - rate))
        weights, biases = attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3)
        query, key, value = (
            linear(source, weight * scale, bias * scale)
            .mT.contiguous()
            .unflatten(1, (attention.num_heads, -1))
            for source, weight, bias, scale in zip(sources, weights, biases, scales, strict=True)
        )
        # Heads are narrow, so the tokens go on the last axis, where the vector instructions run.
        mixed = value @ drop((key.mT @ query).softmax(dim=-2), rate)
        return attention.out_proj(mixed.flatten(1, 2).mT.contiguous())

    def _feed_forward(self, rows: Tensor, rate: float) -> Tensor:
        # As a column of the product, the bias and its gradient need no passes over the wide activations.
        up = torch.cat([self.linear1.weight, self.linear1.bias[:, None]], dim=1).to(rows.dtype)
        down = (self.linear2.weight / (1 - rate)).to(rows.dtype)
        rows = nn.functional.pad(rows, (0, 1), value=1.0)
        pieces = rows.split(
            max(_BYTES_AT_ONCE // (len(up) * up.element_size()), 1) if rows.is_cpu else len(rows)
        )
        return torch.cat(
            [linear(relu_drop_(linear(piece, up), rate), down, self.linear2.bias) for piece in pieces]
        )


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
