"""Morfessor Baseline with the morfessor library's search: slow, and the oracle for ours."""

from collections.abc import Mapping
from functools import partial

import morfessor
import numpy as np

from morphlm_tokenizers.baseline.export import train_with
from morphlm_tokenizers.baseline.fitting import annotation_weight
from morphlm_tokenizers.segmenter import Morphs
from morphlm_tokenizers.settings import TokenizerSettings


class LibrarySearch:
    def __init__(self, words: Mapping[str, int], annotations: Mapping[str, Morphs], settings: TokenizerSettings):
        self.words = words
        self._random = np.random.default_rng(settings.seed)
        self.model = morfessor.BaselineModel(forcesplit_list=list(settings.force_split))
        self.model.load_data((count, word) for word, count in words.items())
        self._settings = settings
        self._analyses = {word: [list(morphs)] for word, morphs in annotations.items()}
        self.set_weight(settings.corpus_weight)

    def set_weight(self, weight: float) -> None:
        self.model.set_corpus_weight_updater(weight)
        if self._analyses:
            words, annotated = sum(self.words.values()), len(self._analyses)
            self.model.set_annotations(self._analyses, annotation_weight(self._settings, weight, words, annotated))
        self.model._epoch_update(0)  # brings the annotations' cost up to date; it has no public name

    def adopt(self, segmentations: Mapping[str, Morphs]) -> None:
        """Take over another search's result, to price it.

        The library's own `load_segmentations` nests morphs to the right, and so splits any morph that equals a tail.
        """
        for word, morphs in segmentations.items():
            self.model._set_compound_analysis(word, morphs, ptype="flat")

    def epoch(self) -> None:
        """The loop of `train_batch`, but in the order that our search takes under the same seed."""
        words = list(self.words)
        for i in self._random.permutation(len(words)):
            self.model._recursive_optimize(words[i])

    def cost(self) -> float:
        return float(self.model.get_cost())

    def long_morphs(self) -> int:
        return sum(len(morph) > 1 for morph, _ in self.model.get_constructions())

    def segmentations(self) -> dict[str, Morphs]:
        return {word: tuple(self.model.segment(word)) for word in self.words}


train = partial(train_with, LibrarySearch)
