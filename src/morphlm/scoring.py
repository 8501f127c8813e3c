"""Score segmentations against gold."""

import logging
import tempfile
from pathlib import Path
from typing import Any

from morphlm.config import ScoreConfig
from morphlm.resolving import resolve
from morphlm.tokenizing import build_tokenizer, training_data
from morphlm_evaluation.segmentation import paired_difference, score_in_detail
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.gold import GoldRow, read_gold
from morphlm_tokenizers.gold_sets import load_all, load_gold
from morphlm_tokenizers.loading import load_segmenter, locate
from morphlm_tokenizers.methods import LEAVE_AS_IS, METHODS
from morphlm_tokenizers.segmenter import Morphs, Segmenter, segment_rows

log = logging.getLogger("morphlm")


def score(
    config: str | Path | None = None, *, tokenizer: str | Path | Segmenter | None = None, **settings: Any
) -> dict[str, Any]:
    """Score predictions, a tokenizer or your own `Segmenter`. Takes the flags of `morphlm score`."""
    named = {"tokenizer": tokenizer} if isinstance(tokenizer, str | Path) else {}
    segmenter = None if isinstance(tokenizer, str | Path) else tokenizer
    resolved = resolve(ScoreConfig, config, settings | named)
    require(resolved.gold, "--gold is needed: a gold file, or a name such as sigmorphon2022:ces")
    require(bool(resolved.guess) != bool(resolved.tokenizer or segmenter), "give either --guess or --tokenizer")
    gold = load_gold(str(resolved.gold), resolved, "test", official=bool(resolved.guess))
    others = _read_guesses(Path(resolved.against).expanduser(), gold, resolved) if resolved.against else None
    trained_on = [resolved.train] if resolved.train else resolved.annotations
    seen = {row.word for row in load_all(trained_on, resolved, "train")} if trained_on else None
    if resolved.guess:
        guesses = _read_guesses(Path(resolved.guess).expanduser(), gold, resolved)
    else:
        guesses = segment_rows(segmenter or _segmenter(str(resolved.tokenizer), resolved), [row.word for row in gold])
    scores = score_in_detail(gold, guesses, seen, resolved.errors)
    return scores | ({"against": paired_difference(gold, guesses, others)} if others else {})


def _segmenter(name: str, config: ScoreConfig) -> Segmenter:
    if name not in METHODS:
        source = name if name == LEAVE_AS_IS else locate(name, "method")
        return load_segmenter(source, trust_remote_code=config.trust_remote_code)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "tokenizer"
        build_tokenizer(name, training_data(config), config, folder)
        return load_segmenter(str(folder))


def _read_guesses(path: Path, gold: list[GoldRow], config: ScoreConfig) -> list[Morphs]:
    """Rows pair by position, as in the SIGMORPHON scorer."""
    rows = read_gold(path, config, first_word=gold[0].word, official=bool(config.guess))
    require(
        len(rows) == len(gold),
        f"{path} has {len(rows):,} rows and the gold has {len(gold):,}; they are paired by position",
    )
    others = [i for i, (row, right) in enumerate(zip(rows, gold, strict=True)) if row.word != right.word]
    if others:
        first = others[0]
        message = (
            f"{path}: {len(others):,} of {len(gold):,} rows have another word than the gold "
            f"(row {first + 1}: {rows[first].word[:40]!r}, not {gold[first].word[:40]!r})"
        )
        require(2 * len(others) <= len(gold), f"{message}; is it for another file, or in another order?")
        log.warning(f"{message}; they are scored by position")
    return [row.morphs for row in rows]
