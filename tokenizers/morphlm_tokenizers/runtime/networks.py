"""The sequence-to-sequence networks of Peters and Martins (2022): an attentional LSTM and a transformer.

Both have `encode(source) -> state` and `decode(state, inputs) -> logits, state`. `decode` takes a whole target in
training and one symbol at a time in search. A state is a list of tensors whose first dimension is the row.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .pieces import PAD

State = list[Tensor]
_NEVER = -1e4  # entmax turns -inf into NaN


def pad_rows(rows: Sequence[Sequence[int]]) -> Tensor:
    padded = np.full((len(rows), max(map(len, rows))), PAD)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(padded)


def _padding_bias(source: Tensor, like: Tensor) -> Tensor:
    """[rows, 1, length], to add to attention scores."""
    return (source == PAD)[:, None].to(like.dtype) * _NEVER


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

    def __init__(self, symbols: int, width: int, layers: int, dropout: float, **_: Any) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols, width, PAD)
        self.forwards = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(layers))
        self.backwards = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(layers))
        self.decoders = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(layers))
        self.queries = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(layers))
        self.mixers = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(layers))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2 * layers))
        self.output = nn.Linear(width, symbols)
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
        return [x, _padding_bias(source, x), *[blank] * (2 * len(self.decoders))]

    def decode(self, state: State, inputs: Tensor) -> tuple[Tensor, State]:
        memory, bias, *carried = state
        x, state = self.embedding(inputs), [memory, bias]
        for i, (lstm, query, mixer) in enumerate(zip(self.decoders, self.queries, self.mixers, strict=True)):
            hidden, (h, c) = lstm(self.dropout(x), (carried[2 * i][None], carried[2 * i + 1][None]))
            context = (query(hidden) @ memory.mT / math.sqrt(x.shape[2]) + bias).softmax(2) @ memory
            x = self.norms[len(self.decoders) + i](mixer(self.dropout(torch.cat([hidden, context], 2))).tanh())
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
        weights = (query @ keys.mT * query.shape[3] ** -0.5 + bias[:, None]).softmax(3)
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
    """Pre-norm, with sinusoidal positions and one embedding table for source, target and output."""

    def __init__(self, symbols: int, width: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.encoder: Any = nn.ModuleList(_Block(width, heads, dropout, 1) for _ in range(layers))
        self.decoder: Any = nn.ModuleList(_Block(width, heads, dropout, 2) for _ in range(layers))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = _Dropout(0.1)  # on the residual branches; `dropout` is for attention and activations

    def _embed(self, ids: Tensor, first: int) -> Tensor:
        x = self.embedding(ids)
        width = x.shape[2]
        rates = 1e4 ** -torch.linspace(0, 1, width // 2, device=x.device, dtype=x.dtype)
        angles = torch.arange(first, first + ids.shape[1], device=x.device)[:, None] * rates
        x = x * math.sqrt(width) + torch.cat([angles.sin(), angles.cos()], 1)
        if torch.is_autocast_enabled(x.device.type):
            x = x.to(torch.get_autocast_dtype(x.device.type))
        return self.dropout(x)

    def encode(self, source: Tensor) -> State:
        x = self._embed(source, 0)
        bias = _padding_bias(source, x)
        for block in self.encoder:
            normed, (attention,) = block.norms[0](x), block.attentions
            x = x + self.dropout(attention(normed, attention.project(normed), bias))
            x = x + self.dropout(block.feed_forward(block.norms[1](x)))
        memory = self.encoder_norm(x)
        sources = [block.attentions[1].project(memory) for block in self.decoder]
        return [bias, *sources, *(projected[:, :, :, :0].detach() for projected in sources)]

    def decode(self, state: State, inputs: Tensor) -> tuple[Tensor, State]:
        layers = len(self.decoder)
        bias, sources, pasts = state[0], state[1 : 1 + layers], state[1 + layers :]
        done, new = pasts[0].shape[3], inputs.shape[1]
        x, state = self._embed(inputs, done), [bias, *sources]
        causal = x.new_full((1, new, done + new), _NEVER).triu(done + 1)
        for block, source, past in zip(self.decoder, sources, pasts, strict=True):
            normed, (own, cross) = block.norms[0](x), block.attentions
            state.append(torch.cat([past, own.project(normed)], 3) if done else own.project(normed))
            x = x + self.dropout(own(normed, state[-1], causal))
            x = x + self.dropout(cross(block.norms[1](x), source, bias))
            x = x + self.dropout(block.feed_forward(block.norms[2](x)))
        return functional.linear(self.decoder_norm(x), self.embedding.weight), state


Network = Lstm | Transformer
NETWORKS: dict[str, type[Network]] = {"lstm": Lstm, "transformer": Transformer}
