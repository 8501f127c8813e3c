"""Align canonical morphemes, which need not spell their word, to cuts in the word."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from rapidfuzz.distance import Levenshtein

Morphs = tuple[str, ...]
MAX_WORD_CHARS = 64  # some work is quadratic in a word's length, so longer words are taken in parts


def lower_case(word: str) -> str:
    """Unless that would move its letters."""
    return lower if len(lower := word.lower()) == len(word) else word


def lower_analysis(word: str, morphs: Morphs) -> tuple[str, Morphs]:
    return lower_case(word), tuple(map(lower_case, morphs))


def cut_at(word: str, cuts: Sequence[int]) -> Morphs:
    """`cut_at("cats", [3])` gives `("cat", "s")`."""
    return tuple(word[start:end] for start, end in pairwise([0, *cuts, len(word)]))


def surface_cuts(word: str, morphs: Sequence[str]) -> list[int]:
    """Rising positions strictly inside `word`: `tries` as `try s` gives `[4]`. A cut at a space falls after it."""
    spelt = "".join(morphs)
    cuts = list(accumulate(map(len, morphs[:-1])))
    if cuts and spelt != word:
        cuts = _carry_over(cuts, spelt, word)
    return sorted({cut for cut in cuts if 0 < cut < len(word)})


def surface_morphs(word: str, morphs: Sequence[str]) -> Morphs:
    return cut_at(word, surface_cuts(word, morphs))


def cuts_of(segmenter: Any, words: Iterable[str]) -> dict[str, list[int]]:
    """Where to cut front-end words, given without their space. Digits and single characters are not asked about."""
    asked = [word for word in words if len(word) > 1 and not word.isnumeric()]
    return {word: surface_cuts(word, morphs) for word, morphs in zip(asked, segmenter.segment(asked), strict=True)}


def _carry_over(cuts: list[int], spelt: str, word: str) -> list[int]:
    """Move each cut with the letter after it, so extra letters join the morph before: `runn|ing` from `run ing`."""
    if len(spelt.lower()) == len(spelt) and len(word.lower()) == len(word):
        spelt, word = spelt.lower(), word.lower()
    # Reversed, since ties then match letters as late as possible, and it is stems that change, more than endings.
    moved = {}
    for tag, start, end, word_start, _ in Levenshtein.opcodes(spelt[::-1], word[::-1]).as_list():
        for i in range(start, end):
            moved[len(spelt) - 1 - i] = len(word) - word_start - (0 if tag == "delete" else i - start + 1)
    return [moved[cut] for cut in cuts if cut < len(spelt)]
