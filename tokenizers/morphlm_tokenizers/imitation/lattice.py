"""Fit a unigram model's scores so that its best path cuts as many running words as it can where a teacher does."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

STEPS, RATE = 100, 0.3
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Lattice(NamedTuple):
    """Every way to spell each word with the pieces. Positions are in the words, joined by newlines."""

    edges: NDArray[np.int32]  # start, end, piece, and whether the teacher takes it; in order of their starts
    words: NDArray[np.int64]  # start and end
    counts: Floats

    def cut(self, forced: Flags) -> Lattice:
        """Without the edges that cross a forced cut."""
        passed = forced.cumsum()
        return self._replace(edges=self.edges[passed[self.edges[:, 1] - 1] == passed[self.edges[:, 0]]])


def make_lattice(counts: Mapping[str, int], cuts: Mapping[str, Sequence[int]], pieces: Sequence[str]) -> Lattice:
    ids = {piece[:n]: -1 for piece in pieces for n in range(1, len(piece))} | {p: i for i, p in enumerate(pieces)}
    edges: list[int] = []
    words, at = [], 0
    for word in counts:
        taught = dict(pairwise([0, *cuts[word], len(word)]))
        for start in range(len(word)):
            for end in range(start + 1, len(word) + 1):
                if (piece := ids.get(word[start:end])) is None:
                    break
                if piece >= 0:
                    edges += (at + start, at + end, piece, taught.get(start) == end)
        words.append((at, at + len(word)))
        at += len(word) + 1
    return Lattice(np.array(edges, np.int32).reshape(-1, 4), np.array(words), np.array([*counts.values()], float))


def fit_scores(lattice: Lattice, scores: Floats) -> Floats:
    """Adam, on the likelihood at first and then on the expected number of right words.

    Where `ab` and `a|b` are both taught, no scores serve both; likelihood would split the difference and lose the two.
    """
    mean, square = np.zeros_like(scores), np.zeros_like(scores)
    for step in range(1, STEPS + 1):
        gradient = _gradient(lattice, np.exp(scores), min(1.0, 2 * step / STEPS))
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        scores = (scores + RATE * mean / (np.sqrt(square / (1 - 0.95**step)) + 0.05)).clip(-40, 10)
    return scores


@njit(cache=True, error_model="numpy")
def _gradient(lattice: Lattice, weights: Floats, focus: float) -> Floats:
    """Of the sum over words of count x P(the teacher's path) ** focus / focus, by the forward-backward algorithm."""
    edges, words, counts = lattice
    gradient, before, after = np.zeros(len(weights)), np.zeros(words[-1, 1] + 1), np.zeros(words[-1, 1] + 1)
    last = 0
    for word in range(len(words)):
        start, end, first = words[word, 0], words[word, 1], last
        before[start], after[end], taught, spelt = 1.0, 1.0, 1.0, 0
        while last < len(edges) and edges[last, 0] < end:
            before[edges[last, 1]] += before[edges[last, 0]] * weights[edges[last, 2]]
            if edges[last, 3]:
                taught *= weights[edges[last, 2]]
                spelt += edges[last, 1] - edges[last, 0]
            last += 1
        if spelt == end - start and 1e-200 < before[end] < 1e200:  # else the teacher's path is out of reach
            pull = counts[word] * (taught / before[end]) ** focus
            for i in range(last - 1, first - 1, -1):
                onward = weights[edges[i, 2]] * after[edges[i, 1]]
                after[edges[i, 0]] += onward
                gradient[edges[i, 2]] += pull * (edges[i, 3] - before[edges[i, 0]] * onward / before[end])
    return gradient


@njit(cache=True)
def best_cuts(lattice: Lattice, scores: Floats) -> Flags:
    """For each position, whether the best path cuts before it."""
    edges, words, _ = lattice
    best, previous = np.full(words[-1, 1] + 1, -np.inf), np.zeros(words[-1, 1] + 1, np.int64)
    best[words[:, 0]] = 0.0
    for i in range(len(edges)):
        score = best[edges[i, 0]] + scores[edges[i, 2]]
        if score > best[edges[i, 1]]:
            best[edges[i, 1]], previous[edges[i, 1]] = score, edges[i, 0]
    cuts = np.zeros(len(best), np.bool_)
    for word in range(len(words)):
        at = previous[words[word, 1]]
        while at > words[word, 0]:
            cuts[at], at = True, previous[at]
    return cuts
