"""Build the segmenter that a `segmenter.json` describes."""

import json
from typing import Any

import safetensors.torch
import torch

from .ensemble import Ensemble
from .neural_segmenter import NeuralSegmenter
from .speller import Speller
from .tagger import Tagger


def build(config: dict[str, Any]) -> NeuralSegmenter:
    if config["network"] == "ensemble":
        return Ensemble(config, [build(member) for member in config["members"]])
    return Tagger(config) if config["network"] == "tagger" else Speller(config)


def load(config: str | bytes, weights: bytes) -> NeuralSegmenter:
    with torch.random.fork_rng([]):  # loading must not move the caller's seed
        segmenter = build(json.loads(config))
    segmenter.network.load_state_dict(safetensors.torch.load(weights))
    return segmenter
