"""What all trained networks do as segmenters: long words, capitals, and answers that no batch changes."""

import copy
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch

from .align import MAX_WORD_CHARS, Morphs, lower_case, surface_morphs

MAX_LANES = 4  # a quarter of the work holds the interpreter's lock
GPU_BATCH_FACTOR = 16  # a GPU waits for Python unless each operation is large
CLOSE_CALL = 1e-3  # relative; far above what rounding can move
_LOADED_IN = os.getpid()


class NBest(NamedTuple):
    analyses: list[tuple[Morphs, float]]  # most probable first; sequences that spell one analysis are summed
    mass: float  # the probability inside the beam
    certified: bool  # no sequence is more probable than the best in the beam

    @classmethod
    def of(cls, hypotheses: Iterable[tuple[Morphs, float]]) -> "NBest":
        totals: dict[Morphs, float] = {}
        mass = best = 0.0
        for morphs, probability in hypotheses:
            mass, best = mass + probability, max(best, probability)
            if morphs:
                totals[morphs] = totals.get(morphs, 0.0) + probability
        # If the first outweighs all that the search left out, nothing left out can beat it.
        return cls(sorted(totals.items(), key=lambda item: -item[1]), mass, best > 1 - mass)


def in_case_of(word: str, morphs: Morphs) -> Morphs:
    """Give lower-case morphemes the word's capitals: `Tries` and `try s` give `Try s`."""
    if "".join(morphs) == word.lower():
        return surface_morphs(word, morphs)
    if word.isupper():
        return tuple(map(str.upper, morphs))
    return (morphs[0].capitalize(), *morphs[1:]) if word[0].isupper() else morphs


def _in_lanes(work: Callable[[Any], Any], batches: list[Any]) -> list[Any]:
    """These operations are too small to share out well, so threads take a batch each."""
    threads = torch.get_num_threads()
    lanes = min(threads, len(batches), MAX_LANES)
    if lanes < 2:
        return list(map(work, batches))
    try:
        with ThreadPoolExecutor(lanes, initializer=torch.set_num_threads, initargs=(threads // lanes,)) as pool:
            return list(pool.map(work, batches))
    finally:
        torch.set_num_threads(threads)


class NeuralSegmenter(ABC):
    """`config` is what `segmenter.json` holds. All kinds have method, network, beam_size, lowercase and surface."""

    config: dict[str, Any]
    network: Any
    letters: Collection[str]  # those that it has met
    batch_words = 256

    @abstractmethod
    def search(self, network: Any, words: Sequence[str], size: int, hasty: bool = False) -> list[NBest]:
        """One batch of folded words, with `network` or its copy in another precision.

        A `hasty` search may leave out what can neither win nor come close. Its first analysis is the same.
        """

    def save(self, config: Path, weights: Path) -> None:
        config.write_text(json.dumps(self.config, ensure_ascii=False), encoding="utf-8")
        weights.write_bytes(safetensors.torch.save(self.network.state_dict()))

    def segment(self, words: Sequence[str]) -> list[Morphs]:
        """Canonical morphemes. Every word gets an answer, if only itself."""
        parts = [[word[i : i + MAX_WORD_CHARS] for i in range(0, len(word), MAX_WORD_CHARS)] for word in words]
        forms = list({self.fold(part): None for row in parts for part in row})
        found = dict(zip(forms, self.n_best(forms, hasty=True), strict=True))
        return [tuple([m for part in row for m in self.answer(part, found[self.fold(part)])]) for row in parts]

    def n_best(self, words: Sequence[str], beam_size: int | None = None, *, hasty: bool = False) -> list[NBest]:
        if os.getpid() != _LOADED_IN:
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
        size = beam_size or self.config["beam_size"]
        results = self._in_batches(self.network, words, size, hasty)
        # Rounding differs with the batch and the device. Where it could pick the winner, double precision does.
        close = [
            i for i, (best, _, _) in enumerate(results) if len(best) > 1 and best[1][1] > (1 - CLOSE_CALL) * best[0][1]
        ]
        if close:
            exact = self._in_batches(copy.deepcopy(self.network).double(), [words[i] for i in close], size, hasty)
            for i, result in zip(close, exact, strict=True):
                results[i] = result
        return results

    def _in_batches(self, network: Any, words: Sequence[str], size: int, hasty: bool) -> list[NBest]:
        order = sorted(range(len(words)), key=lambda i: -len(words[i]))
        on_gpu = next(network.parameters()).is_cuda
        step = self.batch_words * (GPU_BATCH_FACTOR if on_gpu else 1)
        batches = [order[first : first + step] for first in range(0, len(order), step)]

        @torch.inference_mode()
        def search(batch: list[int]) -> list[NBest]:
            return self.search(network, [self.fold(words[i]) for i in batch], size, hasty)

        results = map(search, batches) if on_gpu else _in_lanes(search, batches)
        found = dict(zip(order, chain.from_iterable(results), strict=True))
        return [found[i] for i in range(len(words))]

    def fold(self, word: str) -> str:
        return lower_case(word) if self.config["lowercase"] else word

    def answer(self, word: str, found: NBest) -> Morphs:
        return self.written_as(word, found.analyses[0][0]) if found.analyses else (word,)

    def written_as(self, word: str, morphs: Morphs) -> Morphs:
        """The analysis of a word's folded form, as an analysis of the word."""
        if "".join(morphs) == word:
            return morphs
        seen = self.fold(word)
        # The network cannot write a letter that it has never met.
        if self.config["surface"] or any(letter not in self.letters for letter in seen):
            return surface_morphs(word, morphs)
        return morphs if word == seen else in_case_of(word, morphs)
