"""What the sequence-to-sequence networks and the tagger share."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from .pieces import PAD

NEVER = -1e4  # entmax turns -inf into NaN


def pad_rows(rows: Sequence[Sequence[int]]) -> Tensor:
    padded = np.full((len(rows), max(map(len, rows))), PAD)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(padded)


class Dropout(nn.Module):
    """Drawing the mask is a quarter of a CPU step, so each 64-bit draw serves eight units."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = min(255, round(256 * rate))  # of the 256 values of a byte

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.dropped):
            return x
        draws = torch.empty(x.numel() // 8 + 1, dtype=torch.int64, device=x.device).random_(-(2**63), None)
        kept = draws.view(torch.uint8)[: x.numel()].view(x.shape) >= self.dropped
        return x * kept.view(torch.uint8).to(x.dtype).mul_(256 / (256 - self.dropped))


def read_both_ways(x: Tensor, lengths: Tensor, layers: Iterable[tuple[nn.Module, ...]], dropout: Dropout) -> Tensor:
    """Residual bidirectional layers, each a forward LSTM, a backward one and a norm."""
    # Each row is reversed within its own length, so that padding never reaches a real position.
    steps, last = torch.arange(x.shape[1], device=x.device), lengths[:, None] - 1
    rows = torch.arange(len(x), device=x.device)[:, None] * x.shape[1]
    reverse = (rows + torch.where(steps <= last, last - steps, steps)).flatten()

    def flip(x: Tensor) -> Tensor:
        return x.flatten(0, 1).index_select(0, reverse).view_as(x)

    for forward, backward, norm in layers:
        dropped = dropout(x)
        x = norm(x + torch.cat([forward(dropped)[0], flip(backward(flip(dropped))[0])], 2))
    return x
