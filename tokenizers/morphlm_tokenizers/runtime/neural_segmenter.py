"""A trained network as a segmenter."""

import copy
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch

from .align import Morphs, surface_morphs
from .beam import Beam, beam_search
from .networks import NETWORKS, Network
from .pieces import END, Pieces

MAX_WORD_CHARS = 64  # longer words are segmented in parts
BATCH_WORDS = 256
CLOSE_CALL = 1e-3  # relative; far above what rounding can move
_LOADED_IN = os.getpid()


class NBest(NamedTuple):
    analyses: list[tuple[Morphs, float]]  # most probable first; piece sequences that spell one analysis are summed
    mass: float  # the probability inside the beam
    certified: bool  # no piece sequence is more probable than the best in the beam


def in_case_of(word: str, morphs: Morphs) -> Morphs:
    """Give lower-case morphemes the word's capitals: `Tries` and `try s` give `Try s`."""
    if "".join(morphs) == word.lower():
        return surface_morphs(word, morphs)
    if word.isupper():
        return tuple(map(str.upper, morphs))
    return (morphs[0].capitalize(), *morphs[1:]) if word[0].isupper() else morphs


class NeuralSegmenter:
    """`config` is what `segmenter.json` holds: network, shape, pieces, alpha, beam_size, lowercase and surface."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        self.pieces = Pieces(config["pieces"])
        self.network: Network = NETWORKS[config["network"]](self.pieces.texts, **config["shape"]).eval()

    @classmethod
    def load(cls, config: str | bytes, weights: bytes) -> "NeuralSegmenter":
        with torch.random.fork_rng([]):  # loading must not move the caller's seed
            segmenter = cls(json.loads(config))
        segmenter.network.load_state_dict(safetensors.torch.load(weights))
        return segmenter

    def save(self, config: Path, weights: Path) -> None:
        config.write_text(json.dumps(self.config, ensure_ascii=False), encoding="utf-8")
        weights.write_bytes(safetensors.torch.save(self.network.state_dict()))

    def segment(self, words: Sequence[str]) -> list[Morphs]:
        """Canonical morphemes. Every word gets an answer, if only itself."""
        parts = [[word[i : i + MAX_WORD_CHARS] for i in range(0, len(word), MAX_WORD_CHARS)] for word in words]
        forms = list({self._fold(part): None for row in parts for part in row})
        found = dict(zip(forms, self.n_best(forms), strict=True))
        return [tuple(m for part in row for m in self._answer(part, found[self._fold(part)])) for row in parts]

    def n_best(self, words: Sequence[str], beam_size: int | None = None) -> list[NBest]:
        if os.getpid() != _LOADED_IN:
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
        size = beam_size or self.config["beam_size"]
        results = self._search(self.network, words, size)
        # Rounding differs with the batch and the device. Where it could pick the winner, double precision does.
        close = [
            i for i, (best, _, _) in enumerate(results) if len(best) > 1 and best[1][1] > (1 - CLOSE_CALL) * best[0][1]
        ]
        if close:
            exact = self._search(copy.deepcopy(self.network).double(), [words[i] for i in close], size)
            for i, result in zip(close, exact, strict=True):
                results[i] = result
        return results

    def _search(self, network: Network, words: Sequence[str], size: int) -> list[NBest]:
        sources = [[*self.pieces.best(self._fold(word)), END] for word in words]
        order = sorted(range(len(words)), key=lambda i: len(sources[i]))
        beams: dict[int, Beam] = {}
        for first in range(0, len(order), BATCH_WORDS):
            batch = order[first : first + BATCH_WORDS]
            limits = [2 * len(words[i]) + 12 for i in batch]
            beams.update(
                zip(
                    batch,
                    beam_search(network, [sources[i] for i in batch], limits, size, self.config["alpha"]),
                    strict=True,
                )
            )
        return [self._merge(beams[i]) for i in range(len(words))]

    def _merge(self, beam: Beam) -> NBest:
        totals: dict[Morphs, float] = {}
        for ids, probability in beam.hypotheses:
            if morphs := self.pieces.morphs(ids):
                totals[morphs] = totals.get(morphs, 0.0) + probability
        return NBest(sorted(totals.items(), key=lambda item: -item[1]), beam.mass, beam.certified)

    def _fold(self, word: str) -> str:
        return lower if self.config["lowercase"] and len(lower := word.lower()) == len(word) else word

    def _answer(self, word: str, found: NBest) -> Morphs:
        if not found.analyses:
            return (word,)
        morphs, seen = found.analyses[0][0], self._fold(word)
        # The network cannot write a letter that it has never met.
        if self.config["surface"] or any(letter not in self.pieces.ids for letter in seen):
            return surface_morphs(word, morphs)
        return morphs if word == seen else in_case_of(word, morphs)
