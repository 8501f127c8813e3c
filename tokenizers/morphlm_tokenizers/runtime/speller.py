"""A sequence-to-sequence network as a segmenter: it spells out the morphemes, symbol by symbol."""

import math
from collections.abc import Sequence
from typing import Any

from .beam import beam_search
from .networks import NETWORKS, Network
from .neural_segmenter import NBest, NeuralSegmenter
from .pieces import END, Pieces

MAJORITY = 0.51  # a hypothesis with this much beats all others together, however the rounding falls


class Speller(NeuralSegmenter):
    """Its `config` adds shape, pieces and alpha."""

    batch_words = 512  # a step of the search is hundreds of small operations

    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        self.pieces = Pieces(config["pieces"])
        self.letters = self.pieces.ids
        self.network: Network = NETWORKS[config["network"]](self.pieces.texts, **config["shape"]).eval()

    def search(self, network: Network, words: Sequence[str], size: int, hasty: bool = False) -> list[NBest]:
        sources, limits = [[*self.pieces.best(word), END] for word in words], [2 * len(word) + 12 for word in words]
        return [
            NBest.of((self.pieces.morphs(ids), probability) for ids, probability in beam)
            for beam in beam_search(
                network, sources, limits, size, self.config["alpha"], MAJORITY if hasty else math.inf
            )
        ]
