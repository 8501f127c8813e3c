"""The symbols that a network reads and writes: characters, or the pieces of a unigram model."""

import math
import random
from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate

PAD, END, UNKNOWN, BOUNDARY = range(4)  # END also starts the decoder
_FIRST = 4

_Edge = tuple[int, int, float]  # start, id, log probability


class Pieces:
    def __init__(self, scores: Mapping[str, float]) -> None:
        self.scores = dict(scores)
        self.texts = [""] * _FIRST + list(scores)
        self.ids = {piece: i for i, piece in enumerate(scores, _FIRST)}
        self.longest = max(map(len, scores))
        self._choices: dict[tuple[str, float], list[tuple[list[_Edge], list[float]]]] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def best(self, text: str) -> list[int]:
        """The most probable pieces of `text`."""
        paths: list[tuple[float, list[int]]] = [(0.0, [])]
        for edges in self._lattice(text):
            start, piece, score = max(edges, key=lambda edge: paths[edge[0]][0] + edge[2])
            paths.append((paths[start][0] + score, [*paths[start][1], piece]))
        return paths[-1][1]

    def sample(self, text: str, sharpness: float, generator: random.Random) -> list[int]:
        """Pieces drawn with probability proportional to p ** sharpness (Kudo, 2018).

        SentencePiece's own sampling does not repeat across processes, even when seeded.
        """
        if (text, sharpness) not in self._choices:
            mass, choices = [1.0], []
            for edges in self._lattice(text):
                running = list(accumulate(mass[start] * math.exp(sharpness * score) for start, _, score in edges))
                mass.append(running[-1])
                choices.append((edges, running))
            self._choices[text, sharpness] = choices
        choices, end, ids = self._choices[text, sharpness], len(text), []
        while end:
            edges, running = choices[end - 1]
            end, piece, _ = edges[bisect(running, generator.random() * running[-1], hi=len(edges) - 1)]
            ids.append(piece)
        return ids[::-1]

    def morphs(self, ids: Sequence[int]) -> tuple[str, ...]:
        morphs = [""]
        for i in ids:
            if i == BOUNDARY:
                morphs.append("")
            morphs[-1] += self.texts[i]
        return tuple(filter(None, morphs))

    def _lattice(self, text: str) -> list[list[_Edge]]:
        """The pieces that end after each character."""
        return [
            [
                (start, self.ids[piece], self.scores[piece])
                for start in range(max(0, end - self.longest), end)
                if (piece := text[start:end]) in self.ids
            ]
            or [(end - 1, UNKNOWN, 0.0)]
            for end in range(1, len(text) + 1)
        ]
