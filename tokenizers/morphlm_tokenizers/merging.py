"""BPE's merges, straight from word counts. Hugging Face's trainer finds the same, but must be fed the running text."""

import heapq
from collections.abc import Mapping

import numba
import numpy as np
from numpy.typing import NDArray

_NONE = -1  # between words, and where a symbol has joined the one before it


def find_merges(counts: Mapping[str, int], wanted: int) -> list[tuple[str, str]]:
    """The commonest pair comes first, and of equals the pair of older pieces. Words hold no spaces."""
    codes = np.frombuffer(f" {' '.join(counts)} ".encode("utf-32-le"), np.uint32)
    gaps = codes == ord(" ")
    letters = np.flatnonzero(np.bincount(codes[~gaps]))
    symbols = np.where(gaps, _NONE, np.searchsorted(letters, codes))
    weights = np.array([0, *counts.values(), 0])[gaps.cumsum().clip(max=len(counts) + 1)]
    pieces, merges = list(map(chr, letters)), []
    for pair in _merge(symbols, weights, len(pieces), min(wanted, len(symbols))):
        merges.append((pieces[pair >> 32], pieces[pair & 0xFFFFFFFF]))
        pieces.append("".join(merges[-1]))
    return merges


@numba.njit(cache=True, nogil=True)
def _merge(symbols: NDArray[np.int64], weights: NDArray[np.int64], first_id: int, wanted: int) -> list[int]:
    """A pair is its two ids in one number. Each keeps a chain of the places where it has stood, newest first."""
    size = len(symbols)
    before, after = np.arange(-1, size - 1), np.arange(1, size + 1)
    # A merge removes a symbol and makes at most two pairs.
    place, earlier = np.empty(3 * size, np.int64), np.empty(3 * size, np.int64)
    totals, newest, fresh, used = {_NONE: 0}, {_NONE: _NONE}, [_NONE], np.zeros(1, np.int64)

    def pair_at(at: int) -> int:
        return _NONE if min(symbols[at], symbols[after[at]]) == _NONE else symbols[at] << 32 | symbols[after[at]]

    def enter(at: int) -> None:
        pair = pair_at(at)
        if pair != _NONE:
            if pair not in totals:
                totals[pair], newest[pair] = 0, _NONE
                fresh.append(pair)
            place[used[0]], earlier[used[0]], newest[pair] = at, newest[pair], used[0]
            totals[pair] += weights[at]
            used[0] += 1

    for at in range(size - 1):
        enter(at)
    merges: list[int] = []
    heap = [(0, _NONE)]
    while len(merges) < wanted:
        while fresh:
            pair = fresh.pop()
            if pair != _NONE and totals[pair] > 0:
                heapq.heappush(heap, (-totals[pair], pair))
        total, best = heapq.heappop(heap)
        if best == _NONE:
            break
        if -total != totals[best]:  # a total only falls once it is in the heap
            fresh.append(best)
            continue
        places, entry = [], newest[best]
        while entry != _NONE:
            places.append(int(place[entry]))
            entry = earlier[entry]
        for at in places[::-1]:  # from the left, so that `aaa` becomes `aa a`
            if pair_at(at) == best:
                gone = after[at]
                for old in (before[at], at, gone):
                    totals[pair_at(old)] -= weights[at]
                symbols[at], symbols[gone] = first_id + len(merges), _NONE
                after[at], before[after[gone]] = after[gone], at
                enter(before[at])
                enter(at)
        merges.append(best)
    return merges
