"""Settings of the corpus and the tokenizers. Light to import, since `--help` reads them."""

from dataclasses import dataclass, field
from typing import Literal

from morphlm_tokenizers.errors import require, require_positive


@dataclass(frozen=True, kw_only=True)
class EncodingSettings:
    """Text files.

    Attributes:
        encoding: Encoding of every text file read, such as latin-1 or utf-16.
    """

    encoding: str = "utf-8"


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(EncodingSettings):
    """Corpus.

    Attributes:
        corpus: Files, folders or Hub datasets (owner/name[:config[:split]]). By default, State of the Union speeches.
        text_column: The column or key that holds the text in CSV, JSONL, Parquet and Hub data.
        normalization: Unicode normalisation of the text.
        lowercase: Lower-case the text.
        chars_per_source: Take a random sample of this many characters from each entry of `corpus`.
    """

    corpus: list[str] = field(default_factory=list)
    text_column: str = "text"
    normalization: Literal["nfc", "nfkc", "none"] = "nfc"
    lowercase: bool = False
    chars_per_source: int | None = None

    def __post_init__(self) -> None:
        require_positive(self, "chars_per_source")


@dataclass(frozen=True, kw_only=True)
class GoldSettings(EncodingSettings):
    """Gold files. Needed only where a file can be read in two ways.

    Attributes:
        delimiter: What separates the columns.
        separator: What separates the morphemes.
        header: Whether the first row names the columns.
    """

    delimiter: Literal["tab", "comma", "semicolon", "space"] | None = None
    separator: Literal["@@", "-", "/", "+", "|", "space"] | None = None
    header: bool | None = None


@dataclass(frozen=True, kw_only=True)
class NeuralSettings:
    """Neural segmenters.

    Attributes:
        segmenter_width: Width of the network.
        segmenter_layers: Layers in the encoder, and in the decoder.
        segmenter_heads: The transformer's attention heads.
        segmenter_dropout: By default it follows the method.
        segmenter_inner_dropout: Dropout inside the transformer's attention and feed-forward layers.
        segmenter_pieces: The transformer's own subwords, besides single characters.
        segmenter_batch_tokens: Target symbols in a batch.
        segmenter_optimizer: Muon learns more in a short run; the paper has Adam.
        segmenter_learning_rate: Peak learning rate.
        segmenter_weight_decay: Decoupled weight decay.
        segmenter_schedule: `linear` falls to zero with the steps or the minutes; the other two are the paper's.
        segmenter_warmup_steps: Steps over which the learning rate rises.
        segmenter_steps: Most optimiser steps. By default they follow the method and the annotations.
        segmenter_patience: Stop after so many checks, one an epoch, without a better dev distance.
        entmax_alpha: 1 is softmax; higher is sparser.
        sample_source: Draw the word's subwords afresh each epoch.
        sample_target: Draw the morphemes' subwords afresh each epoch.
        sampling_alpha: Sharpness of those draws; 0 is uniform.
        beam_size: Hypotheses in the search.
    """

    segmenter_width: int = 128
    segmenter_layers: int = 2
    segmenter_heads: int = 4
    segmenter_dropout: float | None = None
    segmenter_inner_dropout: float = 0.0
    segmenter_pieces: int = 80
    segmenter_batch_tokens: int = 1024
    segmenter_optimizer: Literal["muon", "adam"] = "muon"
    segmenter_learning_rate: float = 5e-3
    segmenter_weight_decay: float = 0.05
    segmenter_schedule: Literal["linear", "inverse-sqrt", "plateau"] = "linear"
    segmenter_warmup_steps: int = 100
    segmenter_steps: int | None = None
    segmenter_patience: int = 100
    entmax_alpha: float = 1.5
    sample_source: bool = True
    sample_target: bool = True
    sampling_alpha: float = 0.3
    beam_size: int = 5

    def __post_init__(self) -> None:
        sizes = "width layers heads pieces batch_tokens learning_rate warmup_steps steps patience"
        require_positive(self, *(f"segmenter_{name}" for name in sizes.split()), "beam_size")
        require(
            self.segmenter_width % (2 * self.segmenter_heads) == 0,
            "--segmenter_width must be a multiple of twice the heads",
        )
        for name in ("segmenter_dropout", "segmenter_inner_dropout", "segmenter_weight_decay"):
            require(0 <= (getattr(self, name) or 0) < 1, f"--{name} must be at least 0 and below 1")
        require(1 <= self.entmax_alpha <= 2, f"--entmax_alpha must be 1 to 2, not {self.entmax_alpha}")
        require(0 <= self.sampling_alpha <= 0.5, f"--sampling_alpha must be 0 to 0.5, not {self.sampling_alpha}")


@dataclass(frozen=True, kw_only=True)
class TokenizerSettings(NeuralSettings, EncodingSettings):
    """Tokenizer training.

    Attributes:
        vocab_size: Ids in the vocabulary, all counted. By default 12,000, but Morfessor picks its own.
        tokenizer_chars: Train the tokenizer on a sample of this many characters of the training text.
        annotations: Gold segmentations to learn from: files, or names such as sigmorphon2022:ces.
        dev: Gold segmentations on which a network stops early, and the finished tokenizer is scored.
        segmenter: A trained tokenizer's folder, or a Morfessor text model, to use in place of training, or to imitate.
        members: An ensemble's networks: trained folders, or methods to train. docs/neural.md gives the default.
        max_minutes: Stop an iterative trainer after this long, and keep what it has.
        corpus_weight: Morfessor's corpus weight. Higher gives longer morphs. With `vocab_size`, the starting value.
        annotation_weight: Morfessor's weight on the annotations. docs/tokenizers.md gives the default.
        dampening: How Morfessor counts a word: once, by the logarithm of its count, or by its count.
        force_split: Characters that Morfessor always cuts out. Punctuation is cut out by every method.
        seed: Seed of all training. Evaluation has its own.
    """

    vocab_size: int | None = None
    tokenizer_chars: int | None = None
    annotations: list[str] = field(default_factory=list)
    dev: str | None = None
    segmenter: str | None = None
    members: list[str] = field(default_factory=list)
    max_minutes: float | None = None
    corpus_weight: float = 1.0
    annotation_weight: float | None = None
    dampening: Literal["ones", "log", "none"] = "ones"
    force_split: str = ""
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "vocab_size", "tokenizer_chars", "max_minutes", "corpus_weight", "annotation_weight")
        require(0 <= self.seed < 2**32, f"--seed must be 0 to {2**32 - 1}, not {self.seed}")
