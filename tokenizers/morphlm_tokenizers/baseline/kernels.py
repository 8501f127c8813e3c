"""Morfessor Baseline's cost and recursive search, compiled.

The words lie end to end in one array, and a substring is a span of it, known by its rolling hash. Every substring in
use is a node in one open-addressed table: a morph, or split in two. Counts flow down to the morphs. Candidate splits
are priced without entering the table, which therefore stays small enough for the processor's cache.

Costs are in nats, and equal the morfessor library's, approximations included.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

NODE = np.dtype([("key", "u8"), ("count", "i8"), ("annotated", "i8"), ("split", "i8")])
TOTALS = np.dtype(
    [
        *((name, "i8") for name in ("words", "tokens", "morphs", "letters", "alphabet", "slots_used")),
        *((name, "i8") for name in ("annotated_words", "annotated_tokens")),
        *((name, "f8") for name in ("token_sum", "letter_sum", "annotated_sum", "corpus_weight", "annotation_weight")),
    ]
)
MISSING_MORPH = -9999.9  # the library's log count for an annotated morph that the lexicon lacks
HASH_BASE = np.uint64(0x9E3779B97F4A7C15)
_LOG_2PI = math.log(2 * math.pi)
_SMALL_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(20)])

# Without the runtime there is no reference counting of the arrays, which would take most of the time.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inlined = njit(cache=True, error_model="numpy", _nrt=False, forceinline=True)


class State(NamedTuple):
    text: NDArray[np.int32]  # letter numbers
    hashes: NDArray[np.uint64]  # of each prefix of `text`
    powers: NDArray[np.uint64]
    table: NDArray[Any]  # NODE; key 0 is free, count 0 is not in use
    totals: NDArray[Any]  # one TOTALS; the sums are of count * log(count)
    letter_counts: NDArray[np.int64]  # over the lexicon
    logs: NDArray[np.float64]
    stack: NDArray[np.int64]  # spans still to descend into
    pending: NDArray[np.int64]  # spans still to optimise
    leaves: NDArray[np.int64]  # slots of the morphs under a candidate


@kernel
def fill_hashes(text: NDArray[np.int32], hashes: NDArray[np.uint64]) -> None:
    for i in range(len(text)):
        hashes[i + 1] = hashes[i] * HASH_BASE + np.uint64(text[i] + 1)


@inlined
def _key(s: State, start: int, end: int) -> Any:
    return (s.hashes[end] - s.hashes[start] * s.powers[end - start]) * HASH_BASE


@inlined
def _slot(table: NDArray[Any], key: Any) -> int:
    """Where `key` is, or the free slot where it would go."""
    mask = len(table) - 1
    slot = np.int64(key >> np.uint64(32)) & mask
    while table[slot].key != key and table[slot].key != 0:
        slot = (slot + 1) & mask
    return slot  # type: ignore[return-value]


@inlined
def _node(s: State, start: int, end: int) -> Any:
    key = _key(s, start, end)
    node = s.table[_slot(s.table, key)]
    if node.key == 0:
        node.key = key
        s.totals[0].slots_used += 1
    return node


@kernel
def rehash(old: NDArray[Any], new: NDArray[Any]) -> int:
    used = 0
    for i in range(len(old)):
        if old[i].count or old[i].annotated:
            new[_slot(new, old[i].key)] = old[i]
            used += 1
    return used


@inlined
def _log(s: State, n: int) -> float:
    return s.logs[n] if n < len(s.logs) else math.log(n)


@inlined
def _log_factorial(s: State, n: int) -> float:
    if n < 20:
        return _SMALL_LOG_FACTORIALS[max(n, 0)]
    return (n + 0.5) * _log(s, n) - n + 0.5 * _LOG_2PI


@inlined
def _log_choose(s: State, n: int, k: int) -> float:
    return _log_factorial(s, n) - _log_factorial(s, k) - _log_factorial(s, n - k)


@inlined
def _cost(
    s: State, tokens: int, morphs: int, letters: int, token_sum: float, letter_sum: float, annotated: float
) -> float:
    t = s.totals[0]
    n = tokens + t.words
    corpus = (n * _log(s, n) - t.words * _log(s, t.words) - token_sum) * t.corpus_weight
    corpus += _log_choose(s, tokens - 1, morphs - 1)
    m = letters + morphs
    lexicon = m * _log(s, m) - morphs * _log(s, morphs) - letter_sum - _log_factorial(s, morphs)
    lexicon += _log_choose(s, m - 1, t.alphabet)
    gold = (t.annotated_tokens + t.annotated_words) * _log(s, n) - t.annotated_words * _log(s, t.words) - annotated
    return corpus + lexicon + gold * t.annotation_weight


@kernel
def cost(s: State) -> float:
    t = s.totals[0]
    return _cost(s, t.tokens, t.morphs, t.letters, t.token_sum, t.letter_sum, t.annotated_sum)


@inlined
def _sum_change(s: State, old: int, new: int) -> float:
    return new * _log(s, new) - old * _log(s, old)


@inlined
def _annotated_change(s: State, node: Any, old: int, new: int) -> float:
    if node.annotated == 0:
        return 0.0
    return node.annotated * ((_log(s, new) if new else MISSING_MORPH) - (_log(s, old) if old else MISSING_MORPH))


@inlined
def _spell(s: State, start: int, end: int, step: int) -> float:
    """Add a morph's letters to the lexicon, or take them out. Returns the change in the letter sum."""
    change = 0.0
    for i in range(start, end):
        old = s.letter_counts[s.text[i]]
        s.letter_counts[s.text[i]] = old + step
        change += _sum_change(s, old, old + step)
    return change


