"""The table of methods. Each is a module with `train(data, settings, folder) -> facts` that writes a tokenizer."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from morphlm_tokenizers.errors import require

LEAVE_AS_IS = "leave-as-is"


@dataclass(frozen=True)
class Method:
    module: str
    summary: str
    sized: bool = True  # whether --vocab_size shapes it
    reusable: bool = False  # whether it takes --segmenter


METHODS = {
    "bpe": Method("bpe", "byte-pair encoding"),
    "wordpiece": Method("wordpiece", "greedy longest match over BPE's vocabulary"),
    "unigram": Method("unigram", "a unigram language model, trained by SentencePiece"),
    "char": Method("char", "one token a character", sized=False),
    "morfessor": Method("morfessor", "Morfessor Baseline", reusable=True),
    "morfessor-reference": Method("morfessor_reference", "Morfessor Baseline, by its own library", reusable=True),
}


def require_method(name: str) -> Method:
    require(name != LEAVE_AS_IS, f"{LEAVE_AS_IS} is for scoring only; it has no vocabulary")
    require(name in METHODS, f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]


def trainer(name: str) -> Callable[..., dict[str, Any]]:
    return import_module(f"{__name__}.{require_method(name).module}").train
