"""Section 5.2 of the DeepSPIN paper: the probability inside the beam, and how often the best sequence is certified.

Usage: python benchmarks/certificates.py GOLD FIGURE_STEM TOKENIZER_FOLDER...
"""

import sys
from pathlib import Path
from statistics import fmean

from morphlm_evaluation.plots import plot_certificates
from morphlm_tokenizers.gold import read_gold
from morphlm_tokenizers.methods.network import load_network
from morphlm_tokenizers.settings import GoldSettings

SIZES, WORDS = (1, 2, 3, 5, 10), 1000


def main() -> None:
    gold, stem, *folders = map(Path, sys.argv[1:])
    words = [row.word for row in read_gold(gold, GoldSettings())]
    words = words[:: max(1, len(words) // WORDS)]
    systems = {}
    for segmenter in map(load_network, map(str, folders)):
        name, points = segmenter.config["method"], []
        for size in SIZES:
            found = segmenter.n_best(words, size)
            points.append((size, 100 * fmean(f.mass for f in found), 100 * fmean(f.certified for f in found)))
            print("{}, beam {}: {:.1f}% of the probability, {:.1f}% certified".format(name, *points[-1]))
        systems[name] = points
    plot_certificates(stem, systems)


if __name__ == "__main__":
    main()
