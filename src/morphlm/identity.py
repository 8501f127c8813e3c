"""What makes two runs the same run: their settings, and the content (not the paths) of their input."""

import json
from pathlib import Path
from typing import Any

import xxhash

from morphlm.config import PretrainConfig, TokenizerRecipe
from morphlm.resolving import settings_of
from morphlm.tokenizing import method_settings
from morphlm_evaluation.settings import ProtocolSettings
from morphlm_pretrain.settings import ModelSettings, TrainSettings
from morphlm_tokenizers.baseline.model_file import read_model
from morphlm_tokenizers.corpus import Documents
from morphlm_tokenizers.gold_sets import load_all
from morphlm_tokenizers.loading import fingerprint, load_tokenizer
from morphlm_tokenizers.methods import METHODS


def digest(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())


def tokenizer_identity(method: str, recipe: TokenizerRecipe, training: Documents | None) -> dict[str, Any]:
    identity = method_settings(method, recipe) | {
        "tokenizer": method,
        "corpus": training.digest if training else None,
        "normalization": recipe.normalization,
        "lowercase": recipe.lowercase,
        "annotations": gold_digest(recipe.annotations, recipe, "train"),
        "segmenter": recipe.segmenter and _segmenter_digest(method, recipe.segmenter, recipe.encoding),
    }
    if method == "ensemble":
        identity["members"] = [
            name if name in METHODS else fingerprint(load_tokenizer(name)) for name in recipe.members
        ]
    return identity | (
        {"dev": gold_digest([recipe.dev], recipe, "dev")} if recipe.dev and METHODS[method].neural else {}
    )


def gold_digest(names: list[str], recipe: TokenizerRecipe, split: str) -> str | None:
    return digest([row[:3] for row in load_all(names, recipe, split)]) if names else None


def _segmenter_digest(method: str, source: str, encoding: str) -> str:
    is_lexicon = method.startswith("morfessor")
    return digest(read_model(Path(source), encoding)) if is_lexicon else fingerprint(load_tokenizer(source))


def run_identity(config: PretrainConfig, training: Documents, held_out: Documents) -> dict[str, Any]:
    if config.tokenizer in METHODS:
        identity = tokenizer_identity(config.tokenizer, config, training)
    else:
        tokenizer = load_tokenizer(config.tokenizer, trust_remote_code=config.trust_remote_code)
        identity = {"tokenizer": fingerprint(tokenizer), "corpus": training.digest, "seed": config.seed}
    for group in (ModelSettings, TrainSettings, ProtocolSettings):
        identity |= settings_of(config, group)
    if config.architecture == "bert":
        del identity["architecture"]  # a stored run that names none is a BERT
    return identity | {
        "held_out": held_out.digest,
        "gold": config.gold and gold_digest([config.gold], config, "test"),
    }


def experiment_of(identity: dict[str, Any]) -> str:
    """Shared by runs that differ only in their seed."""
    return digest({key: value for key, value in identity.items() if key != "seed"})
