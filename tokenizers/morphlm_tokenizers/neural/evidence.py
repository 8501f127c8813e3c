"""The table of substring counts that the tagger reads: what the annotations and the raw text say about a span."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from morphlm_tokenizers.methods.morfessor_plus import analyses
from morphlm_tokenizers.runtime.align import Morphs, lower_case
from morphlm_tokenizers.runtime.substrings import keys_of
from morphlm_tokenizers.settings import TokenizerSettings

PLACES = 3  # a morph is a word's first, an inner one, or its last
MAX_COUNT = 60_000  # fits float16
MIN_COUNT, MAX_CORPUS_WORDS = 2, 300_000  # words seen once are half of the table, and add nothing to F

Column = Mapping[str, float]


def place(index: int, morphs: int) -> int:
    return 0 if index == 0 else 1 if index < morphs - 1 else 2


def morph_columns(segmentations: Iterable[Morphs]) -> list[Column]:
    columns: list[Counter[str]] = [Counter() for _ in range(PLACES)]
    for morphs in segmentations:
        for index, morph in enumerate(morphs):
            columns[place(index, len(morphs))][morph] += 1
    return [*columns]


def corpus_columns(counts: Mapping[str, int], lowercase: bool, settings: TokenizerSettings) -> list[Column]:
    """From the counts of the corpus's front-end words. None, if it has too few."""
    merged = Counter[str]()
    for word, count in counts.items():
        merged[lower_case(word.strip()) if lowercase else word.strip()] += count
    common = sorted(merged, key=lambda word: (-merged[word], word))[:MAX_CORPUS_WORDS]
    words = {w: merged[w] for w in sorted(common) if merged[w] >= MIN_COUNT and len(w) > 1 and not w.isnumeric()}
    if not words:
        return []
    found = analyses(dict.fromkeys(words, 1), {}, replace(settings, max_minutes=None))
    return [*_word_columns(words), *morph_columns(morphs for analysis in found for morphs in analysis.values())]


def _word_columns(words: Mapping[str, int]) -> list[Column]:
    """How often a string is a word, how many words begin and end with it, and how many letters can come next to it."""
    columns: list[Column] = [words]
    for step in (1, -1):
        shared = Counter(w[:n] for word in words for w in [word[::step]] for n in range(1, len(w) + 1))
        variety = Counter(start[:-1] for start in shared if len(start) > 1)
        columns += [
            {s[::step]: n for s, n in shared.items() if n > 1},
            {s[::step]: n - 1 for s, n in variety.items() if n > 1},
        ]
    return columns


def make_table(columns: list[Column]) -> dict[str, Tensor]:
    """The state of a `Substrings`."""
    step = 50_000
    hashed = [
        np.concatenate([np.zeros(0, np.int64), *(keys_of(texts[i : i + step]) for i in range(0, len(texts), step))])
        for texts in map(list, columns)
    ]
    keys = np.unique(np.concatenate([[-(2**63)], *hashed]))
    counts = np.zeros((len(keys), len(columns)), np.float16)
    for i, column in enumerate(columns):
        counts[keys.searchsorted(hashed[i]), i] = np.minimum(list(column.values()), MAX_COUNT)
    return {"keys": torch.from_numpy(keys), "counts": torch.from_numpy(counts)}
