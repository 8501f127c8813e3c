"""The settings of each command."""

from dataclasses import dataclass, field
from typing import Literal

from morphlm_evaluation.settings import ProtocolSettings
from morphlm_pretrain.settings import MachineSettings, ModelSettings, TrainSettings
from morphlm_tokenizers.settings import CorpusSettings, EncodingSettings, GoldSettings, TokenizerSettings


class _Checked:
    def __post_init__(self) -> None:
        """Run the checks of every group of settings that a command is made of."""
        for group in type(self).__mro__:
            if group is not _Checked and (check := vars(group).get("__post_init__")):
                check(self)


@dataclass(frozen=True, kw_only=True)
class HubSettings:
    """Publishing.

    Attributes:
        public: Make a new repository public, or allow pushing to one that is.
        language: The language code for the Hub card, such as da.
    """

    public: bool = False
    language: str | None = None


@dataclass(frozen=True, kw_only=True)
class OutputSettings(HubSettings):
    """Output.

    Attributes:
        output_dir: Where to write. By default, under runs/.
        overwrite: Replace what morphlm wrote there before.
        push_to_hub: Push the result to this Hub repository (owner/name).
    """

    output_dir: str | None = None
    overwrite: bool = False
    push_to_hub: str | None = None


@dataclass(frozen=True, kw_only=True)
class LoadSettings:
    """Loading.

    Attributes:
        trust_remote_code: Run the code that comes with a Hub tokenizer or model.
    """

    trust_remote_code: bool = False


@dataclass(frozen=True, kw_only=True)
class TokenizerRecipe(_Checked, TokenizerSettings, CorpusSettings, GoldSettings):
    """All that decides what a method learns."""


@dataclass(frozen=True, kw_only=True)
class TrainTokenizerConfig(TokenizerRecipe, OutputSettings):
    """Train a tokenizer and save it as a Hugging Face tokenizer folder.

    Attributes:
        method: The method; docs/tokenizers.md describes them.
    """

    method: str = "morfessor"


@dataclass(frozen=True, kw_only=True)
class PretrainConfig(
    TokenizerRecipe, ModelSettings, TrainSettings, MachineSettings, ProtocolSettings, OutputSettings, LoadSettings
):
    """Pretrain a masked language model on a tokenizer, and score it on held-out text.

    Attributes:
        tokenizer: A method to train, a tokenizer folder or a Hub id.
        gold: Gold segmentations on which to score the tokenizer, for the morpheme F column.
    """

    tokenizer: str = "morfessor"
    gold: str | None = None


@dataclass(frozen=True, kw_only=True)
class EvaluateConfig(_Checked, CorpusSettings, ProtocolSettings, LoadSettings):
    """Score a masked language model on all of a corpus. With none, on a run's held-out text, or the default corpus's.

    Attributes:
        batch_size: Sequences scored at once. Scores do not depend on it.
        output_dir: Also save the result there, as a folder that `compare` reads.
    """

    batch_size: int = 32
    output_dir: str | None = None


@dataclass(frozen=True, kw_only=True)
class SegmentConfig(EncodingSettings, LoadSettings):
    """Print each word, a tab, and its morphs.

    Attributes:
        input: A file with a word or sentence on each line, up to the first tab. By default, standard input.
        surface: Print the cuts in the word as written, where a segmenter's morphemes do not spell it.
    """

    input: str | None = None
    surface: bool = False


@dataclass(frozen=True, kw_only=True)
class ScoreConfig(TokenizerRecipe, LoadSettings):
    """Score segmentations against gold morphemes.

    Attributes:
        gold: A gold file, or a name such as sigmorphon2022:ces.
        guess: A file of predictions, row for row with the gold.
        tokenizer: A tokenizer folder, a Hub id, leave-as-is, or a method to train first.
        train: The gold that the system was trained on, to score seen and unseen words apart.
        against: Another system's predictions, for the paired difference in F.
        errors: How many wrong rows to list.
    """

    gold: str | None = None
    guess: str | None = None
    tokenizer: str | None = None
    train: str | None = None
    against: str | None = None
    errors: int = 0


@dataclass(frozen=True, kw_only=True)
class CompareConfig:
    """Put runs in one table, ranked by word BPC.

    Attributes:
        format: The table's format.
    """

    format: Literal["markdown", "latex", "csv", "json"] = "markdown"


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """Run a grid of tokenizers, sizes, corpora and seeds, and write its report.

    Attributes:
        corpus: Files, folders or Hub datasets, in place of the study's corpora.
        gold: Gold segmentations, in place of the study's.
        output_dir: Where to write. By default, under runs/.
    """

    corpus: list[str] = field(default_factory=list)
    gold: str | None = None
    output_dir: str | None = None


@dataclass(frozen=True, kw_only=True)
class PushConfig(HubSettings):
    """Push a tokenizer, or a run's model, to the Hugging Face Hub."""