@inlined
def _push_halves(stack: NDArray[np.int64], depth: int, start: int, split: int, end: int) -> int:
    """The left half goes on top."""
    stack[depth], stack[depth + 1], stack[depth + 2], stack[depth + 3] = split, end, start, split
    return depth + 4


@kernel
def add_count(s: State, start: int, end: int, change: int) -> None:
    """Change the count of a substring and of everything under it."""
    t = s.totals[0]
    s.stack[0], s.stack[1], depth = start, end, 2
    while depth:
        depth -= 2
        start, end = s.stack[depth], s.stack[depth + 1]
        node = _node(s, start, end)
        old, new = node.count, node.count + change
        node.count = new
        if node.split:
            depth = _push_halves(s.stack, depth, start, start + node.split, end)
            if new == 0:
                node.split = 0
            continue
        t.tokens += change
        t.token_sum += _sum_change(s, old, new)
        t.annotated_sum += _annotated_change(s, node, old, new)
        if old == 0 or new == 0:
            step = 1 if old == 0 else -1
            t.morphs += step
            t.letters += step * (end - start)
            t.letter_sum += _spell(s, start, end, step)


@inlined
def _price(s: State, start: int, split: int, end: int, count: int) -> float:
    """The cost if the span were added `count` times, in halves; whole if `split` is `end`. Changes nothing."""
    t = s.totals[0]
    tokens, morphs, letters = t.tokens, t.morphs, t.letters
    token_sum, letter_sum, annotated_sum = t.token_sum, t.letter_sum, t.annotated_sum
    if split == end:
        s.stack[0], s.stack[1], depth = start, end, 2
    else:
        depth = _push_halves(s.stack, 0, start, split, end)
    found, spelt_start, spelt_end, new_key = 0, end, start, np.uint64(0)
    while depth:
        depth -= 2
        first, last = s.stack[depth], s.stack[depth + 1]
        key = _key(s, first, last)
        slot = _slot(s.table, key)
        node = s.table[slot]
        if node.split:
            depth = _push_halves(s.stack, depth, first, first + node.split, last)
            continue
        old = node.count
        if old:
            node.count += count  # a morph can occur twice in a word; undone below
            s.leaves[found] = slot
            found += 1
        elif key == new_key:  # both halves are the same new morph
            old = count
        else:
            # Only a half itself can be new, so the new letters form one span.
            new_key, spelt_start, spelt_end = key, min(spelt_start, first), max(spelt_end, last)
            morphs += 1
            letters += last - first
            letter_sum += _spell(s, first, last, 1)
        tokens += count
        token_sum += _sum_change(s, old, old + count)
        annotated_sum += _annotated_change(s, node, old, old + count)
    for i in range(found):
        s.table[s.leaves[i]].count -= count
    for i in range(spelt_start, spelt_end):
        s.letter_counts[s.text[i]] -= 1
    return _cost(s, tokens, morphs, letters, token_sum, letter_sum, annotated_sum)


@kernel
def _resplit(s: State, start: int, end: int) -> None:
    """Take a word out, put it back at its cheapest split, and do the same for the halves."""
    s.pending[0], s.pending[1], depth = start, end, 2
    while depth:
        depth -= 2
        start, end = s.pending[depth], s.pending[depth + 1]
        if end - start == 1:
            continue
        node = _node(s, start, end)
        count = node.count
        add_count(s, start, end, -count)
        best, lowest = end, _price(s, start, end, end, count)
        for split in range(start + 1, end):
            price = _price(s, start, split, end, count)
            if price <= lowest:
                best, lowest = split, price
        if best < end:
            node.split = best - start
            depth = _push_halves(s.pending, depth, start, best, end)
        add_count(s, start, end, count)


@kernel
def optimise(s: State, spans: NDArray[np.int64]) -> int:
    """Resplit each span in turn until the table is half full. Returns how many were done."""
    for i in range(len(spans)):
        if 2 * s.totals[0].slots_used > len(s.table):
            return i
        _resplit(s, spans[i, 0], spans[i, 1])
    return len(spans)


@kernel
def add_words(s: State, spans: NDArray[np.int64], counts: NDArray[np.int64]) -> None:
    for i in range(len(spans)):
        add_count(s, spans[i, 0], spans[i, 1], counts[i])


@kernel
def annotate(s: State, spans: NDArray[np.int64], counts: NDArray[np.int64]) -> None:
    """Record how often the annotations use each morph. Call before any word is added."""
    t = s.totals[0]
    for i in range(len(spans)):
        _node(s, spans[i, 0], spans[i, 1]).annotated += counts[i]
        t.annotated_tokens += counts[i]
        t.annotated_sum += counts[i] * MISSING_MORPH


@kernel
def mark_morph_ends(s: State, spans: NDArray[np.int64], ends: NDArray[np.bool_]) -> None:
    for i in range(len(spans)):
        s.stack[0], s.stack[1], depth = spans[i, 0], spans[i, 1], 2
        while depth:
            depth -= 2
            start, end = s.stack[depth], s.stack[depth + 1]
            split = _node(s, start, end).split
            if split:
                depth = _push_halves(s.stack, depth, start, start + split, end)
            else:
                ends[end - 1] = True


@kernel
def count_morphs(s: State, spans: NDArray[np.int64]) -> int:
    """How many of these spans are morphs of the lexicon."""
    total = 0
    for i in range(len(spans)):
        node = s.table[_slot(s.table, _key(s, spans[i, 0], spans[i, 1]))]
        total += node.count > 0 and node.split == 0
    return total
