"""The sequence-to-sequence networks of Peters and Martins (2022): an attentional LSTM and a transformer.

Both have `encode(source) -> state` and `decode(state, inputs) -> logits, state`. `decode` takes a whole target in
training and one symbol at a time in search. A state is a list of tensors whose first dimension is the row.

Positions count characters, not symbols, so a place in the target has about the position of its place in the word.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .pieces import END, PAD

State = list[Tensor]
_NEVER = -1e4  # entmax turns -inf into NaN


def pad_rows(rows: Sequence[Sequence[int]]) -> Tensor:
    padded = np.full((len(rows), max(map(len, rows))), PAD)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(padded)


def shifted(ids: Tensor) -> Tensor:
    """The symbol before each one."""
    return functional.pad(ids[:, :-1], (1, 0), value=END)


def _places(previous: Tensor, lengths: Tensor) -> Tensor:
    """[rows, length, 2]: which of the row's words comes after each symbol, and how many of its characters are spelt."""
    starts, spelt = previous == END, lengths[previous].cumsum(1)
    return torch.stack([starts.cumsum(1), spelt - (spelt * starts).cummax(1).values], 2)


class _Nearness(nn.Module):
    """A learnt attention bias by distance in characters. It also hides padding, and the row's other words."""

    REACH, SCALE = 8, 8.0  # the scale lets the bias move as fast as the scores that it is added to

    def __init__(self, heads: int) -> None:
        super().__init__()
        centres = torch.tensor([(0.0, -1.0, 1.0, -2.0)[head % 4] for head in range(heads)])[:, None]
        slopes = 2.0 ** -torch.linspace(0, 2, heads)[:, None]
        self.table = nn.Parameter(-slopes * (torch.arange(-self.REACH, self.REACH + 1) - centres).abs() / self.SCALE)

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        """[rows, heads, queries, keys], from the places of both."""
        other_word, distance = (keys[:, None] - queries[:, :, None]).unbind(3)
        column = (distance.clamp(-self.REACH, self.REACH) + self.REACH).masked_fill(other_word != 0, 2 * self.REACH + 1)
        table = functional.pad(self.SCALE * self.table, (0, 1), value=_NEVER)
        return table.gather(1, column.flatten().expand(len(table), -1)).unflatten(1, column.shape).transpose(0, 1)


class _Dropout(nn.Module):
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


class Lstm(nn.Module):
    """Every decoder layer attends, and the next reads what it found. Unlike input feeding, this is parallel in time."""

    lengths: Tensor

    def __init__(self, texts: Sequence[str], width: int, layers: int, dropout: float, **_: Any) -> None:
        super().__init__()
        self.register_buffer("lengths", torch.tensor([len(text) for text in texts]), persistent=False)
        self.embedding = nn.Embedding(len(texts), width, PAD)
        self.nearness = _Nearness(layers)
        self.forwards = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(layers))
        self.backwards = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(layers))
        self.decoders = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(layers))
        self.queries = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(layers))
        self.mixers = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(layers))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2 * layers))
        self.output = nn.Linear(width, len(texts))
        self.dropout = _Dropout(dropout)

    def encode(self, source: Tensor) -> State:
        # Each row is reversed within its own length, so that padding never reaches a real position.
        steps = torch.arange(source.shape[1], device=source.device)
        last = (source != PAD).sum(1, keepdim=True) - 1
        rows = torch.arange(len(source), device=source.device)[:, None] * source.shape[1]
        reverse = (rows + torch.where(steps <= last, last - steps, steps)).flatten()

        def flip(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, reverse).view_as(x)

        x = self.embedding(source)
        for forward, backward, norm in zip(self.forwards, self.backwards, self.norms, strict=False):
            dropped = self.dropout(x)
            x = norm(x + torch.cat([forward(dropped)[0], flip(backward(flip(dropped))[0])], 2))
        blank = x.new_zeros(len(x), x.shape[2])
        return [x, _places(shifted(source), self.lengths), source[:, :0], *[blank] * (2 * len(self.decoders))]

    def decode(self, state: State, inputs: Tensor) -> tuple[Tensor, State]:
        memory, source_places, history, *carried = state
        history = torch.cat([history, inputs], 1)
        bias = self.nearness(_places(history, self.lengths)[:, -inputs.shape[1] :], source_places)
        x, state = self.embedding(inputs), [memory, source_places, history]
        for i, (lstm, query, mixer) in enumerate(zip(self.decoders, self.queries, self.mixers, strict=True)):
            hidden, (h, c) = lstm(self.dropout(x), (carried[2 * i][None], carried[2 * i + 1][None]))
            context = (query(hidden) @ memory.mT / math.sqrt(x.shape[2]) + bias[:, i]).softmax(2) @ memory
            x = self.norms[len(self.forwards) + i](mixer(self.dropout(torch.cat([hidden, context], 2))).tanh())
            state += [h[0], c[0]]
        return self.output(self.dropout(x)), state


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key_value, self.output = (nn.Linear(width, n * width) for n in (1, 2, 1))
        self.dropout = _Dropout(dropout)

    def project(self, x: Tensor) -> Tensor:
        """Keys and values: [rows, 2, heads, length, head size]."""
        return self.key_value(x).unflatten(2, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(self, x: Tensor, projected: Tensor, bias: Tensor) -> Tensor:
        query = self.query(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
        keys, values = projected.unbind(1)
        weights = (query @ keys.mT * query.shape[3] ** -0.5 + bias).softmax(3)
        return self.output((self.dropout(weights) @ values).transpose(1, 2).flatten(2))


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float, attentions: int) -> None:
        super().__init__()
        self.attentions: Any = nn.ModuleList(_Attention(width, heads, dropout) for _ in range(attentions))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(attentions + 1))
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.ReLU(), _Dropout(dropout), nn.Linear(4 * width, width)
        )


