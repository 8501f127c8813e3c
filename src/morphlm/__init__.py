"""Does cutting words at morphemes give a better language model? Each command of the CLI is a function here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from morphlm_tokenizers.errors import InputError, TrainingError
from morphlm_tokenizers.segmenter import Segmenter

if TYPE_CHECKING:
    from morphlm.comparing import compare
    from morphlm.evaluating import evaluate
    from morphlm.pretraining import pretrain
    from morphlm.pushing import push
    from morphlm.scoring import score
    from morphlm.studies.runner import study
    from morphlm.tokenizing import segment, train_tokenizer

__all__ = [
    "InputError",
    "Segmenter",
    "TrainingError",
    "compare",
    "evaluate",
    "pretrain",
    "push",
    "score",
    "segment",
    "study",
    "train_tokenizer",
]

# Imported on first use, so that `morphlm --help` is quick.
_HOMES = {
    "compare": "comparing",
    "evaluate": "evaluating",
    "pretrain": "pretraining",
    "push": "pushing",
    "score": "scoring",
    "segment": "tokenizing",
    "study": "studies.runner",
    "train_tokenizer": "tokenizing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'morphlm' has no attribute {name!r}")
    return getattr(import_module(f"morphlm.{_HOMES[name]}"), name)
