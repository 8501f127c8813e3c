"""The three systems of Peters and Martins (2022), wrapped as tokenizers."""

from pathlib import Path
from typing import Any

from tqdm import tqdm

from morphlm_tokenizers.alphabet import require_room
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.neural.examples import make_examples
from morphlm_tokenizers.neural.trainer import design, train_segmenter
from morphlm_tokenizers.runtime.neural_segmenter import NeuralSegmenter
from morphlm_tokenizers.runtime.tokenization_morphlm import FILES, cuts_of
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import DEFAULT_VOCAB_SIZE, TrainingData
from morphlm_tokenizers.wrapping import save_wrapped


def load_network(folder: Path) -> NeuralSegmenter:
    config, weights = folder / FILES["segmenter_file"], folder / FILES["weights_file"]
    require(config.is_file() and weights.is_file(), f"{folder} holds no trained neural segmenter")
    return NeuralSegmenter.load(config.read_bytes(), weights.read_bytes())


def train(data: TrainingData, settings: TokenizerSettings, folder: Path, *, method: str) -> dict[str, Any]:
    size = settings.vocab_size or DEFAULT_VOCAB_SIZE
    require_room(size, data.alphabet.min_vocab_size)
    facts: dict[str, Any] = {}
    if settings.segmenter:
        segmenter = load_network(Path(settings.segmenter))
        require(
            segmenter.config["method"] == method, f"{settings.segmenter} is {segmenter.config['method']}, not {method}"
        )
    else:
        training, dev = make_examples(data.gold, data.dev)
        segmenter, facts = train_segmenter(design(method, training, settings), training, dev, settings)
    segmenter.save(folder / FILES["segmenter_file"], folder / FILES["weights_file"])
    cuts: dict[str, list[int]] = {}
    words, step = data.bare_words, 8192
    for first in tqdm(range(0, len(words), step), desc="Segmenting the corpus's words", disable=None, leave=False):
        cuts |= cuts_of(segmenter, words[first : first + step])
    save_wrapped(data, cuts, size, folder)
    return facts
