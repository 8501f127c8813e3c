"""Byte-pair encoding (Sennrich et al., 2016), trained from word counts."""

from pathlib import Path
from typing import Any

from tokenizers import models

from morphlm_tokenizers import frontend
from morphlm_tokenizers.alphabet import Alphabet, require_room
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import DEFAULT_VOCAB_SIZE, TrainingData
lazy from morphlm_tokenizers.merging import find_merges  # numba is slow to import, and `char` needs none

Merges = list[tuple[str, str]]


def train(data: TrainingData, settings: TokenizerSettings, folder: Path) -> dict[str, Any]:
    size = settings.vocab_size or DEFAULT_VOCAB_SIZE
    require_room(size, data.alphabet.min_vocab_size)
    save_merges(data.alphabet, learn_merges(data, size - data.alphabet.min_vocab_size), folder)
    return {}


def save_merges(alphabet: Alphabet, merges: Merges, folder: Path) -> None:
    pieces = dict.fromkeys([*frontend.RESERVED, *alphabet.symbols, *(left + right for left, right in merges)])
    # Joining the space to its character comes before every learnt merge.
    starts = [(" ", symbol[1]) for symbol in alphabet.symbols if len(symbol) == 2]
    model = models.BPE({piece: i for i, piece in enumerate(pieces)}, starts + merges, byte_fallback=True)
    frontend.save(frontend.assemble(model), folder)


def learn_merges(data: TrainingData, count: int) -> Merges:
    """The first `count` merges. A shorter list is a prefix of a longer one, so a sweep trains once."""
    if len(data.merges) < count:
        decode = data.alphabet.decode
        data.merges = [(decode(a), decode(b)) for a, b in find_merges(data.symbol_counts, count)]
    return data.merges[:count]
