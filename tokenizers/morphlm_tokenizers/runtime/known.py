"""What the annotations say about a candidate analysis: the features on which an ensemble reranks."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from math import log1p
from typing import Any

from .align import Morphs, lower_case

# The weights that hold until dev words say otherwise: a word is cut as it was annotated, and most often annotated.
PRIOR = {"listed": 8.0, "in_sentences": 8.0, "times_in_sentences": 4.0}
PRIOR |= dict.fromkeys(["morphs", "new_morphs", "morph_use", "new_pairs", "pair_use", "known_start", "known_end"], 0.0)
CONTEXT_PRIOR = {"after_word": 1.0, "before_word": 1.0, "before_ending": 0.0}


def contexts(sentence: list[str], at: int) -> list[str]:
    """One for each entry of CONTEXT_PRIOR."""
    before, after = (lower_case(sentence[i]) if 0 <= i < len(sentence) else "" for i in (at - 1, at + 1))
    return [f"{before} _", f"_ {after}", f"_ - {after[-2:]}"]


class Known:
    """`words` and `sentences` count each word's analyses, whose morphs are joined by spaces.

    `contexts` counts the neighbours of each analysis of a word that the sentences cut in several ways.
    """

    def __init__(self, tables: Mapping[str, Any]) -> None:
        self.words, self.sentences, self.contexts = tables["words"], tables["sentences"], tables["contexts"]
        analyses = {
            tuple(text.split()) for table in (self.words, self.sentences) for row in table.values() for text in row
        }
        self.morphs = Counter(morph for morphs in analyses for morph in morphs)
        self.pairs = Counter(pair for morphs in analyses for pair in pairwise(("", *morphs, "")))
        self.starts = {morphs[:n] for morphs in analyses for n in range(1, len(morphs) + 1)}
        self.ends = {morphs[n:] for morphs in analyses for n in range(len(morphs))}

    def analyses(self, word: str) -> list[Morphs]:
        return [tuple(text.split()) for table in (self.words, self.sentences) for text in table.get(word, ())]

    def features(self, word: str, morphs: Morphs) -> list[float]:
        """In the order of PRIOR."""
        text = " ".join(morphs)
        times = self.sentences.get(word, {}).get(text, 0)
        uses = [self.morphs[morph] for morph in morphs]
        pairs = [self.pairs[pair] for pair in pairwise(("", *morphs, ""))]
        start = next((morphs[:n] for n in range(len(morphs), 0, -1) if morphs[:n] in self.starts), ())
        end = next((morphs[n:] for n in range(len(morphs)) if morphs[n:] in self.ends), ())
        return [
            *(text in self.words.get(word, ()), times > 0, log1p(times), len(morphs)),
            *(uses.count(0), sum(map(log1p, uses)) / 4, pairs.count(0), sum(map(log1p, pairs)) / 4),
            *(len("".join(start)) / 3, len("".join(end)) / 3),
        ]

    def context_features(self, word: str, morphs: Morphs, around: list[str]) -> list[float]:
        seen = self.contexts.get(word, {}).get(" ".join(morphs), {})
        return [log1p(seen.get(context, 0)) for context in around]
