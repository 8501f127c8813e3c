"""New word types a second, for each trained segmenter.

Usage: python benchmarks/segmenting.py CORPUS TOKENIZER_FOLDER...
"""

import random
import sys
from functools import partial

from timing import timed

import morphlm
from morphlm_tokenizers.corpus import read_corpus
from morphlm_tokenizers.counting import count_words
from morphlm_tokenizers.loading import load_segmenter
from morphlm_tokenizers.settings import CorpusSettings

SIZES = (3_000, 30_000)
MAX_SECONDS = 2  # for the smaller sample, if the larger is to be tried


def word_types(corpus: str) -> list[str]:
    """In a random order."""
    counts = count_words(read_corpus(CorpusSettings(corpus=[corpus], lowercase=True)).batches())
    words = sorted({word.strip() for word in counts if word.strip().isalpha()})
    random.Random(0).shuffle(words)
    return words


def main() -> None:
    corpus, *folders = sys.argv[1:]
    words = word_types(corpus)
    for folder in folders:
        segmenter = load_segmenter(folder)
        for sample in (words[:size] for size in SIZES):
            seconds, _ = timed(partial(morphlm.segment, segmenter, sample))
            print(f"{folder}: {len(sample):,} types, {len(sample) / seconds:,.0f} a second", flush=True)
            if seconds > MAX_SECONDS:
                break


if __name__ == "__main__":
    main()
