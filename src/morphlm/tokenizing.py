"""Train a tokenizer, and segment with one."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from morphlm.config import SegmentConfig, TokenizerRecipe, TrainTokenizerConfig
from morphlm.resolving import resolve, settings_of
from morphlm_evaluation.segmentation import score_rows
from morphlm_tokenizers.corpus import Documents, normalise, read_corpus
from morphlm_tokenizers.counting import count_words
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.folders import atomic_folder, read_manifest, require_ours_or_empty, write_manifest
from morphlm_tokenizers.gold import GoldRow
from morphlm_tokenizers.gold_sets import LANGUAGES, load_all
from morphlm_tokenizers.loading import load_segmenter
from morphlm_tokenizers.methods import METHODS, require_method, trainer
from morphlm_tokenizers.publishing import LOADED_FILES, PRIVATE_FILES, check_access, push_folder
from morphlm_tokenizers.runtime.align import surface_morphs
from morphlm_tokenizers.segmenter import Morphs, Segmenter, segment_rows, segment_words
from morphlm_tokenizers.settings import NeuralSettings, TokenizerSettings
from morphlm_tokenizers.training_data import TrainingData

log = logging.getLogger("morphlm")


def train_tokenizer(
    config: str | Path | None = None, *, method: str | Segmenter | None = None, **settings: Any
) -> dict[str, Any]:
    """Train a tokenizer and save it. Takes the flags of `morphlm train-tokenizer`; returns the folder's manifest.

    `method` may be your own `Segmenter`. Its cuts of the corpus's words are saved as a `lexicon` tokenizer.
    """
    own = None if isinstance(method, str) else method
    resolved = resolve(
        TrainTokenizerConfig, config, settings | ({"method": "lexicon" if own else method} if method else {})
    )
    check_method(resolved.method, resolved)
    folder = Path(resolved.output_dir or f"runs/tokenizers/{resolved.method}").expanduser().resolve()
    require_ours_or_empty(folder, "tokenizer")
    require(
        resolved.overwrite or not read_manifest(folder),
        f"{folder} already holds a tokenizer; choose another --output_dir, or pass --overwrite",
    )
    if resolved.push_to_hub:
        check_access(resolved.push_to_hub, resolved.public, "tokenizer")
    build_tokenizer(resolved.method, replace(training_data(resolved), own_segmenter=own), resolved, folder)
    if resolved.push_to_hub:
        push_folder(folder, resolved.push_to_hub, resolved.public, resolved.language)
    return read_manifest(folder) | {"output_dir": str(folder)}


def check_method(name: str, recipe: TokenizerRecipe) -> None:
    method = require_method(name)
    require(method.reusable or not recipe.segmenter, f"{name} cannot reuse a --segmenter")
    require(recipe.segmenter or name != "portable", "portable imitates a trained tokenizer: name it with --segmenter")
    for member in recipe.members if name == "ensemble" else ():
        require(
            member not in METHODS or (METHODS[member].neural and member != name),
            f"{member} cannot be one of the --members; they are networks, such as tagger, or their folders",
        )
    require(
        recipe.annotations or recipe.segmenter or not method.neural,
        f"{name} learns from segmented words. Pass --annotations with a file of `word<TAB>morph @@morph` lines, or "
        f"with sigmorphon2022:LANGUAGE ({', '.join(LANGUAGES['word'])}). With none, use morfessor-plus",
    )


def method_settings(method: str, recipe: TokenizerRecipe) -> dict[str, Any]:
    """The settings that shape what `method` learns, less those that only say where its input lies."""
    skipped = {"annotations", "dev", "segmenter", "members", "encoding"}
    skipped |= set() if require_method(method).neural else set(settings_of(recipe, NeuralSettings))
    return {key: value for key, value in settings_of(recipe, TokenizerSettings).items() if key not in skipped}


def training_data(recipe: TokenizerRecipe, training: Documents | None = None) -> TrainingData:
    """Count the training text's words. With annotations and no corpus, the annotated words are the text."""

    def clean(text: str) -> str:
        return normalise(text, recipe.normalization, recipe.lowercase)

    def read(names: list[str], split: str) -> list[GoldRow]:
        return [
            row._replace(word=clean(row.word), morphs=tuple(map(clean, row.morphs)))
            for row in load_all(names, recipe, split)
        ]

    gold, dev = read(recipe.annotations, "train"), read([recipe.dev] if recipe.dev else [], "dev")
    if training is None:
        if gold and not recipe.corpus:
            return TrainingData({}, gold, dev)
        # The same split as in pretraining, so that no tokenizer has seen the text that its model is scored on.
        training = read_corpus(recipe).split()[0]
    return TrainingData(count_words(training.sample(recipe.tokenizer_chars).batches()), gold, dev)


def build_tokenizer(method: str, data: TrainingData, recipe: TokenizerRecipe, folder: Path) -> None:
    """Train `method` into `folder`. What was there is replaced only once the new tokenizer is whole."""
    check_method(method, recipe)
    log.info(f"Training {method} on {len(data.counts):,} distinct words")
    with atomic_folder(folder) as scratch:
        facts = trainer(method)(data, recipe, scratch)
        size = Tokenizer.from_file(str(next(scratch.glob("*tokenizer.json")))).get_vocab_size()
        if recipe.vocab_size and require_method(method).sized and size < 0.98 * recipe.vocab_size:
            log.warning(f"This corpus supports {size:,} of the {recipe.vocab_size:,} ids asked for")
        manifest = {
            "method": method,
            "vocab_size": size,
            "normalization": recipe.normalization,
            "lowercase": recipe.lowercase,
            "annotated_rows": len(data.gold),
            "settings": method_settings(method, recipe),
            "training": facts,
        }
        write_manifest(scratch, "tokenizer", manifest)
        if data.dev:
            write_manifest(
                scratch, "tokenizer", manifest | {"dev": score_segmenter(load_segmenter(str(scratch)), data.dev)}
            )
        # Another method's files would be loaded in place of ours.
        for name in (*LOADED_FILES, *PRIVATE_FILES):
            if not (scratch / name).exists():
                (folder / name).unlink(missing_ok=True)


def score_segmenter(segmenter: Segmenter, gold: Sequence[GoldRow]) -> dict[str, Any]:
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
