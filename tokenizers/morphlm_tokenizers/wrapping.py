"""Wrap a segmenter as a lossless Hugging Face tokenizer whose vocabulary is the corpus's commonest morphs."""

import os
from pathlib import Path

from morphlm_tokenizers import frontend
from morphlm_tokenizers.cutting import Cuts, commonest_morphs
from morphlm_tokenizers.folders import write_json
from morphlm_tokenizers.methods.unigram import viterbi_tokenizer
from morphlm_tokenizers.runtime.tokenization_morphlm import FILES, MorphTokenizer
from morphlm_tokenizers.training_data import TrainingData


def save_wrapped(data: TrainingData, cuts: Cuts, vocab_size: int, folder: Path) -> None:
    """`cuts` is kept as a cache if `folder` already holds a network, and otherwise is all that the tokenizer knows."""
    base = viterbi_tokenizer(data.alphabet, commonest_morphs(data.counts, cuts, data.alphabet, vocab_size))
    base.save(str(folder / FILES["base_file"]))
    has_network = (folder / FILES["weights_file"]).exists()
    write_json(folder / FILES["cache_file" if has_network else "lexicon_file"], dict(sorted(cuts.items())), indent=None)
    paths = {key: os.fspath(folder / name) for key, name in FILES.items() if (folder / name).exists()}
    MorphTokenizer(**paths, **frontend.HF_SETTINGS).save_pretrained(folder)
