"""HARP's rounds and their gradient for a CPU, one sample at a time. Tests hold them to the torch version.

In torch, each layer of each round is a pass over a (batch, paths, features) tensor. Here a path's features
are one vector, and stay in the CPU's nearest cache from its embedding to its logit.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tebench.compiled import compiled, compiled_in_place
from tebench.vectors import LANES, add_to_row, lane_sum, row_of, set_row, where_positive

SLOPE = 0.02
_TILE = 64
# The rows of an MLP's weights. The hidden layer's transpose comes first, and the layer itself last.
_BIAS, _LAST, _WORST, _IMBALANCE, _SIZE, _HIDDEN = range(LANES, LANES + 6)

Array = NDArray[Any]
compiled_inline = partial(compiled, _nrt=False, forceinline=True)


class Walk(NamedTuple):
    """Where each path is: its pair, its slot, and the rows of `tokens` from its summary to its end."""

    tokens: Array
    order: Array
    starts: Array
    ends: Array
    pairs: Array
    pair_starts: Array
    slots: Array


class Rounds(torch.autograd.Function):
    """(batch, slots) ratios. Gradients reach the two MLPs' projected embeddings and weights only."""

    @staticmethod
    def forward(ctx: Any, walk: Walk, rounds: int, size: int, *tensors: Tensor) -> Tensor:
        arrays = [tensor.detach().contiguous().numpy() for tensor in tensors]
        demands, capacities = arrays[:2]
        shape = (len(demands) if any(ctx.needs_input_grad) else 1, rounds + 1)
        ratios = np.empty((*shape, len(walk.slots)), demands.dtype)
        trace = ratios, np.tile(walk.starts, (*shape, 1)), np.zeros((*shape, len(capacities) + 1))
        result = np.zeros((len(demands), size), demands.dtype)
        _forward(walk, *arrays, *trace, result, *_rows(tensors[0], _TILE, _TILE))
        ctx.inputs = walk, arrays, trace
        return torch.from_numpy(result)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        walk, arrays, trace = ctx.inputs
        sums = _rows(gradient, *map(len, arrays[2:]))
        scratch = _rows(gradient, _TILE, _TILE, _TILE, len(arrays[1]) + 1)
        _backward(walk, *arrays, *trace, gradient.numpy().take(walk.slots, axis=1), *sums, *scratch)
        return (None,) * 5 + tuple(map(torch.from_numpy, sums))


def _rows(like: Tensor, *counts: int) -> list[Array]:
    # torch starts an array on a cache line. NumPy does not, so each of its rows would straddle two.
    return [like.new_zeros((count, LANES)).numpy() for count in counts]


@compiled_inline
def _leak(vector: Any, signs: Any) -> Any:
    """The vector, scaled by the slope where `signs` is not positive."""
    return where_positive(signs, vector, vector * SLOPE)


@compiled_inline
def _product(values: Array, row: int, weights: Array, start: int) -> Any:
    # Two sums, so that each addition need not wait for the one before.
    even, odd = row_of(weights, start) * values[row, 0], row_of(weights, start + 1) * values[row, 1]
    for lane in range(2, LANES, 2):
        even = even + row_of(weights, start + lane) * values[row, lane]
        odd = odd + row_of(weights, start + lane + 1) * values[row, lane + 1]
    return even + odd


@compiled_in_place
def _layers(
    walk: Walk, paths: range, rows: Array, embeddings: Array, weights: Array, worst: Array, imbalance: float,
    sizes: Array, firsts: Array, seconds: Array,
) -> None:  # fmt: skip
    """Both hidden layers for a tile of paths. With a short loop for each, the CPU overlaps more paths."""
    for at, path in enumerate(paths):
        first = row_of(embeddings, rows[path]) + row_of(weights, _WORST) * worst[walk.tokens[rows[path]]]
        first = (
            first + row_of(weights, _IMBALANCE) * imbalance + row_of(weights, _SIZE) * sizes[walk.pairs[path]]
        )
        set_row(firsts, at, _leak(first, first))
    for at in range(len(paths)):
        second = _product(firsts, at, weights, 0) + row_of(weights, _BIAS)
        set_row(seconds, at, _leak(second, second))


