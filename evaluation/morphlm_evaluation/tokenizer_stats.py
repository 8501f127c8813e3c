"""What a tokenizer does to a text, with no model."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from morphlm_evaluation.settings import ProtocolSettings
from morphlm_evaluation.word_protocol import PieceCounts, make_windows
from morphlm_tokenizers.corpus import Documents
from morphlm_tokenizers.loading import HfTokenizer, encode

RENYI_ORDER = 2.5  # Zouhar et al. (2023)
BATCH_CHARS = 100_000


@dataclass(frozen=True)
class TokenizerStats:
    token_counts: NDArray[np.int64]
    piece_counts: PieceCounts
    chars: int
    words: int
    chars_lost: int  # edits between the text and its round trip

    def figures(self) -> dict[str, float]:
        tokens = int(self.token_counts.sum())
        return {
            "chars_per_token": self.chars / tokens,
            "fertility": tokens / self.words,
            "renyi_efficiency": renyi_efficiency(self.token_counts),
            "text_lost": 100 * self.chars_lost / self.chars,
        }


def renyi_efficiency(counts: NDArray[np.int64]) -> float:
    """The Rényi entropy of the token distribution, over that of a vocabulary used evenly."""
    shares = counts / counts.sum()
    return float(np.log((shares**RENYI_ORDER).sum()) / (1 - RENYI_ORDER) / np.log(len(counts)))


def measure_tokenizer(tokenizer: HfTokenizer, documents: Documents, settings: ProtocolSettings) -> TokenizerStats:
    token_counts = np.zeros(max(tokenizer.get_vocab().values()) + 1, np.int64)
    piece_counts: Counter[int] = Counter()
    words = lost = 0
    for texts in documents.batches(BATCH_CHARS):
        rows = encode(tokenizer, texts, offsets=False)["input_ids"]
        token_counts += np.bincount(np.fromiter(chain.from_iterable(rows), np.int64), minlength=len(token_counts))
        decoded = tokenizer.backend_tokenizer.decode_batch(rows, skip_special_tokens=True)
        # Some tokenizers keep the space that they put first; documents never begin with one.
        lost += sum(
            Levenshtein.distance(text, back.removeprefix(" ")) for text, back in zip(texts, decoded, strict=True)
        )
        words += sum(len(text.split()) for text in texts)
        windows = make_windows(tokenizer, texts, settings)
        piece_counts.update(len(word.pieces) for window in windows for word in window.words if not word.hidden)
    return TokenizerStats(token_counts, PieceCounts(piece_counts), documents.chars, words, lost)
