"""Rules that force a cut between certain letters, and the regular expression that applies them.

A unigram model cannot cut `l|i` in one word and keep `li` in another. A rule can, by the letters on either side.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from morphlm_tokenizers.imitation.lattice import Flags, Floats

# Letters before and after the cut, the most general first. A word's edge counts as a letter.
SHAPES = ((1, 1), (1, 2), (2, 1), (2, 2), (3, 2), (2, 3), (3, 3), (4, 2), (4, 3), (3, 4), (5, 3), (5, 5), (7, 7))
MAX_HARM = 0.02  # the wrong cuts that a rule may force, as a share of the missed ones that it mends
_BASE = np.uint64(0x9E3779B97F4A7C15)

Rule = tuple[str, str]  # a newline stands for the word's edge


class RuleLearner:
    """Arrays have an entry for each position in the words, joined by newlines, and speak of a cut before it."""

    def __init__(self, words: Sequence[str], counts: Floats, taught: Flags) -> None:
        self.text = "\n".join(words) + "\n"
        self.codes = np.frombuffer(self.text.encode("utf-32-le"), "<u4").astype(np.uint64)
        self.weights = counts.repeat([len(word) + 1 for word in words])
        self.taught, self.forced = taught, np.zeros_like(taught)
        self.rules: list[Rule] = []
        letters = ~np.isin(self.codes, [ord("\n"), ord(" ")])
        self.inner = np.flatnonzero(letters & np.roll(letters, 1))

    def learn(self, made: Flags, least_gain: float) -> None:
        """Add rules for the teacher's cuts that were not `made`."""
        weights, taught = self.weights[self.inner], self.taught[self.inner]
        for before, after in SHAPES:
            keys = self._hash(range(-1, -1 - before, -1)) * _BASE ** np.uint64(20) + self._hash(range(after))
            missed = taught & ~(made | self.forced)[self.inner]
            kinds, examples, which = np.unique(keys[missed], return_index=True, return_inverse=True)
            if not len(kinds):
                return
            kind = kinds.searchsorted(keys).clip(max=len(kinds) - 1)
            matches = kinds[kind] == keys
            gain = np.bincount(which, weights[missed])
            harm = np.bincount(kind, weights * (matches & ~taught), len(kinds))
            good = (gain >= least_gain) & (harm <= MAX_HARM * gain)
            self.forced[self.inner[matches & good[kind]]] = True
            self.rules += [self._rule(at, before, after) for at in self.inner[missed][examples[good]].tolist()]

    def _hash(self, offsets: Iterable[int]) -> Any:
        keys, inside = np.zeros(len(self.inner), np.uint64), np.ones(len(self.inner), np.bool_)
        for offset in offsets:
            codes = self.codes.take(self.inner + offset, mode="wrap")
            keys = (keys + codes * inside) * _BASE
            inside &= codes != ord("\n")
        return keys

    def _rule(self, at: int, before: int, after: int) -> Rule:
        left = self.text[at - before : at] if at >= before else "\n" + self.text[:at]
        return "".join(left.rpartition("\n")[1:]), "".join(self.text[at : at + after].partition("\n")[:2])


def pattern_of(rules: Iterable[Rule]) -> str:
    """Matches the letter after each forced cut in a word. It is a trie, so its cost hardly grows with the rules."""
    trie: dict[str, Any] = {}
    for left, right in sorted(rules):
        steps = [r"\z" if letter == "\n" else re.escape(letter) for letter in right]
        for n in range(1, len(left) + 1):
            steps.append("(?<=" + re.escape(left[-n:] + right.rstrip("\n")).replace("\\\n", r"\A") + ")")
        node = trie
        for step in (*steps, ""):
            node = node.setdefault(step, {})

    def written(node: dict[str, Any]) -> str:
        if "" in node:
            return ""
        branches = [step + written(rest) for step, rest in node.items()]
        return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"

    return f"(?={written(trie)})."
