"""Gold rows as training examples."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import starmap

import xxhash

from morphlm_tokenizers.errors import require
from morphlm_tokenizers.gold import GoldRow
from morphlm_tokenizers.runtime.align import MAX_WORD_CHARS, Morphs, lower_analysis
from morphlm_tokenizers.runtime.neural_segmenter import in_case_of

DEV_SHARE, MAX_DEV_WORDS = 0.1, 1500
TOO_FEW = "a neural segmenter needs at least two annotated words"
log = logging.getLogger("morphlm")

Examples = dict[str, Morphs]


def make_examples(gold: Sequence[GoldRow], dev: Sequence[GoldRow]) -> tuple[Examples, Examples]:
    """Training and dev words. Without dev gold, some training words are set aside."""
    training = examples_of(gold)
    require(len(training) >= 2, TOO_FEW)
    return training, examples_of(dev) or {word: training.pop(word) for word in set_aside(training)}


def set_aside(texts: Iterable[str]) -> list[str]:
    """A dev set, chosen by hash."""
    ranked = sorted(set(texts), key=lambda text: xxhash.xxh3_64_intdigest(text.encode()))
    return ranked[: max(1, min(MAX_DEV_WORDS, int(DEV_SHARE * len(ranked))))]


def usable_words(row: GoldRow) -> dict[int, tuple[str, Morphs]]:
    """By their place in the row."""
    pairs = enumerate((word, tuple(filter(None, morphs))) for word, morphs in row.word_by_word())
    return {
        at: (w, m) for at, (w, m) in pairs if m and len(w) <= MAX_WORD_CHARS and len("".join(m)) <= 2 * MAX_WORD_CHARS
    }


def examples_of(rows: Sequence[GoldRow]) -> Examples:
    """Sentences are taken word by word, and a word with several analyses keeps its commonest."""
    seen: defaultdict[str, Counter[Morphs]] = defaultdict(Counter)
    skipped = 0
    for row in rows:
        usable = usable_words(row)
        skipped += len(usable) < len(row.word.split())
        for word, morphs in usable.values():
            seen[word][morphs] += 1
    if skipped:
        log.warning(f"{skipped:,} gold rows were left out, whole or in part: too long, or not divisible into words")
    return {word: analyses.most_common(1)[0][0] for word, analyses in seen.items()}


def conventions(examples: Examples) -> dict[str, bool]:
    """Whether capitals can be hidden from a network and put back by rule, and whether morphemes spell their words."""
    lost = sum(w != w.lower() and in_case_of(w, tuple(map(str.lower, m))) != m for w, m in examples.items())
    return {"lowercase": lost < 0.01 * len(examples), "surface": all("".join(m) == w for w, m in examples.items())}


def folded(examples: Examples, lowercase: bool) -> Examples:
    """So that `Cats` learns from `cats`."""
    return dict(starmap(lower_analysis, examples.items())) if lowercase else examples


def batched_by_length(lengths: Sequence[int], tokens: int, generator: random.Random, *, sort: bool) -> list[list[int]]:
    """Indices, shuffled into batches of about `tokens`."""
    order = list(range(len(lengths)))
    generator.shuffle(order)
    if sort:
        # Lengths are blurred, since a batch of one exact length is a biased sample of the words.
        order.sort(key=lambda i: lengths[i] + generator.uniform(0, 3))
    batches: list[list[int]] = [[]]
    filled = 0
    for i in order:
        if filled >= tokens:
            batches.append([])
            filled = 0
        batches[-1].append(i)
        filled += lengths[i]
    generator.shuffle(batches)
    return batches