@compiled_in_place
def _summarise(utilization: Array, worst: Array) -> tuple[float, float, float]:
    """Fill each token's input to the MLP. Token 0 is the summary, and has no utilisation."""
    busiest = total = 0.0
    for value in utilization:
        busiest, total = max(busiest, value), total + value
    busiest, mean = max(busiest, 1e-20), max(total / (len(utilization) - 1), 1e-20)
    for token in range(len(worst)):
        worst[token] = 4 * utilization[token] / busiest - 2
    return busiest, mean, np.log(busiest / mean) - 1


@compiled_in_place
def _softmax(pair_starts: Array, logits: Array, ratios: Array) -> None:
    for pair in range(len(pair_starts) - 1):
        paths, top, total = range(pair_starts[pair], pair_starts[pair + 1]), -np.inf, 0.0
        for path in paths:
            top = max(top, logits[path])
        for path in paths:
            ratios[path] = np.exp(ratios.dtype.type(logits[path] - top))
            total += ratios[path]
        for path in paths:
            ratios[path] *= 1 / total


@compiled
def _find_bottlenecks(
    walk: Walk, ratios: Array, demands: Array, capacities: Array, utilization: Array, rows: Array
) -> None:
    tokens, order, starts, ends, pairs = walk[:5]
    loads, keys = np.zeros(len(utilization)), np.zeros(len(utilization), np.int64)
    for path in order:
        flow = ratios[path] * demands[pairs[path]]
        for row in range(np.uint64(starts[path] + 1), np.uint64(ends[path])):
            loads[tokens[row]] += flow
    # Keys order the links as `Layout.bottlenecks` does, and leave their last 12 bits for a hop.
    for token in range(1, len(loads)):
        utilization[token] = loads[token] / capacities[token - 1]
        keys[token] = np.float32(utilization[token]).view(np.int32) << 32 | token << 12
    for path in order:
        best = 0
        for hop in range(1, ends[path] - starts[path]):
            best = max(best, keys[tokens[np.uint64(starts[path] + hop)]] | hop)
        rows[path] = starts[path] + (best & 0xFFF)


@compiled
def _forward(
    walk: Walk, demands: Array, capacities: Array, summaries: Array, initial: Array, hops: Array,
    refinement: Array, ratios: Array, rows: Array, utilization: Array, result: Array, firsts: Array,
    seconds: Array,
) -> None:  # fmt: skip
    pairs, worst = walk.pairs, np.empty(len(capacities) + 1, demands.dtype)
    for sample in range(len(demands)):
        at, sizes = sample % len(ratios), np.log1p(demands[sample])
        logits = np.zeros(len(pairs), demands.dtype)
        for turn in range(ratios.shape[1]):
            embeddings, weights = (hops, refinement) if turn else (summaries, initial)
            chosen, usage = rows[at, turn], utilization[at, turn]
            if turn:
                _find_bottlenecks(walk, ratios[at, turn - 1], demands[sample], capacities, usage, chosen)
            imbalance = _summarise(usage, worst)[2]
            for start in range(0, len(pairs), _TILE):
                paths = range(start, min(start + _TILE, len(pairs)))
                _layers(walk, paths, chosen, embeddings, weights, worst, imbalance, sizes, firsts, seconds)
                for row, path in enumerate(paths):
                    logits[path] += lane_sum(row_of(seconds, row) * row_of(weights, _LAST))
            _softmax(walk.pair_starts, logits, ratios[at, turn])
        for path, slot in enumerate(walk.slots):
            result[sample, slot] = ratios[at, -1, path]


