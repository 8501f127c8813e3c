"""The interface between segmenting and everything else, and its plainest implementations."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

from morphlm_tokenizers.collector import collector_paused
from morphlm_tokenizers.runtime.align import Morphs, cut_at, lower_case


class Segmenter(Protocol):
    def segment(self, words: Sequence[str]) -> list[Morphs]:
        """`["cats", "go"]` gives `[("cat", "s"), ("go",)]`. The words hold no spaces."""


class LeaveAsIs:
    def segment(self, words: Sequence[str]) -> list[Morphs]:
        return [(word,) for word in words]


@dataclass(frozen=True)
class TokenizerSegmenter:
    """Cuts a word where a tokenizer's offsets do, so marks such as `##` and byte pieces never show."""

    offsets: Callable[[list[str]], Iterable[Sequence[tuple[int, int]]]]
    lowercase: bool = False  # the tokenizer learnt from lower-cased text

    def segment(self, words: Sequence[str]) -> list[Morphs]:
        seen = list(map(lower_case, words) if self.lowercase else words)
        return [
            cut_at(word, sorted({end for _, end in spans if 0 < end < len(word)}))
            for word, spans in zip(words, self.offsets(seen), strict=True)
        ]


@collector_paused()
def segment_words(segmenter: Segmenter, words: Iterable[str]) -> dict[str, Morphs]:
    """Segment each distinct word once, in composed form, as corpora are read."""
    types = list(dict.fromkeys(words))
    composed = [unicodedata.normalize("NFC", word) for word in types]
    return dict(zip(types, segmenter.segment(composed) if types else [], strict=True))


def segment_sentences(segmenter: Segmenter, sentences: Sequence[list[str]]) -> list[list[Morphs]]:
    """Word by word, except where the segmenter can tell from a word's neighbours how to cut it."""
    morphs = segment_words(segmenter, chain.from_iterable(sentences))
    rows = [[morphs[word] for word in sentence] for sentence in sentences]
    if in_context := getattr(segmenter, "in_context", None):
        composed = [[unicodedata.normalize("NFC", word) for word in sentence] for sentence in sentences]
        for (row, at), analysis in in_context(composed).items():
            rows[row][at] = analysis
    return rows


def segment_rows(segmenter: Segmenter, rows: Sequence[str]) -> list[Morphs]:
    """The morphs of rows that may be words, phrases or sentences."""
    return [tuple(chain.from_iterable(row)) for row in segment_sentences(segmenter, [row.split() for row in rows])]
