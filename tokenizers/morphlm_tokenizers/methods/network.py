"""The neural segmenters, wrapped as tokenizers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from morphlm_tokenizers.alphabet import require_room
from morphlm_tokenizers.cutting import corpus_cuts
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.loading import locate
from morphlm_tokenizers.methods import METHODS
from morphlm_tokenizers.neural import spelling, tagging
from morphlm_tokenizers.neural.examples import set_aside
from morphlm_tokenizers.neural.reranking import known_tables, make_ensemble
from morphlm_tokenizers.neural.trainer import on_device
from morphlm_tokenizers.runtime import segmenters
from morphlm_tokenizers.runtime.ensemble import Ensemble
from morphlm_tokenizers.runtime.neural_segmenter import NeuralSegmenter
from morphlm_tokenizers.runtime.tokenization_morphlm import FILES
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import DEFAULT_VOCAB_SIZE, TrainingData
from morphlm_tokenizers.wrapping import save_wrapped

DEFAULT_MEMBERS = ["tagger", "tagger", "char-entmax", "subword-entmax"]


def load_network(name: str) -> NeuralSegmenter:
    folder = Path(locate(name, "segmenter"))
    config, weights = folder / FILES["segmenter_file"], folder / FILES["weights_file"]
    require(config.is_file() and weights.is_file(), f"{folder} holds no trained neural segmenter")
    return on_device(segmenters.load(config.read_bytes(), weights.read_bytes()))


def learn(method: str, data: TrainingData, settings: TokenizerSettings) -> tuple[NeuralSegmenter, dict[str, Any]]:
    if method == "ensemble":
        return _learn_ensemble(data, settings)
    return tagging.learn(data, settings) if method == "tagger" else spelling.learn(method, data, settings)


def _learn_ensemble(data: TrainingData, settings: TokenizerSettings) -> tuple[NeuralSegmenter, dict[str, Any]]:
    names = settings.members or DEFAULT_MEMBERS
    trained = {name: load_network(name) for name in names if name not in METHODS}
    require(data.dev or not trained, "trained --members need --dev: gold that none of them was trained on")
    whole = data
    if not data.dev:
        aside = set(set_aside(row.word for row in data.gold))
        data = replace(
            data, gold=[r for r in data.gold if r.word not in aside], dev=[r for r in data.gold if r.word in aside]
        )
    minutes = settings.max_minutes and settings.max_minutes / max(1, sum(name in METHODS for name in names))
    members = [
        trained.get(name)
        or learn(name, data, replace(settings, seed=(settings.seed + i) % 2**32, max_minutes=minutes))[0]
        for i, name in enumerate(names)
    ]
    ensemble = make_ensemble(members, data.gold, data.dev, settings.beam_size)
    known = known_tables(whole.gold, ensemble.config["lowercase"])  # the words set aside have done their work
    return Ensemble(ensemble.config | {"known": known}, members), {"members": [m.config["method"] for m in members]}


def train(data: TrainingData, settings: TokenizerSettings, folder: Path, *, method: str) -> dict[str, Any]:
    size = settings.vocab_size or DEFAULT_VOCAB_SIZE
    require_room(size, data.alphabet.min_vocab_size)
    facts: dict[str, Any] = {}
    source = settings.segmenter and locate(settings.segmenter, "segmenter")
    if source:
        segmenter = load_network(source)
        require(
            segmenter.config["method"] == method, f"{settings.segmenter} is {segmenter.config['method']}, not {method}"
        )
    else:
        segmenter, facts = learn(method, data, settings)
    segmenter.save(folder / FILES["segmenter_file"], folder / FILES["weights_file"])
    save_wrapped(data, corpus_cuts(segmenter, data, source), size, folder)
    return facts