class Transformer(nn.Module):
    """Pre-norm, with one embedding table for source, target and output. A row may hold several words."""

    lengths: Tensor

    def __init__(
        self, texts: Sequence[str], width: int, layers: int, heads: int, dropout: float, inner_dropout: float
    ) -> None:
        super().__init__()
        self.register_buffer("lengths", torch.tensor([len(text) for text in texts]), persistent=False)
        self.embedding = nn.Embedding(len(texts), width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.encoder: Any = nn.ModuleList(_Block(width, heads, inner_dropout, 1) for _ in range(layers))
        self.decoder: Any = nn.ModuleList(_Block(width, heads, inner_dropout, 2) for _ in range(layers))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.in_source, self.in_target, self.across = (_Nearness(heads) for _ in range(3))
        self.dropout = _Dropout(dropout)

    def _embed(self, ids: Tensor, places: Tensor) -> Tensor:
        x = self.embedding(ids)
        width = x.shape[2]
        rates = 1e4 ** -torch.linspace(0, 1, width // 2, device=x.device, dtype=x.dtype)
        angles = places[:, :, 1:] * rates
        x = x * math.sqrt(width) + torch.cat([angles.sin(), angles.cos()], 2)
        if torch.is_autocast_enabled(x.device.type):
            x = x.to(torch.get_autocast_dtype(x.device.type))
        return self.dropout(x)

    def encode(self, source: Tensor) -> State:
        places = _places(shifted(source), self.lengths)
        x = self._embed(source, places)
        bias = self.in_source(places, places).to(x.dtype)
        for block in self.encoder:
            normed, (attention,) = block.norms[0](x), block.attentions
            x = x + self.dropout(attention(normed, attention.project(normed), bias))
            x = x + self.dropout(block.feed_forward(block.norms[1](x)))
        memory = self.encoder_norm(x)
        sources = [block.attentions[1].project(memory) for block in self.decoder]
        return [places, source[:, :0], *sources, *(projected[:, :, :, :0].detach() for projected in sources)]

    def decode(self, state: State, inputs: Tensor) -> tuple[Tensor, State]:
        source_places, history, *cached = state
        sources, pasts = cached[: len(self.decoder)], cached[len(self.decoder) :]
        done, history = history.shape[1], torch.cat([history, inputs], 1)
        places = _places(history, self.lengths)
        x, state = self._embed(inputs, places[:, done:]), [source_places, history, *sources]
        causal = x.new_full((inputs.shape[1], history.shape[1]), _NEVER).triu(done + 1)
        own_bias = self.in_target(places[:, done:], places).to(x.dtype) + causal
        cross_bias = self.across(places[:, done:], source_places).to(x.dtype)
        for block, source, past in zip(self.decoder, sources, pasts, strict=True):
            normed, (own, cross) = block.norms[0](x), block.attentions
            state.append(torch.cat([past, own.project(normed)], 3) if done else own.project(normed))
            x = x + self.dropout(own(normed, state[-1], own_bias))
            x = x + self.dropout(cross(block.norms[1](x), source, cross_bias))
            x = x + self.dropout(block.feed_forward(block.norms[2](x)))
        return functional.linear(self.decoder_norm(x), self.embedding.weight), state


Network = Lstm | Transformer
NETWORKS: dict[str, type[Network]] = {"lstm": Lstm, "transformer": Transformer}
