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
class TokenizerSettings(EncodingSettings):
    """Tokenizer training.

    Attributes:
        vocab_size: Ids in the vocabulary, all counted. By default 12,000 for subword methods; Morfessor picks its own.
        tokenizer_chars: Train the tokenizer on a sample of this many characters of the training text.
        annotations: Gold segmentations to learn from: a file, or a name such as sigmorphon2022:ces.
        dev: Gold segmentations on which the finished tokenizer is scored.
        segmenter: A trained Morfessor folder, or a Morfessor text model, to use in place of training.
        max_minutes: Stop an iterative trainer after this long, and keep what it has.
        corpus_weight: Morfessor's corpus weight. Higher gives longer morphs. With `vocab_size`, the starting value.
        annotation_weight: Morfessor's weight on the annotations. By default they weigh as much as the corpus.
        dampening: How Morfessor counts a word: once, by the logarithm of its count, or by its count.
        force_split: Characters that Morfessor always cuts out. Punctuation is cut out by every method.
        seed: Seed of all training. Evaluation has its own.
    """

    vocab_size: int | None = None
    tokenizer_chars: int | None = None
    annotations: str | None = None
    dev: str | None = None
    segmenter: str | None = None
    max_minutes: float | None = None
    corpus_weight: float = 1.0
    annotation_weight: float | None = None
    dampening: Literal["ones", "log", "none"] = "ones"
    force_split: str = ""
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "vocab_size", "tokenizer_chars", "max_minutes", "corpus_weight", "annotation_weight")
        require(0 <= self.seed < 2**32, f"--seed must be 0 to {2**32 - 1}, not {self.seed}")
