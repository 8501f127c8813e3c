"""Several networks as one segmenter: their n-best lists are pooled and reranked by a log-linear model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import nn

from .align import Morphs
from .known import Known, contexts
from .neural_segmenter import NBest, NeuralSegmenter

FLOOR = 1e-3  # the probability of an analysis outside a member's beam

Candidates = dict[Morphs, list[float]]  # with their features


class Ensemble(NeuralSegmenter):
    """Its `config` adds members, known, weights and context_weights."""

    def __init__(self, config: dict[str, Any], members: Sequence[NeuralSegmenter]) -> None:
        self.config, self.members = config, members
        self.network = nn.ModuleList(member.network for member in members)
        self.known = Known(config["known"])
        self.letters = {letter for member in members for letter in member.letters}

    def candidates(self, network: nn.ModuleList, words: Sequence[str], size: int) -> list[Candidates]:
        """The features are the log of the mean probability, each member's log probability, and then `Known`'s."""
        found = [
            member.search(own, [member.fold(word) for word in words], size)
            for member, own in zip(self.members, network, strict=True)
        ]
        results = []
        for word, *lists in zip(words, *found, strict=True):
            votes = {morphs: [0.0] * len(lists) for morphs in self.known.analyses(word)}
            for i, (member, (analyses, _, _)) in enumerate(zip(self.members, lists, strict=True)):
                for morphs, probability in analyses:
                    votes.setdefault(member.written_as(word, morphs), [0.0] * len(lists))[i] += probability
            results.append(
                {
                    morphs: [math.log(p + FLOOR) for p in (sum(row) / len(row), *row)]
                    + self.known.features(word, morphs)
                    for morphs, row in votes.items()
                }
            )
        return results

    def search(self, network: nn.ModuleList, words: Sequence[str], size: int, hasty: bool = False) -> list[NBest]:
        """Probabilities are shares among the candidates, so nothing is certified."""
        weights, results = np.array(self.config["weights"]), []
        for candidates in self.candidates(network, words, size):
            scores = np.array([*candidates.values()]).reshape(-1, len(weights)) @ weights
            shares = np.exp(scores - np.logaddexp.reduce(scores))
            results.append(NBest.of(zip(candidates, shares.tolist(), strict=True))._replace(certified=False))
        return results

    def in_context(self, sentences: Sequence[list[str]]) -> dict[tuple[int, int], Morphs]:
        """By sentence and place, the analyses of the words that the annotated sentences cut in several ways."""
        places = [
            (row, at, self.fold(word))
            for row, sentence in enumerate(sentences)
            for at, word in enumerate(sentence)
            if len(sentence) > 1 and self.fold(word) in self.known.contexts
        ]
        forms = sorted({form for _, _, form in places})
        found, chosen = dict(zip(forms, self.n_best(forms), strict=True)), {}
        for row, at, form in places:
            around, weights = contexts(sentences[row], at), self.config["context_weights"]
            scores = {
                morphs: share * math.exp(np.dot(weights, self.known.context_features(form, morphs, around)))
                for morphs, share in found[form].analyses
            }
            chosen[row, at] = self.written_as(sentences[row][at], max(scores, key=scores.__getitem__))
        return chosen
