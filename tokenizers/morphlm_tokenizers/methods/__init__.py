"""The table of methods. Each is a module with `train(data, settings, folder) -> facts` that writes a tokenizer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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
    wrapped: bool = False  # whether its tokenizer needs code of ours, and so is no plain tokenizer.json
    serial: bool = False  # whether its trainer is slow and leaves cores idle

    @property
    def neural(self) -> bool:
        return self.module == "network"


METHODS = {
    "bpe": Method("bpe", "byte-pair encoding"),
    "wordpiece": Method("wordpiece", "greedy longest match over BPE's vocabulary"),
    "unigram": Method("unigram", "a unigram language model, trained by SentencePiece", serial=True),
    "char": Method("char", "one token a character", sized=False),
    "morfessor": Method("morfessor", "Morfessor Baseline", reusable=True, serial=True),
    "morfessor-reference": Method(
        "morfessor_reference", "Morfessor Baseline, by its own library", reusable=True, serial=True
    ),
    "morfessor-plus": Method("morfessor_plus", "Morfessor with refined morphs that know their place", serial=True),
    "char-lstm": Method("network", "DeepSPIN-1, a character LSTM", reusable=True, wrapped=True),
    "char-entmax": Method("network", "DeepSPIN-2, a character LSTM with entmax", reusable=True, wrapped=True),
    "subword-entmax": Method("network", "DeepSPIN-3, a subword transformer with entmax", reusable=True, wrapped=True),
    "tagger": Method("network", "a network that labels every letter at once", reusable=True, wrapped=True),
    "ensemble": Method("network", "several networks, reranked by the known morphs", reusable=True, wrapped=True),
    "portable": Method("portable", "a plain tokenizer fitted to imitate another segmenter", reusable=True),
    "lexicon": Method("lexicon", "a list of words with their morphs", wrapped=True),
}


def require_method(name: str) -> Method:
    require(name != LEAVE_AS_IS, f"{LEAVE_AS_IS} is for scoring only; it has no vocabulary")
    require(name in METHODS, f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]


def trainer(name: str) -> Callable[..., dict[str, Any]]:
    method = require_method(name)
    train = import_module(f"{__name__}.{method.module}").train
    return partial(train, method=name) if method.neural else train
