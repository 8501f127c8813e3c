"""Packed, masked batches.

A batch is a function of the seed and the step alone. So a resumed run, and a run on any number of processes, sees the
same rows and masks.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from morphlm_pretrain.settings import TrainSettings
from morphlm_pretrain.store import TokenStore
from morphlm_tokenizers.loading import HfTokenizer, frame

NO_TARGET = -100
MASKED, REPLACED = 0.8, 0.1  # the other targets stay as they are
_ORDER, _MASKS = 0, 1  # separate random streams


class Batch(NamedTuple):
    inputs: NDArray[np.int64]  # [rows, length]
    positions: NDArray[np.int64]  # [rows, slots]
    targets: NDArray[np.int64]  # [rows, slots]; NO_TARGET in unused slots
    tokens: int  # of text


def default_batch_size(chars: int) -> int:
    """Grows as the root of the corpus's size. Counted in characters, so that all tokenizers get the same."""
    return int(np.clip(2 ** round(math.log2(math.sqrt(chars) / 200)), 8, 512))


class Batches:
    def __init__(self, store: TokenStore, tokenizer: HfTokenizer, length: int, settings: TrainSettings, seed: int):
        self.store, self.settings, self.seed = store, settings, seed
        self.prefix, self.suffix = (np.array(ids, np.int64) for ids in frame(tokenizer))
        self.mask_id = tokenizer.mask_token_id
        self.is_text = np.ones(len(store.counts), np.bool_)
        self.is_text[[i for i in tokenizer.all_special_ids if i != tokenizer.unk_token_id]] = False
        self.is_text[store.separator] = False
        self.text_ids = np.flatnonzero(self.is_text)
        self.width = length - len(self.prefix) - len(self.suffix)
        self.rows = math.ceil(len(store.ids) / self.width)
        self.batch_size = settings.batch_size or default_batch_size(store.chars)
        self.total_rows = (
            settings.max_steps * self.batch_size if settings.max_steps else math.ceil(settings.epochs * self.rows)
        )
        self.steps = math.ceil(self.total_rows / self.batch_size)
        self._order = (-1, np.empty(0, np.int64))

    def __getitem__(self, step: int) -> Batch:
        # The last batch is filled with empty rows, and the last row with separators, so shapes never change.
        first = step * self.batch_size
        rows = [self._row(n) if n < self.total_rows else self.rows for n in range(first, first + self.batch_size)]
        wanted = np.array(rows)[:, None] * self.width + np.arange(self.width)
        places = np.minimum(wanted, len(self.store.ids) - 1)
        ids = self.store.ids[places].astype(np.int64)
        random = np.random.default_rng([self.seed, _MASKS, step])
        is_text = self.is_text[ids]
        chosen = (
            self._choose_words(random, is_text, places)
            if self.settings.whole_word_masking
            else self._choose_tokens(random, is_text)
        )

        slots = max(math.ceil(self.settings.mask_rate * self.width), int(chosen.sum(1).max()))
        positions = np.argsort(~chosen, axis=1, kind="stable")[:, :slots]
        targets = np.take_along_axis(np.where(chosen, ids, NO_TARGET), positions, 1)
        roll = random.random(ids.shape)
        ids = np.where(chosen & (roll < MASKED + REPLACED), random.choice(self.text_ids, ids.shape), ids)
        ids[chosen & (roll < MASKED)] = self.mask_id
        inputs = np.hstack([np.tile(self.prefix, (len(ids), 1)), ids, np.tile(self.suffix, (len(ids), 1))])
        return Batch(inputs, positions + len(self.prefix), targets, int(is_text.sum()))

    def _row(self, number: int) -> int:
        epoch, place = divmod(number, self.rows)
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self.seed, _ORDER, epoch]).permutation(self.rows)
        return int(self._order[1][place])

    def _choose_tokens(self, random: np.random.Generator, is_text: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The rate's share of each row, rounded at random so that it holds on average."""
        wanted = np.floor(self.settings.mask_rate * is_text.sum(1) + random.random(len(is_text)))
        ranks = np.where(is_text, random.random(is_text.shape), 2).argsort(1).argsort(1)
        return np.asarray(ranks < wanted[:, None])

    def _choose_words(
        self, random: np.random.Generator, is_text: NDArray[np.bool_], places: NDArray[np.int64]
    ) -> NDArray[np.bool_]:
        assert self.store.word_starts is not None
        words = self.store.word_starts[places].cumsum(1)
        hidden = random.random((len(words), self.width + 1)) < self.settings.mask_rate
        return np.asarray(is_text & np.take_along_axis(hidden, words, 1))
