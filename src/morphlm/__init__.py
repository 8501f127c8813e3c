"""Does cutting words at morphemes give a better language model? Each command of the CLI is a function here."""

from morphlm_tokenizers.errors import InputError, TrainingError
from morphlm_tokenizers.segmenter import Segmenter
lazy from morphlm.comparing import compare
lazy from morphlm.evaluating import evaluate
lazy from morphlm.pretraining import pretrain
lazy from morphlm.pushing import push
lazy from morphlm.scoring import score
lazy from morphlm.studies.runner import study
lazy from morphlm.tokenizing import segment, train_tokenizer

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
