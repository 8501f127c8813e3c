"""What makes two runs the same run: their settings, and the content (not the paths) of their input."""

import json
from pathlib import Path
from typing import Any

import xxhash

from morphlm.config import PretrainConfig, TokenizerRecipe
from morphlm.resolving import settings_of
from morphlm.tokenizing import PATH_SETTINGS
from morphlm_evaluation.settings import ProtocolSettings
from morphlm_pretrain.settings import ModelSettings, TrainSettings
from morphlm_tokenizers.baseline.model_file import read_model
from morphlm_tokenizers.corpus import Documents
from morphlm_tokenizers.gold_sets import load_gold
from morphlm_tokenizers.loading import fingerprint, load_tokenizer
from morphlm_tokenizers.methods import METHODS
from morphlm_tokenizers.settings import TokenizerSettings


def digest(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())


def tokenizer_identity(method: str, recipe: TokenizerRecipe, training: Documents | None) -> dict[str, Any]:
    settings = {k: v for k, v in settings_of(recipe, TokenizerSettings).items() if k not in PATH_SETTINGS}
    return settings | {
        "tokenizer": method,
        "corpus": training.digest if training else None,
        "normalization": recipe.normalization,
        "lowercase": recipe.lowercase,
        "annotations": recipe.annotations and digest(load_gold(recipe.annotations, recipe, "train")),
        "segmenter": recipe.segmenter and digest(read_model(Path(recipe.segmenter), recipe.encoding)),
    }


def run_identity(config: PretrainConfig, training: Documents, held_out: Documents) -> dict[str, Any]:
    if config.tokenizer in METHODS:
        identity = tokenizer_identity(config.tokenizer, config, training)
    else:
        tokenizer = load_tokenizer(config.tokenizer, trust_remote_code=config.trust_remote_code)
        identity = {"tokenizer": fingerprint(tokenizer), "corpus": training.digest, "seed": config.seed}
    for group in (ModelSettings, TrainSettings, ProtocolSettings):
        identity |= settings_of(config, group)
    return identity | {
        "held_out": held_out.digest,
        "gold": config.gold and digest(load_gold(config.gold, config, "test")),
    }


def experiment_of(identity: dict[str, Any]) -> str:
    """Shared by runs that differ only in their seed."""
    return digest({key: value for key, value in identity.items() if key != "seed"})
