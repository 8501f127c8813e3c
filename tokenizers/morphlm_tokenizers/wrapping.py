"""Wrap a segmenter as a lossless Hugging Face tokenizer whose vocabulary is the corpus's commonest morphs."""

import math
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from morphlm_tokenizers import frontend
from morphlm_tokenizers.folders import write_json
from morphlm_tokenizers.methods.unigram import viterbi_tokenizer
from morphlm_tokenizers.runtime.align import cut_at
from morphlm_tokenizers.runtime.tokenization_morphlm import FILES, MorphTokenizer
from morphlm_tokenizers.training_data import TrainingData


def save_wrapped(data: TrainingData, cuts: Mapping[str, list[int]], vocab_size: int, folder: Path) -> None:
    """`cuts` is kept as a cache if `folder` already holds a network, and otherwise is all that the tokenizer knows."""
    counts: Counter[str] = Counter()
    for word, count in data.counts.items():
        bare = word.removeprefix(" ")
        for morph in cut_at(word, [cut + len(word) - len(bare) for cut in cuts.get(bare, ())]):
            counts[morph] += count
    symbols, total = set(data.alphabet.symbols), counts.total()
    longer = sorted(counts.keys() - symbols, key=lambda morph: (-counts[morph], morph))
    kept = [*symbols, *longer[: vocab_size - data.alphabet.min_vocab_size]]
    base = viterbi_tokenizer(data.alphabet, {morph: math.log((counts[morph] or 0.5) / total) for morph in kept})
    base.save(str(folder / FILES["base_file"]))
    has_network = (folder / FILES["weights_file"]).exists()
    write_json(folder / FILES["cache_file" if has_network else "lexicon_file"], dict(sorted(cuts.items())), indent=None)
    paths = {key: os.fspath(folder / name) for key, name in FILES.items() if (folder / name).exists()}
    MorphTokenizer(**paths, **frontend.HF_SETTINGS).save_pretrained(folder)
