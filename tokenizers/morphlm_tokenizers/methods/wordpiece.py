"""WordPiece as Hugging Face trains it: BPE's vocabulary, matched greedily from the left.

The model has no byte fallback, so its pieces are spelt in the ByteLevel alphabet, where every byte is a piece.
"""

from pathlib import Path
from typing import Any

from tokenizers import models, pre_tokenizers

from morphlm_tokenizers import frontend
from morphlm_tokenizers.alphabet import require_room
from morphlm_tokenizers.methods.bpe import learn_merges
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import DEFAULT_VOCAB_SIZE, TrainingData


def train(data: TrainingData, settings: TokenizerSettings, folder: Path) -> dict[str, Any]:
    size = settings.vocab_size or DEFAULT_VOCAB_SIZE
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)

    def spell(piece: str) -> str:
        return str(byte_level.pre_tokenize_str(piece)[0][0])

    base = [*frontend.SPECIAL.values(), *sorted(byte_level.alphabet()), *map(spell, data.alphabet.symbols)]
    pieces = dict.fromkeys(base)
    require_room(size, len(pieces))
    pieces |= dict.fromkeys(spell(left + right) for left, right in learn_merges(data, size - len(pieces)))
    model = models.WordPiece(
        {piece: i for i, piece in enumerate(pieces)},
        unk_token="[UNK]",
        continuing_subword_prefix="",
        max_input_chars_per_word=4 * frontend.MAX_WORD_CHARS + 1,
    )
    frontend.save(frontend.assemble(model, byte_level=True), folder)
    return {}
