"""A language model's scores: sums for each document, the metrics made from them, and their signature."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphlm_evaluation.settings import ProtocolSettings

PROTOCOL_VERSION = 1  # rises whenever the same model and text would score differently

Sums = Mapping[str, NDArray[np.float64]]  # each [documents]

# metric: (columns summed above the line, column below it, factor)
RATIOS = {
    "word_bpc": (("piece_bits", "count_bits"), "word_chars", 1),
    "word_count_bpc": (("count_bits",), "word_chars", 1),
    "word_accuracy": (("words_right",), "words_hidden", 100),
    "bpc": (("token_bits",), "token_chars", 1),
    "token_accuracy": (("tokens_right",), "tokens_hidden", 100),
    "frequency_bpc": (("frequency_bits",), "token_chars", 1),
    "frequency_accuracy": (("frequency_right",), "tokens_hidden", 100),
}


def ratio_parts(sums: Sums, metric: str) -> NDArray[np.float64]:
    """[documents, 2]: what each document adds above and below the line."""
    above, below, factor = RATIOS[metric]
    return np.stack([factor * sum(sums[name] for name in above), sums[below]], axis=1)


def metrics_of(sums: Sums) -> dict[str, Any]:
    """Sum first, and divide once."""
    return {metric: float(np.divide(*ratio_parts(sums, metric).sum(0))) for metric in RATIOS}


def sign(text_digest: str, normalization: str, lowercase: bool, settings: ProtocolSettings) -> str:
    fields = {
        "text": text_digest,
        "normalization": normalization,
        "case": "lower" if lowercase else "mixed",
        "protocol": "token+word",
        "rate": settings.eval_mask_rate,
        "window": settings.window_chars,
        "seed": settings.eval_seed,
        "version": PROTOCOL_VERSION,
    }
    return "|".join(f"{name}:{value}" for name, value in fields.items())


def signature_differences(first: str, second: str) -> list[str]:
    a, b = (dict(field.partition(":")[::2] for field in signature.split("|")) for signature in (first, second))
    return [f"{name} ({a.get(name)} against {b.get(name)})" for name in a | b if a.get(name) != b.get(name)]
