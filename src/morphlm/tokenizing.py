"""Train a tokenizer, and segment with one."""

import logging
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from morphlm.config import SegmentConfig, TokenizerRecipe, TrainTokenizerConfig
from morphlm.resolving import resolve, settings_of
from morphlm_evaluation.segmentation import score_rows
from morphlm_tokenizers.align import surface_morphs
from morphlm_tokenizers.corpus import Documents, normalise, read_corpus
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.folders import atomic_folder, read_manifest, require_ours_or_empty, write_manifest
from morphlm_tokenizers.frontend import count_words
from morphlm_tokenizers.gold import GoldRow
from morphlm_tokenizers.gold_sets import load_gold
from morphlm_tokenizers.loading import load_segmenter
from morphlm_tokenizers.methods import require_method, trainer
from morphlm_tokenizers.publishing import check_access, push_folder
from morphlm_tokenizers.segmenter import Morphs, Segmenter, segment_rows, segment_words
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import TrainingData

PATH_SETTINGS = ("annotations", "dev", "segmenter", "encoding")  # they say where input lies, not what it is
log = logging.getLogger("morphlm")


def train_tokenizer(config: str | Path | None = None, **settings: Any) -> dict[str, Any]:
    """Train a tokenizer and save it. Takes the flags of `morphlm train-tokenizer`; returns the folder's manifest."""
    resolved = resolve(TrainTokenizerConfig, config, settings)
    require_method(resolved.method)
    folder = Path(resolved.output_dir or f"runs/tokenizers/{resolved.method}").expanduser().resolve()
    require_ours_or_empty(folder, "tokenizer")
    require(
        resolved.overwrite or not read_manifest(folder),
        f"{folder} already holds a tokenizer; choose another --output_dir, or pass --overwrite",
    )
    if resolved.push_to_hub:
        check_access(resolved.push_to_hub, resolved.public)
    build_tokenizer(resolved.method, training_data(resolved), resolved, folder)
    if resolved.push_to_hub:
        push_folder(folder, resolved.push_to_hub, resolved.public, resolved.language)
    return read_manifest(folder) | {"output_dir": str(folder)}


def training_data(recipe: TokenizerRecipe, training: Documents | None = None) -> TrainingData:
    """Count the training text's words. With annotations and no corpus, the annotated words are the text."""
    gold = load_gold(recipe.annotations, recipe, "train") if recipe.annotations else []

    def clean(text: str) -> str:
        return normalise(text, recipe.normalization, recipe.lowercase)

    gold = [GoldRow(clean(row.word), tuple(map(clean, row.morphs))) for row in gold]
    if training is None:
        if gold and not recipe.corpus:
            return TrainingData({}, gold)
        # The same split as in pretraining, so that no tokenizer has seen the text that its model is scored on.
        training = read_corpus(recipe).split()[0]
    return TrainingData(count_words(training.sample(recipe.tokenizer_chars).batches()), gold)


def build_tokenizer(method: str, data: TrainingData, recipe: TokenizerRecipe, folder: Path) -> None:
    """Train `method` into `folder`. What was there is replaced only once the new tokenizer is whole."""
    require(not recipe.segmenter or require_method(method).reusable, f"{method} cannot reuse a --segmenter")
    dev = load_gold(recipe.dev, recipe, "dev") if recipe.dev else None
    log.info(f"Training {method} on {len(data.counts):,} distinct words")
    with atomic_folder(folder) as scratch:
        facts = trainer(method)(data, recipe, scratch)
        size = Tokenizer.from_file(str(scratch / "tokenizer.json")).get_vocab_size()
        if recipe.vocab_size and require_method(method).sized and size < 0.98 * recipe.vocab_size:
            log.warning(f"This corpus supports {size:,} of the {recipe.vocab_size:,} ids asked for")
        settings = {k: v for k, v in settings_of(recipe, TokenizerSettings).items() if k not in PATH_SETTINGS}
        manifest = {
            "method": method,
            "vocab_size": size,
            "normalization": recipe.normalization,
            "lowercase": recipe.lowercase,
            "annotated_rows": len(data.gold),
            "settings": settings,
            "training": facts,
        }
        write_manifest(scratch, "tokenizer", manifest)
        if dev:
            write_manifest(scratch, "tokenizer", manifest | {"dev": score_segmenter(load_segmenter(str(scratch)), dev)})
        if folder.exists():
            shutil.rmtree(folder)


def score_segmenter(segmenter: Segmenter, gold: list[GoldRow]) -> dict[str, Any]:
    return score_rows(gold, segment_rows(segmenter, [row.word for row in gold]))


def segment(tokenizer: str | Path | Segmenter, words: Iterable[str], **settings: Any) -> list[Morphs]:
    """Cut words with a tokenizer folder, a Hub id or your own `Segmenter`. Takes `surface` and `trust_remote_code`."""
    config = resolve(SegmentConfig, None, settings)
    require(not isinstance(words, str), "words must be a list of words, not one string")
    if isinstance(tokenizer, str | Path):
        tokenizer = load_segmenter(str(tokenizer), trust_remote_code=config.trust_remote_code)
    words = list(words)
    morphs = segment_words(tokenizer, words)
    return [surface_morphs(word, morphs[word]) if config.surface else morphs[word] for word in words]
