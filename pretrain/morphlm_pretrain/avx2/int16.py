"""Matrix products in 16-bit integers, for AVX2 processors, which multiply twice as many of them as floats.

Neither torch nor oneDNN offers these. Each row of the left matrix and each column of the right one is scaled to a
length just below 2**15, and rounded. By Cauchy-Schwarz no sum can then overflow 32 bits. The relative error is about
3e-4, a tenth of bf16's.
"""

import numpy as np
import torch
from numba import njit, uint64
from numpy.typing import NDArray
from torch import Tensor

from morphlm_pretrain.avx2.tile import COLUMNS, ROWS, Floats, kernel, tile

Pairs = NDArray[np.int32]  # a pair is two 16-bit neighbours along the summed dimension

DEPTH, BLOCK = 512, 256  # of the right matrix at a time, sized for the second-level cache
LENGTH = np.float32(32_760)
LEAST_SQUARE = np.float32(1e-30)  # keeps a row of zeros from dividing by zero


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right + bias` of fp32 matrices, with no gradient."""
    out = torch.empty(len(left), right.shape[1])
    start = torch.zeros(right.shape[1]) if bias is None else bias.detach()
    _product(*_as_stored(left), *_as_stored(right.T), start.numpy(), out.numpy())
    return out


def _as_stored(x: Tensor) -> tuple[Floats, bool]:
    """The matrix in its order in memory, and whether that is its transpose."""
    transposed = x.T.is_contiguous()
    return (x.T if transposed else x.contiguous()).detach().numpy(), transposed


@kernel
def _product(left: Floats, left_down: bool, right: Floats, right_down: bool, bias: Floats, out: Floats) -> None:
    whole = left.shape[0 if left_down else 1]
    depth = -(-whole // -(-whole // DEPTH))
    for first in range(0, whole, depth):
        end = min(whole, first + depth)
        a, a_units = _round_columns(left[first:end], ROWS) if left_down else _round_rows(left, first, end, ROWS)
        if right_down:
            b, b_units = _round_columns(right[first:end], COLUMNS)
        else:
            b, b_units = _round_rows(right, first, end, COLUMNS)
        for column in range(0, out.shape[1], BLOCK):
            tiles = b[column // COLUMNS : (column + BLOCK) // COLUMNS]
            _multiply(a, a_units, _side_by_side(tiles), b_units[column : column + BLOCK], bias, out, column, first > 0)


@kernel
def _round_rows(x: Floats, first: int, end: int, width: int) -> tuple[Pairs, Floats]:
    """The rows of x[:, first:end] as [tiles, pairs, width], and what 1 is worth in each row."""
    depth, tiles = end - first, -(-len(x) // width)
    rounded, units = np.empty((tiles * width, depth + depth % 2), np.int16), np.empty(len(x), np.float32)
    for i in range(len(x)):
        row, line, square = x[i, first:end], rounded[i], LEAST_SQUARE
        for k in range(depth):
            square += row[k] * row[k]
        units[i] = np.sqrt(square) / LENGTH
        factor = np.float32(1) / units[i]
        line[-1] = 0
        for k in range(depth):
            line[k] = _rounded(row[k] * factor)
    return rounded.view(np.int32).reshape(tiles, width, -1).transpose(0, 2, 1), units


@njit(inline="always")  # so that `width` is a constant, and the copy is unrolled
def _round_columns(x: Floats, width: int) -> tuple[Pairs, Floats]:
    """As `_round_rows` of the transpose."""
    lines, tiles, depth = x.shape[1], -(-x.shape[1] // width), (len(x) + 1) // 2
    squares, zeros = np.full(lines, LEAST_SQUARE, np.float32), np.zeros(lines, np.float32)
    for k in range(len(x)):
        for j in range(lines):
            squares[j] += x[k, j] * x[k, j]
    units = (np.sqrt(squares) / LENGTH).astype(np.float32)
    factors = np.float32(1) / units
    # The spare pairs keep the tiles from sharing cache sets.
    both, pairs = np.zeros(tiles * width, np.int32), np.empty((tiles, depth + 3, width), np.int32)
    for k in range(depth):
        _round_two(x[2 * k], x[2 * k + 1] if 2 * k + 1 < len(x) else zeros, factors, both)
        for i in range(tiles):
            for j in range(width):
                pairs[i, k, j] = both[uint64(i * width + j)]  # unsigned, it is not tested for being negative
    return pairs[:, :depth], units


@kernel
def _round_two(low: Floats, high: Floats, factors: Floats, both: Pairs) -> None:
    for j in range(len(low)):
        both[j] = _rounded(low[j] * factors[j]) & 0xFFFF | _rounded(high[j] * factors[j]) << 16


@njit(inline="always")
def _rounded(x: np.float32) -> np.int32:
    """In its low 16 bits: adding 1.5 * 2**23 leaves the nearest integer there."""
    return np.float32(x + np.float32(12_582_912)).view(np.int32)


@kernel
def _side_by_side(b: Pairs) -> Pairs:
    """A tile reads a pair of each of its columns in one load."""
    if b.strides[2] == 4:
        return b
    copy = np.empty(b.shape, np.int32)
    for i in range(len(b)):
        for k in range(b.shape[1]):
            for j in range(COLUMNS):
                copy[i, k, j] = b[i, k, j]
    return copy


@kernel
def _multiply(
    a: Pairs, a_units: Floats, b: Pairs, b_units: Floats, bias: Floats, out: Floats, column: int, adding: bool
) -> None:
    """One block of `out`'s columns. The lines that fill a last tile are never set, and their sums never read."""
    sums, count = np.empty((ROWS, BLOCK), np.int32), len(b_units)
    start = bias[column : column + count]
    for top in range(0, len(out), ROWS):
        lines = a[top // ROWS].T
        for left in range(0, count, COLUMNS):
            tile(lines, b[left // COLUMNS], sums[:, left:], 0, 0)
        for i in range(top, min(len(out), top + ROWS)):
            row, line, unit = out[i, column : column + count], sums[i - top], a_units[i]
            if adding:
                for j in range(count):
                    row[j] += np.float32(line[j]) * unit * b_units[j]
            else:
                for j in range(count):
                    row[j] = start[j] + np.float32(line[j]) * unit * b_units[j]