@compiled
def _backward(
    walk: Walk, demands: Array, capacities: Array, summaries: Array, initial: Array, hops: Array,
    refinement: Array, ratios: Array, rows: Array, utilization: Array, d_result: Array,
    d_summaries: Array, d_initial: Array, d_hops: Array, d_refinement: Array,
    firsts: Array, seconds: Array, d_seconds: Array, d_inputs: Array,
) -> None:  # fmt: skip
    """A name that starts with `d_` is the loss's derivative by the rest of that name."""
    tokens, order, starts, ends, pairs, pair_starts, _ = walk
    worst = np.empty(len(capacities) + 1, demands.dtype)
    for sample in range(len(demands)):
        sizes, d_ratios = np.log1p(demands[sample]), d_result[sample]
        d_logits = np.zeros(len(pairs), demands.dtype)
        for turn in range(ratios.shape[1] - 1, -1, -1):
            embeddings, weights = (hops, refinement) if turn else (summaries, initial)
            d_embeddings, d_weights = (d_hops, d_refinement) if turn else (d_summaries, d_initial)
            shares, chosen, usage = ratios[sample, turn], rows[sample, turn], utilization[sample, turn]
            for pair in range(len(pair_starts) - 1):
                expected = 0.0
                for path in range(pair_starts[pair], pair_starts[pair + 1]):
                    expected += shares[path] * d_ratios[path]
                for path in range(pair_starts[pair], pair_starts[pair + 1]):
                    d_logits[path] += shares[path] * (d_ratios[path] - expected)

            busiest, mean, imbalance = _summarise(usage, worst)
            d_inputs[:] = 0
            for start in range(0, len(pairs), _TILE):
                paths = range(start, min(start + _TILE, len(pairs)))
                _layers(walk, paths, chosen, embeddings, weights, worst, imbalance, sizes, firsts, seconds)
                for at, path in enumerate(paths):
                    second = row_of(seconds, at)
                    add_to_row(d_weights, _LAST, second * d_logits[path])
                    set_row(d_seconds, at, _leak(row_of(weights, _LAST) * d_logits[path], second))
                for at in range(len(paths)):
                    d_second = row_of(d_seconds, at)
                    add_to_row(d_weights, _BIAS, d_second)
                    for lane in range(LANES):
                        add_to_row(d_weights, lane, d_second * firsts[at, lane])
                for at, path in enumerate(paths):
                    d_first = _leak(_product(d_seconds, at, weights, _HIDDEN), row_of(firsts, at))
                    add_to_row(d_weights, _SIZE, d_first * sizes[pairs[path]])
                    add_to_row(d_embeddings, chosen[path], d_first)
                    add_to_row(d_inputs, tokens[chosen[path]], d_first)
            if not turn:
                break

            d_loads, d_imbalance, d_busiest, ties = np.empty(len(worst)), 0.0, 0.0, 0
            for token in range(1, len(worst)):
                d_first = row_of(d_inputs, token)
                add_to_row(d_weights, _WORST, d_first * worst[token])
                add_to_row(d_weights, _IMBALANCE, d_first * imbalance)
                d_imbalance += lane_sum(d_first * row_of(weights, _IMBALANCE))
                d_loads[token] = 4 * lane_sum(d_first * row_of(weights, _WORST)) / busiest
                d_busiest -= d_loads[token] * usage[token] / busiest
                ties += usage[token] == busiest
            for token in range(1, len(worst)):
                if usage[token] == busiest:
                    d_loads[token] += (d_busiest + d_imbalance / busiest) / ties
                d_loads[token] -= d_imbalance / (mean * len(capacities))
                d_loads[token] /= capacities[token - 1]
            for path in order:
                d_flow = 0.0
                for hop in range(np.uint64(starts[path] + 1), np.uint64(ends[path])):
                    d_flow += d_loads[tokens[hop]]
                d_ratios[path] = d_flow * demands[sample, pairs[path]]
