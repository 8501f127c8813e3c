"""Gold rows as training examples, and examples as batches."""

import logging
import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence

import xxhash

from morphlm_tokenizers.errors import require
from morphlm_tokenizers.gold import GoldRow
from morphlm_tokenizers.runtime.align import Morphs
from morphlm_tokenizers.runtime.neural_segmenter import MAX_WORD_CHARS
from morphlm_tokenizers.runtime.pieces import BOUNDARY, END, Pieces
from morphlm_tokenizers.settings import NeuralSettings

DEV_SHARE, MAX_DEV_WORDS = 0.1, 1500
ROW_SYMBOLS = 32
log = logging.getLogger("morphlm")

Examples = dict[str, Morphs]
Pair = tuple[list[int], list[int]]  # source and target symbols, both ending in END


def make_examples(gold: Sequence[GoldRow], dev: Sequence[GoldRow]) -> tuple[Examples, Examples]:
    """Training and dev words. Without dev gold, some training words are set aside by their hash."""
    training = _words(gold)
    require(len(training) >= 2, "a neural segmenter needs at least two annotated words")
    if held_out := _words(dev):
        return training, held_out
    ranked = sorted(training, key=lambda word: xxhash.xxh3_64_intdigest(word.encode()))
    held_out = {word: training.pop(word) for word in ranked[: max(1, min(MAX_DEV_WORDS, int(DEV_SHARE * len(ranked))))]}
    return training, held_out


def _words(rows: Sequence[GoldRow]) -> Examples:
    """Sentences are taken word by word, and a word with several analyses keeps its commonest."""
    seen: defaultdict[str, Counter[Morphs]] = defaultdict(Counter)
    skipped = 0
    for row in rows:
        pairs = [(word, tuple(filter(None, morphs))) for word, morphs in row.word_by_word()]
        usable = [(w, m) for w, m in pairs if m and len(w) <= MAX_WORD_CHARS and sum(map(len, m)) <= 2 * MAX_WORD_CHARS]
        skipped += not usable or len(usable) < len(pairs)
        for word, morphs in usable:
            seen[word][morphs] += 1
    if skipped:
        log.warning(f"{skipped:,} gold rows were left out, whole or in part: too long, or not divisible into words")
    return {word: analyses.most_common(1)[0][0] for word, analyses in seen.items()}


def epoch_batches(
    examples: Examples, pieces: Pieces, settings: NeuralSettings, generator: random.Random, *, packed: bool = False
) -> list[list[Pair]]:
    """One pass, with fresh subword samples. To save padding, words share rows or else are batched by length."""

    def spell(text: str, sampled: bool) -> list[int]:
        return pieces.sample(text, settings.sampling_alpha, generator) if sampled else pieces.best(text)

    pairs = []
    for word, morphs in examples.items():
        target = [symbol for morph in morphs for symbol in (*spell(morph, settings.sample_target), BOUNDARY)]
        pairs.append(([*spell(word, settings.sample_source), END], [*target[:-1], END]))
    generator.shuffle(pairs)
    if not packed:
        # Lengths are blurred, since a batch of one exact length is a biased sample of the words.
        pairs.sort(key=lambda pair: len(pair[1]) + generator.uniform(0, 3))
    batches: list[list[Pair]] = [[]]
    tokens = 0
    for pair in pairs:
        if tokens >= settings.segmenter_batch_tokens:
            batches.append([])
            tokens = 0
        batches[-1].append(pair)
        tokens += len(pair[1])
    generator.shuffle(batches)
    return [_pack(batch) for batch in batches] if packed else batches


def _pack(pairs: list[Pair]) -> list[Pair]:
    """Longest first, each word joins the row whose fuller side it leaves least full."""
    sources, targets = (sum(map(len, side)) for side in zip(*pairs, strict=True))
    rows: list[Pair] = [([], []) for _ in range(min(len(pairs), math.ceil(targets / ROW_SYMBOLS)))]
    for source, target in sorted(pairs, key=lambda pair: -len(pair[0]) - len(pair[1])):
        fullness = [max((len(s) + len(source)) / sources, (len(t) + len(target)) / targets) for s, t in rows]
        row = rows[fullness.index(min(fullness))]
        row[0].extend(source)
        row[1].extend(target)
    return [row for row in rows if row[0]]
