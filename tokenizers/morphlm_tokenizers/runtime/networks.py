"""The sequence-to-sequence networks of Peters and Martins (2022): an attentional LSTM and a transformer.

Both have `encode(source) -> state` and `decode(state, inputs) -> logits, state`. `decode` takes a whole target in
training and one symbol at a time in search. A state is a list of tensors whose first dimension is the row. In search a
row is a hypothesis, except in the first `shared` tensors, where it is a word: copying those would be the main cost.

Positions count characters, not symbols, so a place in the target has about the position of its place in the word.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import NEVER, Dropout, read_both_ways
from .pieces import END, PAD

State = list[Tensor]
_ROOM = 4  # steps by which the search's cache grows at a time


class Seats(NamedTuple):
    """Where each hypothesis is in a grid of words by places in the beam."""

    taken: Tensor
    words: int
    size: int

    def by_word(self, x: Tensor) -> Tensor:
        grid = x.new_zeros(self.words * self.size, *x.shape[1:]).index_copy_(0, self.taken, x)
        return grid.unflatten(0, (self.words, self.size))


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
        table = functional.pad(self.SCALE * self.table, (0, 1), value=NEVER)
        return table.gather(1, column.flatten().expand(len(table), -1)).unflatten(1, column.shape).transpose(0, 1)


class Lstm(nn.Module):
    """Every decoder layer attends, and the next reads what it found. Unlike input feeding, this is parallel in time."""

    lengths: Tensor
    shared = 0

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
        self.dropout = Dropout(dropout)

    def encode(self, source: Tensor) -> State:
        layers = zip(self.forwards, self.backwards, self.norms, strict=False)
        x = read_both_ways(self.embedding(source), (source != PAD).sum(1), layers, self.dropout)
        blank = x.new_zeros(len(x), x.shape[2])
        return [x, _places(shifted(source), self.lengths), source[:, :0], *[blank] * (2 * len(self.decoders))]

    def decode(self, state: State, inputs: Tensor, seats: Seats | None = None) -> tuple[Tensor, State]:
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
        self.dropout = Dropout(dropout)

    def project(self, x: Tensor) -> Tensor:
        """Keys and values: [rows, heads, 2, length, head size], the order in which a product needs no copy of them."""
        return self.key_value(x).unflatten(2, (2, self.heads, -1)).permute(0, 3, 2, 1, 4).contiguous()

    def forward(self, x: Tensor, projected: Tensor, bias: Tensor, seats: Seats | None = None) -> Tensor:
        """With `seats`, `projected` and `bias` have a row for each word, and `x` one for each hypothesis."""
        query = seats.by_word(self.query(x)[:, 0]) if seats else self.query(x)
        query = query.unflatten(2, (self.heads, -1)).transpose(1, 2)
        keys, values = projected.unbind(2)
        if self.training:  # the fused kernel gives no gradient for the bias
            mixed = self.dropout(torch.add(bias, query @ keys.mT, alpha=query.shape[3] ** -0.5).softmax(3)) @ values
        else:
            mixed = functional.scaled_dot_product_attention(query, keys, values, bias)
        mixed = mixed.transpose(1, 2).flatten(2)
        return self.output(mixed.flatten(0, 1).index_select(0, seats.taken)[:, None] if seats else mixed)


def _appended(past: Tensor, done: int, new: Tensor) -> Tensor:
    """The first `done` keys and values, then the new. Spare room saves copying them all at every step."""
    end = done + new.shape[3]
    if end > past.shape[3]:
        past = torch.cat([past[:, :, :, :done], new.repeat(1, 1, 1, _ROOM, 1)], 3)
    past[:, :, :, done:end] = new
    return past


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float, attentions: int) -> None:
        super().__init__()
        self.attentions: Any = nn.ModuleList(_Attention(width, heads, dropout) for _ in range(attentions))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(attentions + 1))
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.ReLU(inplace=True), Dropout(dropout), nn.Linear(4 * width, width)
        )

    def fed_forward(self, x: Tensor) -> Tensor:
        # Unflattened, the ReLU would change a view in place, which costs the backward pass a copy.
        return self.feed_forward(self.norms[-1](x).flatten(0, 1)).view_as(x)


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
        self.shared = layers
        self.in_source, self.in_target, self.across = (_Nearness(heads) for _ in range(3))
        self.dropout = Dropout(dropout)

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
            x = x + self.dropout(block.fed_forward(x))
        memory = self.encoder_norm(x)
        sources = [block.attentions[1].project(memory) for block in self.decoder]
        return [*sources, places, source[:, :0], *(projected[:, :, :, :0].detach() for projected in sources)]

    def decode(self, state: State, inputs: Tensor, seats: Seats | None = None) -> tuple[Tensor, State]:
        sources, (source_places, history, *pasts) = state[: self.shared], state[self.shared :]
        done, history = history.shape[1], torch.cat([history, inputs], 1)
        places = _places(history, self.lengths)
        x, state = self._embed(inputs, places[:, done:]), [*sources, source_places, history]
        causal = x.new_full((inputs.shape[1], history.shape[1]), NEVER).triu(done + 1)
        own_bias = self.in_target(places[:, done:], places).to(x.dtype) + causal
        cross_bias = self.across(places[:, done:], source_places).to(x.dtype)
        if seats:
            cross_bias = seats.by_word(cross_bias[:, :, 0]).transpose(1, 2)
        for block, source, past in zip(self.decoder, sources, pasts, strict=True):
            normed, (own, cross) = block.norms[0](x), block.attentions
            state.append(_appended(past, done, own.project(normed)) if done else own.project(normed))
            x = x + self.dropout(own(normed, state[-1][:, :, :, : history.shape[1]] if done else state[-1], own_bias))
            x = x + self.dropout(cross(block.norms[1](x), source, cross_bias, seats))
            x = x + self.dropout(block.fed_forward(x))
        return functional.linear(self.decoder_norm(x), self.embedding.weight), state


Network = Lstm | Transformer
NETWORKS: dict[str, type[Network]] = {"lstm": Lstm, "transformer": Transformer}
