"""Counts for every substring of a word, looked up by hash. The table holds no text."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .align import MAX_WORD_CHARS

_BASE = 0x9E3779B97F4A7C15
_POWERS, _INVERSES = (
    np.array([pow(_BASE, sign * n, 2**64) for n in range(1, MAX_WORD_CHARS + 1)], np.uint64) for sign in (1, -1)
)


def code_points(words: Sequence[str]) -> NDArray[np.uint32]:
    """[words, longest], padded with zeros."""
    longest = max(map(len, words))
    text = "".join([word.ljust(longest, "\0") for word in words])
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").reshape(len(words), longest)


def keys_of(words: Sequence[str]) -> NDArray[np.int64]:
    codes = code_points(words)
    return np.asarray((codes * _POWERS[: codes.shape[1]]).sum(1) * _INVERSES[0]).view(np.int64)


class Substrings(nn.Module):
    """Row 0 is all zeros, and stands for every string that the table lacks."""

    keys: Tensor
    counts: Tensor

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.register_buffer("keys", torch.full((rows,), -(2**63)))  # sorted
        self.register_buffer("counts", torch.zeros(rows, columns, dtype=torch.float16))

    def forward(self, words: Sequence[str]) -> Tensor:
        """[words, spans, columns], with the spans' first and last letters in the order of `triu_indices`."""
        codes = code_points(words)
        first, last = np.triu_indices(codes.shape[1])
        terms = codes * _POWERS[: codes.shape[1]]
        sums = terms.cumsum(1)
        keys = (sums[:, last] - (sums - terms)[:, first]) * _INVERSES[first]
        wanted = torch.from_numpy(np.ascontiguousarray(keys).view(np.int64)).to(self.keys.device)
        rows = torch.searchsorted(self.keys, wanted).clamp_(max=len(self.keys) - 1)
        rows *= self.keys[rows] == wanted
        return self.counts.index_select(0, rows.flatten()).unflatten(0, rows.shape)
