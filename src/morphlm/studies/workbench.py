"""One corpus's tokenizers. Words are counted once, and a tokenizer is trained once."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import loky
import psutil
import xxhash

from morphlm.config import PretrainConfig
from morphlm.identity import digest, tokenizer_identity
from morphlm.studies.plan import Arm
from morphlm.tokenizing import build_tokenizer, training_data
from morphlm_evaluation.segmentation import score_in_detail, score_rows
from morphlm_tokenizers.corpus import Documents, read_corpus
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.folders import read_manifest
from morphlm_tokenizers.gold import GoldRow
from morphlm_tokenizers.gold_sets import load_gold
from morphlm_tokenizers.loading import load_segmenter
from morphlm_tokenizers.methods import METHODS
from morphlm_tokenizers.segmenter import Morphs, segment_rows
from morphlm_tokenizers.training_data import TrainingData

EXAMPLE_CHARS = 130
WORKER_BYTES = 2**31  # with room to spare for some million word types
MIN_AHEAD = 4  # for fewer, starting the processes costs more than they save


@dataclass(frozen=True)
class Gold:
    dev: list[GoldRow]
    test: list[GoldRow]
    note: str


def study_gold(config: PretrainConfig, choosing: bool) -> Gold | None:
    """Sizes are never chosen on the words that are reported, so gold without a dev file is halved."""
    if not config.gold:
        return None
    test = load_gold(config.gold, config, "test")
    if not choosing:
        return Gold([], test, f"Scored on {len(test):,} gold rows.")
    if config.dev:
        dev = load_gold(config.dev, config, "dev")
    else:
        words = sorted({row.word for row in test}, key=lambda word: xxhash.xxh3_64_intdigest(word.encode()))
        require(len(words) > 1, f"{config.gold}: too few words to split into dev and test")
        dev_words = set(words[: len(words) // 2])
        dev, test = [row for row in test if row.word in dev_words], [row for row in test if row.word not in dev_words]
    return Gold(dev, test, f"Sizes are chosen on {len(dev):,} dev rows, and scores are on {len(test):,} test rows.")


@dataclass
class Workbench:
    config: PretrainConfig
    folder: Path
    gold: Gold | None
    needs_text: bool
    _data: dict[tuple[object, ...], TrainingData] = field(default_factory=dict)
    _ahead: dict[Path, Future[None]] = field(default_factory=dict)

    @cached_property
    def text(self) -> tuple[Documents, Documents] | None:
        """Training and held-out documents; None if the annotated words are the only text."""
        config = self.config
        return read_corpus(config).split() if self.needs_text or config.corpus or not config.annotations else None

    @contextmanager
    def training_ahead(self, arms: list[Arm]) -> Iterator[None]:
        """Meanwhile, other processes train the tokenizers whose trainers leave cores idle."""
        serial = [name for name, method in METHODS.items() if method.serial]
        waiting = {self._folder_of(arm.config): arm.config for arm in arms if arm.config.tokenizer in serial}
        waiting = {folder: config for folder, config in waiting.items() if not folder.exists()}
        workers = min(loky.cpu_count(), psutil.virtual_memory().available // WORKER_BYTES)
        if workers < 2 or len(waiting) < MIN_AHEAD:
            yield
            return
        pool = loky.ProcessPoolExecutor(min(workers, len(waiting)))
        try:
            for folder, config in waiting.items():
                self._ahead[folder] = pool.submit(
                    build_tokenizer, config.tokenizer, self._data_for(config), config, folder
                )
            yield
        finally:
            pool.shutdown(kill_workers=True)

    def tokenizer(self, arm: Arm) -> str:
        """The folder or Hub id of the arm's tokenizer, trained now if need be."""
        config = arm.config
        if config.tokenizer not in METHODS:
            return config.tokenizer
        folder = self._folder_of(config)
        if folder in self._ahead:
            self._ahead.pop(folder).result()
        elif not folder.exists():
            build_tokenizer(config.tokenizer, self._data_for(config), config, folder)
        return str(folder)

    def _folder_of(self, config: PretrainConfig) -> Path:
        """Named by content, so a changed corpus or setting never finds an old tokenizer."""
        name = digest(tokenizer_identity(config.tokenizer, config, self.text[0] if self.text else None))[:10]
        return self.folder / f"{config.tokenizer}-{config.vocab_size or 'default'}-{name}"

    def _data_for(self, config: PretrainConfig) -> TrainingData:
        key = (config.tokenizer_chars, *config.annotations)
        if key not in self._data:
            self._data[key] = training_data(config, self.text[0] if self.text else None)
        return self._data[key]

    def describe(self, arm: Arm) -> dict[str, Any]:
        """The arm's tokenizer, how it cuts the example, and its scores."""
        source = self.tokenizer(arm)
        segmenter = load_segmenter(source, trust_remote_code=arm.config.trust_remote_code)

        def cut(rows: list[GoldRow]) -> list[Morphs]:
            return segment_rows(segmenter, [row.word for row in rows])

        facts = {
            "tokenizer": arm.family,
            "name": arm.name,
            "source": source,
            "vocab_size": read_manifest(Path(source)).get("vocab_size"),
            "example": segmenter.segment(self.example),
        }
        if self.gold:
            facts["test"] = score_in_detail(self.gold.test, cut(self.gold.test))
            if self.gold.dev:
                facts["dev_f_measure"] = score_rows(self.gold.dev, cut(self.gold.dev))["f_measure"]
        return facts

    @cached_property
    def example(self) -> list[str]:
        """The words of the held-out document whose length is nearest to a line's."""
        if not self.text:
            return [row.word.split()[0] for row in self.gold.test[:8]] if self.gold else []
        return min(self.text[1], key=lambda text: abs(len(text) - EXAMPLE_CHARS))[: 2 * EXAMPLE_CHARS].split()
