"""From word counts, through a Morfessor search, to a plain tokenizer.

Morfessor decodes by unigram Viterbi, so a Unigram model with its log probabilities cuts where it does. It does not
know where words start, so each morph takes two ids: with and without the leading space.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from morphlm_tokenizers import frontend
from morphlm_tokenizers.alphabet import Alphabet, require_room
from morphlm_tokenizers.baseline.fitting import Search, fit
from morphlm_tokenizers.baseline.model_file import read_model, write_model
from morphlm_tokenizers.methods.unigram import viterbi_tokenizer
from morphlm_tokenizers.runtime.align import Morphs, lower_case
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import TrainingData

MAX_MORPH_CHARS = 30  # the library's Viterbi looks no further
SIZE_TOLERANCE = 0.02
_DAMPEN: dict[str, Callable[[int], int]] = {
    "ones": lambda count: 1,
    "log": lambda count: round(math.log2(count + 1)),
    "none": lambda count: count,
}

SearchType = Callable[[Mapping[str, int], Mapping[str, Morphs], TokenizerSettings], Search]


def train_with(
    search_type: SearchType, data: TrainingData, settings: TokenizerSettings, folder: Path
) -> dict[str, Any]:
    letters = {symbol for symbol in data.alphabet.symbols if len(symbol) == 1 and not symbol.isspace()}
    alphabet = Alphabet(tuple(sorted({*data.alphabet.symbols, *(" " + letter for letter in letters)})))
    require_room(settings.vocab_size, alphabet.min_vocab_size)
    wanted = room = None
    if settings.vocab_size:
        room = (settings.vocab_size - alphabet.min_vocab_size) // 2
        fewest = math.ceil(((1 - SIZE_TOLERANCE) * settings.vocab_size - alphabet.min_vocab_size) / 2)
        wanted = range(max(0, min(fewest, room)), room + 1)

    facts: dict[str, Any] = {}
    if settings.segmenter:
        words, segmentations = read_model(Path(settings.segmenter), settings.encoding)
    else:
        words = training_words(data, settings.dampening)
        annotations = {word: morphs for word, morphs in data.annotations.items() if word in words}
        result = fit(search_type(words, annotations, settings), settings, wanted)
        segmentations = result.segmentations
        facts = {"cost": result.cost, "corpus_weight": result.corpus_weight, "epochs": result.epochs}

    counts: Counter[str] = Counter()
    for word, morphs in segmentations.items():
        for morph in morphs:
            counts[morph] += words[word]
    total = counts.total() + sum(words.values())
    # A search that met the size loses nothing here; a reused or stubborn lexicon loses its rarest morphs.
    costly = sorted(
        (m for m in counts if m not in letters and len(m) <= MAX_MORPH_CHARS), key=lambda m: (-counts[m], m)
    )
    kept = [*(letters & counts.keys()), *costly[:room]]
    scores = {space + morph: math.log(counts[morph] / total) for morph in kept for space in ("", " ")}
    frontend.save(viterbi_tokenizer(alphabet, scores), folder)
    write_model(folder, words, segmentations)
    return facts | {"morphs": len(kept)}


def training_words(data: TrainingData, dampening: str, *, fold: bool = False) -> dict[str, int]:
    """Dampened counts of the words without their space, in a fixed order."""
    known = set(data.alphabet.symbols)
    counts: Counter[str] = Counter()
    for word, count in data.counts.items():
        if (bare := word.strip()) and known.issuperset(bare):
            counts[lower_case(bare) if fold else bare] += count
    dampen = _DAMPEN[dampening]
    return {word: dampen(counts[word]) for word in sorted(counts)}
