"""A tagger: every letter gets a label at once, which says what the letter becomes and whether a morph ends there.

Labels are templates, in which `COPY` is the letter and a space ends a morph: `baked` is `C`, `C`, `Ce `, `C`, `C `.
A labelling scores the sum of its labels and of the spans between its cuts (a semi-Markov CRF; Sarawagi and Cohen,
2004), so it can weigh what the corpus and the annotations say about a whole morph.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .align import MAX_WORD_CHARS
from .layers import NEVER, Dropout, pad_rows, read_both_ways
from .neural_segmenter import NBest, NeuralSegmenter
from .pieces import PAD, UNKNOWN
from .substrings import Substrings

COPY = "\t"  # no word or morph holds whitespace
SPAN_WIDTH, LONGEST_SPAN = 32, 12  # longer spans share one length embedding


class TaggerNetwork(nn.Module):
    def __init__(self, symbols: int, labels: int, width: int, layers: int, dropout: float, table: list[int]) -> None:
        super().__init__()
        self.substrings = Substrings(*table)
        features = 2 * table[1]
        self.embedding = nn.Embedding(symbols, width, PAD)
        self.halves = nn.Linear(2 * features, width)
        self.forwards = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(layers))
        self.backwards = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(layers))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))
        self.output = nn.Linear(width, labels)
        self.edges = nn.Linear(width, 2 * SPAN_WIDTH)
        self.evidence = nn.Linear(features, SPAN_WIDTH)
        self.kinds = nn.Parameter(0.3 * torch.randn(4 * LONGEST_SPAN, SPAN_WIDTH))
        self.span_score = nn.Parameter(torch.zeros(SPAN_WIDTH))
        self.dropout = Dropout(dropout)

    def forward(self, ids: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        """Scores of the labels, [words, length, labels], and of the spans, [words, last letter, first letter]."""
        words, length = ids.shape
        lengths, steps = (ids != PAD).sum(1), torch.arange(length, device=ids.device)
        first, last = torch.triu_indices(length, length, device=ids.device)
        counts = counts.to(self.kinds.dtype)
        features = torch.cat([counts.log1p() / 2, counts.sign()], 2)

        # Each letter is told about the two halves that a cut after it would leave.
        after, end = steps + 1, lengths[:, None] - 1
        rest = (after * length - after * steps // 2 + end - after) * (after <= end)
        rests = features.gather(1, rest[:, :, None].expand(-1, -1, features.shape[2])) * (after <= end)[:, :, None]
        x = self.embedding(ids) + self.halves(torch.cat([features[:, :length], rests], 2))
        layers = zip(self.forwards, self.backwards, self.norms, strict=True)
        x = self.dropout(read_both_ways(x, lengths, layers, self.dropout))

        starts, ends = self.edges(x).chunk(2, 2)
        kind = 4 * (last - first).clamp(max=LONGEST_SPAN - 1) + 2 * (first == 0) + (last == end)
        hidden = self.evidence(features) + functional.embedding(kind, self.kinds)
        hidden = hidden.add_(starts.index_select(1, first)).add_(ends.index_select(1, last)).relu_()
        spans = hidden.new_zeros(words, length * length).index_copy(1, last * length + first, hidden @ self.span_score)
        return self.output(x), spans.view(words, length, length)


def futures(joins: Tensor, cuts: Tensor, spans: Tensor, lengths: Tensor, add: Callable[..., Tensor]) -> list[Tensor]:
    """For each letter, the score of all from there on, by where its morph began: [words, length + 1].

    `joins` and `cuts` are each letter's score if no morph ends there, and if one does. With `torch.maximum` as `add`
    it is the best labelling's score, and with `torch.logaddexp` that of them all.
    """
    steps = torch.arange(joins.shape[1], device=joins.device)
    joins = joins.masked_fill(steps == lengths[:, None] - 1, NEVER).masked_fill(steps >= lengths[:, None], 0)
    closing = functional.pad(spans + cuts[:, :, None], (0, 1)).masked_fill(
        (steps >= lengths[:, None])[:, :, None], NEVER
    )
    scores = [joins.new_zeros(len(joins), len(steps) + 1)]
    for at, join, close in reversed([*zip(range(len(steps)), joins.unbind(1), closing.unbind(1), strict=True)]):
        scores.append(add(scores[-1] + join[:, None], close + scores[-1][:, at + 1, None]))
    return scores[::-1]


class Tagger(NeuralSegmenter):
    """Its `config` adds shape, letters and labels, of which those that end no morph come first."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        self.letters: dict[str, int] = {letter: i for i, letter in enumerate(config["letters"], UNKNOWN + 1)}
        self.labels: list[str] = config["labels"]
        self.joining = sum(" " not in label for label in self.labels)
        self.network = TaggerNetwork(UNKNOWN + 1 + len(self.letters), len(self.labels), **config["shape"]).eval()

    def ids(self, words: Sequence[str]) -> Tensor:
        return pad_rows([[self.letters.get(letter, UNKNOWN) for letter in word] for word in words])

    def log_total(self, labels: Tensor, spans: Tensor, lengths: Tensor) -> Tensor:
        joins, cuts = labels[:, :, : self.joining].logsumexp(2), labels[:, :, self.joining :].logsumexp(2)
        return futures(joins, cuts, spans, lengths, torch.logaddexp)[0][:, 0]

    def search(self, network: TaggerNetwork, words: Sequence[str], size: int, hasty: bool = False) -> list[NBest]:
        if not all(0 < len(word) <= MAX_WORD_CHARS for word in words):
            raise ValueError(f"the tagger's n-best lists are for words of 1 to {MAX_WORD_CHARS} characters")
        ids = self.ids(words).to(network.kinds.device)
        labels, spans = network(ids, network.substrings(words))
        lengths = (ids != PAD).sum(1)
        paths, scores = self._best_paths(labels, spans, lengths, size)
        shares = (scores - self.log_total(labels, spans, lengths)[:, None]).exp()
        least = 0.5 / size if hasty else 1e-5  # of the best one's probability
        return [
            NBest.of([(self._spell(word, path), p) for path, p in zip(best, ps, strict=True) if p > least * ps[0]])
            for word, best, ps in zip(words, paths.tolist(), shares.tolist(), strict=True)
        ]

    def _spell(self, word: str, path: list[int]) -> tuple[str, ...]:
        labels = [self.labels[i].replace(COPY, letter) for letter, i in zip(word, path, strict=False)]
        return tuple("".join(labels).split())

    def _best_paths(self, labels: Tensor, spans: Tensor, lengths: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """The `size` best labellings and their scores. The beam ranks by the best possible future, so it is exact."""
        join, cut = (part.topk(min(size, part.shape[2])) for part in labels.tensor_split([self.joining], 2))
        ahead = futures(join.values[:, :, 0], cut.values[:, :, 0], spans, lengths, torch.maximum)
        options = torch.cat([join.indices, cut.indices + self.joining], 2)
        cutting = options[0, 0] >= self.joining
        steps = torch.arange(labels.shape[1], device=labels.device)
        values = torch.cat([join.values.masked_fill((steps == lengths[:, None] - 1)[:, :, None], NEVER), cut.values], 2)
        # Past its word's end, a path has one free option.
        values[steps >= lengths[:, None]] = functional.pad(values.new_zeros(1), (0, len(cutting) - 1), value=NEVER)

        scores = functional.pad(values.new_zeros(len(labels), 1), (0, size - 1), value=NEVER)
        begun = torch.zeros_like(scores, dtype=torch.long)
        paths = begun.new_zeros(*begun.shape, len(steps))
        for at in range(len(steps)):
            grown = scores[:, :, None] + values[:, at, None] + cutting * spans[:, at].gather(1, begun)[:, :, None]
            starts = torch.where(cutting, at + 1, begun[:, :, None]).flatten(1)
            chosen = (grown.flatten(1) + ahead[at + 1].gather(1, starts)).topk(size).indices
            scores, begun = grown.flatten(1).gather(1, chosen), starts.gather(1, chosen)
            paths = paths.gather(1, (chosen // len(cutting))[:, :, None].expand_as(paths))
            paths[:, :, at] = options[:, at].gather(1, chosen % len(cutting))
        return paths, scores
