"""The interface between segmenting and everything else, and its plainest implementations."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

from morphlm_tokenizers.runtime.align import Morphs, cut_at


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
        seen = [lower if self.lowercase and len(lower := word.lower()) == len(word) else word for word in words]
        return [
            cut_at(word, sorted({end for _, end in spans if 0 < end < len(word)}))
            for word, spans in zip(words, self.offsets(seen), strict=True)
        ]


def segment_words(segmenter: Segmenter, words: Iterable[str]) -> dict[str, Morphs]:
    """Segment each distinct word once, in composed form, as corpora are read."""
    types = list(dict.fromkeys(words))
    composed = [unicodedata.normalize("NFC", word) for word in types]
    return dict(zip(types, segmenter.segment(composed) if types else [], strict=True))


def segment_rows(segmenter: Segmenter, rows: Sequence[str]) -> list[Morphs]:
    """Segment rows that may be phrases or sentences, word by word."""
    words = [row.split() for row in rows]
    morphs = segment_words(segmenter, chain.from_iterable(words))
    return [tuple(morph for word in row for morph in morphs[word]) for row in words]
