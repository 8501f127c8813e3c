"""One token a character. As in every method, a space belongs to the character after it."""

from pathlib import Path
from typing import Any

from morphlm_tokenizers.alphabet import require_room
from morphlm_tokenizers.methods.bpe import save_merges
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import TrainingData


def train(data: TrainingData, settings: TokenizerSettings, folder: Path) -> dict[str, Any]:
    require_room(settings.vocab_size, data.alphabet.min_vocab_size)
    save_merges(data.alphabet, [], folder)
    return {}
