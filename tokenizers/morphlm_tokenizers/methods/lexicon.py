"""A ready-made list of words and their morphs, or any `Segmenter` frozen into one."""

from pathlib import Path
from typing import Any

from morphlm_tokenizers.alphabet import require_room
from morphlm_tokenizers.cutting import corpus_cuts
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.runtime.align import lower_case, surface_cuts
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import DEFAULT_VOCAB_SIZE, TrainingData
from morphlm_tokenizers.wrapping import save_wrapped


def train(data: TrainingData, settings: TokenizerSettings, folder: Path) -> dict[str, Any]:
    require(data.gold or data.own_segmenter, "lexicon needs --annotations: a file of words with their morphs")
    size = settings.vocab_size or DEFAULT_VOCAB_SIZE
    require_room(size, data.alphabet.min_vocab_size)
    cuts = corpus_cuts(data.own_segmenter, data) if data.own_segmenter else {}
    cuts |= {word: surface_cuts(word, morphs) for word, morphs in data.annotations.items()}
    # So that the vocabulary counts the morphs that the tokenizer will give capitalised words.
    cuts |= {w: cuts[lower_case(w)] for w in data.bare_words if w not in cuts and lower_case(w) in cuts}
    save_wrapped(data, cuts, size, folder)
    return {"listed_words": len(cuts)}
