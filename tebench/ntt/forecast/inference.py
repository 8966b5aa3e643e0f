"""`ForecastModel` in NumPy, with the pairs on the last axis. A test holds the two equal.

On a model this small, PyTorch spends most of its time between operations.
"""

import numpy as np
from scipy.special import ndtr

from tebench.core.arrays import Singles
from tebench.ntt.forecast.inputs import ANCHORS, Inputs
from tebench.ntt.forecast.model import GROUP_SIZES, HEADS, LEVEL_TOKENS, SIZE, ForecastModel

_LAYER = "encoder.layers.0."
_MEAN = np.full((1, SIZE), 1 / SIZE, np.float32)


class Inference:
    def __init__(self, model: ForecastModel) -> None:
        # Vectors become columns, to apply to every pair.
        tensors = {**model.state_dict(), "normal": model.normal}
        self.weights = {name: value.reshape(len(value), -1).numpy() for name, value in tensors.items()}

    def quantiles(self, inputs: Inputs) -> Singles:
        """The (levels, pairs) quantiles of the roots."""
        context = self._linear("context.0.", inputs.network[:, None])
        context *= ndtr(context)
        tokens = self._aggregate(np.ascontiguousarray(inputs.steps.T))
        tokens += self._linear("positions.", context).reshape(-1, SIZE, 1)
        hidden = self._linear("decoder.", np.concatenate([self._encode_newest(tokens), inputs.pairs.T]))
        hidden = self._linear("head.1.", np.maximum(hidden + self._linear("setting.", context), 0))
        outputs = self._linear("head.3.", np.maximum(hidden, 0))
        blend = (_softmax(outputs[:ANCHORS]) * inputs.anchors.T).sum(axis=0)
        spread = inputs.scales.T * np.exp(np.minimum(outputs[-1], 6))
        return blend + spread * (self.weights["normal"] + outputs[ANCHORS:-1])

    def _aggregate(self, older: Singles) -> Singles:
        levels = []
        for level, (kept, group) in enumerate(zip(LEVEL_TOKENS, (1, *GROUP_SIZES), strict=True)):
            name = f"aggregation.merges.{level - 1}." if level else "aggregation.embedding."
            groups = older.reshape(len(older) // group, -1, older.shape[2])
            merged = self._norm(f"{name}norm.", self._linear(f"{name}linear.", groups))
            older = merged[:-kept]
            levels.append(merged[-kept:])
        return np.concatenate(levels[::-1])

    def _encode_newest(self, tokens: Singles) -> Singles:
        heads = self._linear(f"{_LAYER}self_attn.in_proj_", tokens)
        query, key, value = heads.reshape(len(tokens), 3, HEADS, SIZE // HEADS, -1).swapaxes(0, 1)
        shares = _softmax(np.einsum("thsp,hsp->thp", key, query[-1]) / (SIZE // HEADS) ** 0.5)
        mixed = np.einsum("thp,thsp->hsp", shares, value).reshape(SIZE, -1)
        newest = self._norm(
            f"{_LAYER}norm1.", tokens[-1] + self._linear(f"{_LAYER}self_attn.out_proj.", mixed)
        )
        hidden = np.maximum(self._linear(f"{_LAYER}linear1.", newest), 0)
        return self._norm(f"{_LAYER}norm2.", newest + self._linear(f"{_LAYER}linear2.", hidden))

    def _linear(self, name: str, values: Singles) -> Singles:
        values = self.weights[f"{name}weight"] @ values
        values += self.weights[f"{name}bias"]
        return values

    def _norm(self, name: str, values: Singles) -> Singles:
        values -= _MEAN @ values
        values *= 1 / np.sqrt(_MEAN @ np.square(values) + 1e-5)
        values *= self.weights[f"{name}weight"]
        values += self.weights[f"{name}bias"]
        return values


def _softmax(values: Singles) -> Singles:
    # The limit keeps clear of slow subnormal numbers.
    powers = np.exp(np.maximum(values - values.max(axis=0), -30))
    return powers / powers.sum(axis=0)
