"""Run a Morfessor search to convergence, or steer its corpus weight to a lexicon of a given size."""

import logging
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from morphlm_tokenizers.segmenter import Morphs
from morphlm_tokenizers.settings import TokenizerSettings

CONVERGED = 0.005  # nats gained per word in an epoch; the library's threshold
MAX_EPOCHS = 40
MIN_ANNOTATION_FACTOR = 100  # chosen on the Czech and Mongolian dev words
WEIGHT_RANGE = (1e-4, 1e4)
log = logging.getLogger("morphlm")


class Search(Protocol):
    words: Mapping[str, int]

    def set_weight(self, weight: float) -> None: ...
    def epoch(self) -> None: ...
    def cost(self) -> float: ...
    def long_morphs(self) -> int:
        """Morphs of two or more letters. Single letters are in the vocabulary in any case."""

    def segmentations(self) -> dict[str, Morphs]: ...


@dataclass(frozen=True)
class Fit:
    segmentations: dict[str, Morphs]
    cost: float
    corpus_weight: float
    epochs: int


def annotation_weight(settings: TokenizerSettings, corpus_weight: float, words: int, annotated: int) -> float:
    """The library's rule makes the annotations weigh as much as the corpus. With many of them, that is too little."""
    return settings.annotation_weight or corpus_weight * max(MIN_ANNOTATION_FACTOR, words / annotated)


def fit(search: Search, settings: TokenizerSettings, wanted: range | None = None) -> Fit:
    """`wanted` is the acceptable number of long morphs. If it is never hit, the nearest larger lexicon is returned."""
    deadline = time.monotonic() + 60 * (settings.max_minutes or math.inf)
    tolerance = CONVERGED * sum(search.words.values())
    steering = _Steering(wanted) if wanted else None
    weight = settings.corpus_weight
    spare: tuple[int, Fit] | None = None
    for epoch in range(1, MAX_EPOCHS + 1):
        search.set_weight(weight)
        before = search.cost()
        search.epoch()
        cost, size = search.cost(), search.long_morphs()
        log.debug(f"Morfessor epoch {epoch}: cost {cost:,.0f}, {size:,} morphs, corpus weight {weight:.4g}")
        settled = epoch > 1 and before - cost <= tolerance
        in_range = wanted is None or size in wanted
        if settled and (in_range or (weight >= WEIGHT_RANGE[1] and wanted and size < wanted.start)):
            spare = None
            break
        if wanted and size >= wanted.start and epoch > MAX_EPOCHS // 2 and (spare is None or size < spare[0]):
            spare = size, Fit(search.segmentations(), cost, weight, epoch)
        if epoch == MAX_EPOCHS or time.monotonic() > deadline:
            break
        if steering and epoch > 1:
            weight = min(max(weight * steering.factor(size), WEIGHT_RANGE[0]), WEIGHT_RANGE[1])
    return spare[1] if spare else Fit(search.segmentations(), cost, weight, epoch)


class _Steering:
    """Proportional control of log weight by log size."""

    def __init__(self, wanted: range) -> None:
        self.wanted = wanted
        self.gain = 1.0
        self.last_error = 0.0

    def factor(self, size: int) -> float:
        error = 0.0 if size in self.wanted else math.log((self.wanted.start + self.wanted.stop + 1) / 2 / (size + 1))
        if error * self.last_error < 0:
            self.gain = max(self.gain / 2, 0.25)
        elif self.last_error and error / self.last_error > 0.6:  # the lexicon resists
            self.gain = min(self.gain * 2, 32)
        self.last_error = error
        return math.exp(min(max(self.gain * error, -1.4), 1.4))
