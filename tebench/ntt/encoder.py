"""The encoders, from tokens to their encodings. Each can work out just one token of each sequence."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear, pad

from tebench.ntt.dropout import drop, relu_drop_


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
        return self.norm2(torch.add(tokens, drop(self._feed_forward(tokens, rate), rate), alpha=gain))

    def _attend(self, tokens: Tensor, only: Tensor | None, rate: float) -> Tensor:
        attention = self.self_attn
        # Scaling the weights is cheaper than scaling the scores.
        scales = attention.in_proj_bias.new_ones(3, attention.embed_dim)
        scales[0], scales[2] = attention.head_dim**-0.5, 1 / (1 - rate)
        weight, bias = attention.in_proj_weight * scales.view(-1, 1), attention.in_proj_bias * scales.view(-1)
        query, key, value = linear(tokens, weight, bias).chunk(3, dim=2)
        query, key, value = (
            part.unflatten(2, (attention.num_heads, -1)).transpose(1, 2).contiguous()
            for part in (query if only is None else pick(query, only), key, value)
        )
        mixed = drop((query @ key.mT).softmax(dim=-1), rate) @ value
        return attention.out_proj(mixed.transpose(1, 2).flatten(2))

    def _feed_forward(self, tokens: Tensor, rate: float) -> Tensor:
        # As part of the product, the bias and its gradient need no passes over the wide activations.
        # It is split over two, since bfloat16 is multiplied in pairs.
        up = torch.cat([self.linear1.weight.T, self.linear1.bias.expand(2, -1) / 2])
        down, tokens = self.linear2.weight / (1 - rate), pad(tokens, (0, 2), value=1.0)
        if not (tokens.is_cpu and tokens.dtype == torch.float32):
            hidden = relu_drop_(tokens.flatten(0, 1) @ up, rate)
            return linear(hidden, down, self.linear2.bias).unflatten(0, tokens.shape[:2])
        # PyTorch gives float32 products to MKL, and convolutions to oneDNN, which is faster on AMD.
        hidden = relu_drop_(conv2d(tokens[:, :, None].permute(0, 3, 1, 2), up.T[..., None, None]), rate)
        return conv2d(hidden, down[..., None, None], self.linear2.bias)[..., 0].mT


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
