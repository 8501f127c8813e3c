"""How often a GPU and a CPU segment a corpus's word types differently, and how fast each is.

Usage: python benchmarks/devices.py CORPUS TOKENIZER_FOLDER...
"""

import sys
from functools import partial

from segmenting import word_types
from timing import timed

from morphlm_tokenizers.hardware import use_cuda
from morphlm_tokenizers.loading import load_segmenter
from morphlm_tokenizers.methods.network import load_network

TYPES = 10_000


def main() -> None:
    if not use_cuda():
        sys.exit("This needs a GPU.")
    corpus, *folders = sys.argv[1:]
    words = word_types(corpus)[:TYPES]
    for folder in folders:
        segmenters = load_network(folder), load_segmenter(folder)
        segmenters[0].segment(words[:100])  # loads the kernels
        (gpu, on_gpu), (cpu, on_cpu) = (timed(partial(segmenter.segment, words)) for segmenter in segmenters)
        different = sum(a != b for a, b in zip(on_gpu, on_cpu, strict=True))
        rates = f"{len(words) / gpu:,.0f} a second on the GPU, {len(words) / cpu:,.0f} on the CPU"
        print(f"{folder}: {different} of {len(words):,} types differ; {rates}", flush=True)


if __name__ == "__main__":
    main()
