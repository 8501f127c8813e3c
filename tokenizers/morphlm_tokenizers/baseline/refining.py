"""Segment Morfessor's own lexicon, whose frequent morphs are often a stem with its ending or linking letter.

Morfessor keeps `folke` and `ningen` whole because many words use them. Here each morph counts once, and is explained
either as new letters or as two other morphs, with separate distributions for the left and the right part. So `e` is
learnt as a thing that follows, and `folk|e` wins, while `s|lange` does not.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import pairwise

from morphlm_tokenizers.runtime.align import Morphs

ROUNDS = 5  # of expectation maximisation


def refine(segmentations: Mapping[str, Morphs], odds: float, settled: Collection[str] = ()) -> dict[str, Morphs]:
    """`odds` multiplies the prior odds of a split. The `settled` morphs stay whole."""
    counts = Counter(morph for morphs in segmentations.values() for morph in morphs)
    total = sum(map(math.sqrt, counts.values()))
    usage = {morph: math.sqrt(count) / total for morph, count in counts.items()}
    spelling = _spelling_probabilities(counts)
    splits = {
        morph: {
            (morph[:i], morph[i:]): 0.0 for i in range(1, len(morph)) if morph[:i] in counts and morph[i:] in counts
        }
        for morph in counts
        if morph not in settled
    }
    splits = {morph: dict.fromkeys(pairs, 1 / (len(pairs) + 1)) for morph, pairs in splits.items() if pairs}
    for _ in range(ROUNDS if splits else 0):
        lefts, rights = defaultdict[str, float](float), defaultdict[str, float](float)
        for shares in splits.values():
            for (left, right), share in shares.items():
                lefts[left] += share
                rights[right] += share
        made = sum(lefts.values()) or 1e-9
        prior = made / len(counts)
        for morph, shares in splits.items():
            # A morph's own share is left out, so that it is no evidence for itself.
            weights = {
                (a, b): odds * prior * ((lefts[a] - own) / made + usage[a]) * ((rights[b] - own) / made + usage[b]) / 4
                for (a, b), own in shares.items()
            }
            whole = sum(weights.values()) + (1 - prior) * spelling[morph]
            splits[morph] = {pair: weight / whole for pair, weight in weights.items()}

    @cache
    def parts(morph: str) -> Morphs:
        shares = splits.get(morph, {})
        if sum(shares.values()) < 0.5:
            return (morph,)
        left, right = max(shares, key=shares.__getitem__)
        return parts(left) + parts(right)

    return {word: tuple([part for morph in morphs for part in parts(morph)]) for word, morphs in segmentations.items()}


def _spelling_probabilities(morphs: Iterable[str]) -> dict[str, float]:
    """Under a bigram model of the lexicon's letters."""
    bigrams = {morph: list(pairwise(f" {morph} ")) for morph in morphs}
    pairs = Counter(pair for row in bigrams.values() for pair in row)
    firsts = Counter(first for first, _ in pairs.elements())
    chance = {pair: (count + 0.1) / (firsts[pair[0]] + 0.1 * len(firsts)) for pair, count in pairs.items()}
    return {morph: math.prod(map(chance.__getitem__, row)) for morph, row in bigrams.items()}
