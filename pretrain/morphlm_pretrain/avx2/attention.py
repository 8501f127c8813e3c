"""Attention in fp32, one head at a time, so that its weights are made and used inside the cache.

Weights are held as [keys, queries]: a softmax then runs down the columns, eight at a time.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from morphlm_pretrain.avx2.tile import COLUMNS, ROWS, Floats, kernel, tile

_NODES = np.polynomial.chebyshev.chebpts1(6) / 2
_POWER = tuple(np.polyfit(_NODES, 2**_NODES, 5).astype(np.float32))  # 2**x from -1/2 to 1/2, to within 3e-7


class Attention(torch.autograd.Function):
    """query: [rows, n, heads, head size]; key, value: [rows, length, heads, head size]."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        rows, n, heads, _ = query.shape
        weights = torch.empty(rows, heads, _whole(key.shape[1], ROWS), _whole(n, COLUMNS))
        mixed = torch.empty(query.shape)
        _forward(*_arrays(query, key, value, weights, mixed))
        ctx.save_for_backward(query, key, value, weights)
        return mixed

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, ...]:
        saved = ctx.saved_tensors
        gradients = tuple(torch.empty(x.shape) for x in saved[:3])
        _backward(*_arrays(*saved, outer, *gradients))
        return gradients


def _arrays(*tensors: Tensor) -> list[Floats]:
    return [x.detach().contiguous().numpy() for x in tensors]


@kernel
def _forward(query: Floats, key: Floats, value: Floats, weights: Floats, mixed: Floats) -> None:
    n, length, size = query.shape[1], key.shape[1], key.shape[3]
    keys, values, queries_t, mixed_t = _room(length, size), _room(length, size), _room(size, n), _room(size, n)
    for row in range(len(query)):
        for head in range(query.shape[2]):
            _take(key, row, head, keys)
            _take(value, row, head, values)
            _copy(query[row, :, head].T, queries_t[:size, :n])
            own = weights[row, head]
            _product(keys[:length, :size], queries_t, own, n)
            _softmax(own[:length], np.float32(size**-0.5))
            _product(values[:length, :size].T, own, mixed_t, n)
            _copy(mixed_t[:size, :n].T, mixed[row, :, head])


@kernel
def _backward(
    query: Floats,
    key: Floats,
    value: Floats,
    weights: Floats,
    outer: Floats,
    of_query: Floats,
    of_key: Floats,
    of_value: Floats,
) -> None:
    n, length, size = query.shape[1], key.shape[1], key.shape[3]
    by_key, by_query, by_size, of_scores = _room(length, size), _room(n, size), _room(size, n), _room(length, n)
    for row in range(len(query)):
        for head in range(query.shape[2]):
            own = weights[row, head]
            _take(outer, row, head, by_query)
            _product(own[:length, :n], by_query, by_key, size)
            _give(by_key, of_value, row, head)

            _take(value, row, head, by_key)
            _copy(by_query[:n, :size].T, by_size[:size, :n])
            _product(by_key[:length, :size], by_size, of_scores, n)
            _through_softmax(own[:length], of_scores, np.float32(size**-0.5))

            _take(key, row, head, by_key)
            _product(by_key[:length, :size].T, of_scores, by_size, n)
            _copy(by_size[:size, :n].T, of_query[row, :, head])

            _take(query, row, head, by_query)
            _product(of_scores[:length, :n], by_query, by_key, size)
            _give(by_key, of_key, row, head)


@kernel
def _whole(count: int, step: int) -> int:
    return -(-count // step) * step


@kernel
def _room(rows: int, columns: int) -> Floats:
    """A matrix of whole tiles, whose transpose also has whole tiles' rows."""
    return np.zeros((_whole(rows, ROWS), _whole(_whole(columns, ROWS), COLUMNS)), np.float32)


@kernel
def _take(x: Floats, row: int, head: int, room: Floats) -> None:
    for i in range(x.shape[1]):
        for j in range(x.shape[3]):
            room[i, j] = x[row, i, head, j]


@kernel
def _give(room: Floats, x: Floats, row: int, head: int) -> None:
    for i in range(x.shape[1]):
        for j in range(x.shape[3]):
            x[row, i, head, j] = room[i, j]


@kernel
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        for j in range(source.shape[1]):
            target[i, j] = source[i, j]


@kernel
def _product(a: Floats, b: Floats, out: Floats, columns: int) -> None:
    for top in range(0, len(a), ROWS):
        for left in range(0, columns, COLUMNS):
            tile(a, b, out, top, left)


@kernel
def _softmax(scores: Floats, scale: np.float32) -> None:
    keys, queries = scores.shape
    peaks, totals, factor = scores[0].copy(), np.zeros(queries, np.float32), scale * np.float32(np.log2(np.e))
    for i in range(keys):
        for j in range(queries):
            peaks[j] = scores[i, j] if scores[i, j] > peaks[j] else peaks[j]
    for i in range(keys):
        for j in range(queries):
            scores[i, j] = _exp2((scores[i, j] - peaks[j]) * factor)
            totals[j] += scores[i, j]
    shares = np.float32(1) / totals
    for i in range(keys):
        for j in range(queries):
            scores[i, j] *= shares[j]


@kernel
def _exp2(x: np.float32) -> np.float32:
    """For x up to 0. The library's exponential would keep the loop from being vectorised."""
    x = np.float32(-60) if x < -60 else x  # far from the denormal numbers, which are slow
    whole, power = np.rint(x), np.float32(0)
    for coefficient in _POWER:
        power = power * (x - whole) + coefficient
    return power * np.int32(np.int32(whole) + 127 << 23).view(np.float32)


@kernel
def _through_softmax(weights: Floats, gradient: Floats, scale: np.float32) -> None:
    """Turns the weights' gradient into the unscaled scores'."""
    keys, queries = weights.shape
    means = np.zeros(queries, np.float32)
    for i in range(keys):
        for j in range(queries):
            means[j] += weights[i, j] * gradient[i, j]
    for i in range(keys):
        for j in range(queries):
            gradient[i, j] = scale * weights[i, j] * (gradient[i, j] - means[j])
