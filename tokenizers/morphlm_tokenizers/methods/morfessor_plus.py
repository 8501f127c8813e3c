"""Our best segmenter that needs no annotations: Morfessor with its known faults mended, as a plain tokenizer.

Words are lower-cased, two searches are pooled, their lexicons are segmented in turn, and a morph has one probability
at a word's start and another elsewhere. The constants were chosen on Danish, Czech and English dev words.
"""

import math
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from morphlm_tokenizers import frontend
from morphlm_tokenizers.alphabet import require_room
from morphlm_tokenizers.baseline.export import training_words
from morphlm_tokenizers.baseline.fitting import fit
from morphlm_tokenizers.baseline.refining import refine
from morphlm_tokenizers.baseline.search import CompiledSearch
from morphlm_tokenizers.methods.unigram import viterbi_tokenizer
from morphlm_tokenizers.runtime.align import Morphs, lower_analysis, lower_case
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import TrainingData

# Factors on the corpus weight, and the odds of a split. The second search keeps rare stems whole, but much else too.
SEARCHES = ((1.0, 0.5), (2.0, 1.0))
OTHER_PLACE, MAX_OTHER_COUNT = 0.1, 5  # what a morph's count in one place lends it in the other
PIECE_BONUS = 1.0  # nats; a unigram model makes too few cuts
MAX_IDS = 48_000  # without a vocabulary size; more add little F, and much to a language model


def analyses(
    words: Mapping[str, int], gold: Mapping[str, Morphs], settings: TokenizerSettings
) -> list[dict[str, Morphs]]:
    """Each search's refined segmentation of `words`, which have their dampened counts."""
    numbers = {word: (word,) for word in words if word.isnumeric()}
    words = {word: count for word, count in words.items() if word not in numbers}
    gold = {word: morphs for word, morphs in gold.items() if word in words}

    def search(factor: float, odds: float) -> dict[str, Morphs]:
        own = replace(settings, corpus_weight=factor * settings.corpus_weight)
        found = fit(CompiledSearch(words, gold, own), own).segmentations if words else {}
        return refine(found, odds, {morph for morphs in gold.values() for morph in morphs}) | gold | numbers

    with ThreadPoolExecutor() as pool:
        return list(pool.map(search, *zip(*SEARCHES, strict=True)))


def train(data: TrainingData, settings: TokenizerSettings, folder: Path) -> dict[str, Any]:
    require_room(settings.vocab_size, data.alphabet.min_vocab_size)
    gold = dict(lower_analysis(*analysis) for analysis in data.annotations.items())
    found = analyses(training_words(data, settings.dampening, fold=True), gold, settings)
    counts = Counter[str]()
    for analysis in found:
        counts.update(piece for first, *rest in analysis.values() for piece in (" " + first, *rest))
    smoothed, total = Counter[str](counts), counts.total()
    for piece, count in counts.items():
        smoothed[_in_other_place(piece)] += OTHER_PLACE * min(count, MAX_OTHER_COUNT)  # type: ignore[assignment]

    symbols, use = set(data.alphabet.symbols), _use(data.counts, found)
    ranked = sorted(use.keys() - symbols, key=lambda piece: (-use[piece], piece))
    ranked = ranked[: max(0, (settings.vocab_size or MAX_IDS) - data.alphabet.min_vocab_size)]
    # Capitals do not move a score, so a word is cut like its lower-case form wherever the pieces exist.
    scores = {p: math.log((smoothed[lower_case(p)] or OTHER_PLACE) / total) + PIECE_BONUS for p in (*symbols, *ranked)}
    frontend.save(viterbi_tokenizer(data.alphabet, scores), folder)
    return {"morphs": len({lower_case(piece).strip() for piece in ranked})}


def _in_other_place(piece: str) -> str:
    return piece[1:] if piece[0] == " " else " " + piece


def _use(counts: Mapping[str, int], found: list[dict[str, Morphs]]) -> dict[str, float]:
    """How much each piece, as it is written, deserves an id."""
    use: dict[str, float] = {}
    for word, count in counts.items():
        bare, weight = word.strip(), math.log1p(count)
        for analysis in found:
            start, end = 0, len(word) - len(bare)
            for morph in analysis.get(lower_case(bare), ()):
                end += len(morph)
                piece, start = word[start:end], end
                use[piece] = use.get(piece, 0.0) + weight
    # Words that the corpus lacks have their stems in other places, and at the start of a sentence.
    for piece, weight in list(use.items()):
        for variant in {_in_other_place(piece), piece[:2].upper() + piece[2:] if piece[0] == " " else piece} - {piece}:
            if lower_case(variant).strip() == lower_case(piece).strip():
                use[variant] = use.get(variant, 0.0) + OTHER_PLACE * min(weight, 2 * MAX_OTHER_COUNT)
    return use
