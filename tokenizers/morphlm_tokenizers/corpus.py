"""A corpus as documents on disk, and its held-out split."""

import mmap
import tempfile
import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xxhash
from numpy.typing import NDArray

from morphlm_tokenizers.errors import require
from morphlm_tokenizers.folders import cache_dir
from morphlm_tokenizers.settings import CorpusSettings
from morphlm_tokenizers.sources import default_corpus, is_hub_dataset, read_source

MAX_DOCUMENT_CHARS = 5_000
HELD_OUT_SHARE, HELD_OUT_CHARS, HELD_OUT_MOST = 0.01, 100_000, 0.1

# Two hashes of the content, so that sampling and the held-out split are independent.
_ROW = np.dtype([("start", "u8"), ("end", "u8"), ("chars", "u8"), ("split_key", "u8"), ("sample_key", "u8")])


@dataclass(frozen=True)
class Documents:
    """Documents in a memory-mapped scratch file. Subsets share the file, so memory holds only `rows`."""

    blob: mmap.mmap
    rows: NDArray[np.void]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str]:
        for batch in self.batches():
            yield from batch

    def batches(self, chars: int = 1_000_000) -> Iterator[list[str]]:
        groups = np.cumsum(self.rows["chars"]) // chars
        for rows in np.split(self.rows, np.flatnonzero(np.diff(groups)) + 1):
            spans = zip(rows["start"].tolist(), rows["end"].tolist(), strict=True)
            yield [self.blob[start:end].decode() for start, end in spans]

    @property
    def chars(self) -> int:
        return int(self.rows["chars"].sum())

    @cached_property
    def digest(self) -> str:
        """Names the content and its order, whatever files it came from."""
        return xxhash.xxh3_64_hexdigest(self.rows["split_key"].astype("<u8").tobytes())

    def sample(self, chars: int | None) -> Documents:
        """About `chars` characters of documents picked by their hash, so the same for every seed."""
        return replace(self, rows=_sample(self.rows, chars))

    def split(self) -> tuple[Documents, Documents]:
        """Training and held-out documents. Copies of a document fall on one side."""
        keys, group, copies = np.unique(self.rows["split_key"], return_inverse=True, return_counts=True)
        require(len(keys) > 1, "the corpus has only one distinct document, so nothing can be held out")
        chars = np.bincount(group, weights=self.rows["chars"])
        most = HELD_OUT_MOST * self.chars
        # One boilerplate line, repeated thousands of times, must not become the held-out text.
        eligible = np.flatnonzero(chars <= min(most, max(MAX_DOCUMENT_CHARS, HELD_OUT_CHARS / 10)))
        if not len(eligible):
            eligible = np.argsort(chars, kind="stable")[: max(1, int(HELD_OUT_SHARE * len(keys)))]
        total = np.cumsum(chars[eligible])
        wanted = 1 + max(
            np.searchsorted(np.cumsum(copies[eligible]), HELD_OUT_SHARE * len(self)),
            np.searchsorted(total, HELD_OUT_CHARS),
        )
        held = np.isin(group, eligible[: max(1, min(wanted, np.searchsorted(total, most, side="right")))])
        return replace(self, rows=self.rows[~held]), replace(self, rows=self.rows[held])


def read_corpus(settings: CorpusSettings) -> Documents:
    names = settings.corpus or [default_corpus()]
    sources = [read_source(name, settings) for name in names]  # finds a missing file before any is read
    budget = settings.chars_per_source
    parts = []
    with tempfile.TemporaryFile(dir=cache_dir("scratch")) as file:
        end = 0
        for name, texts in zip(names, sources, strict=True):
            fields, total = array("Q"), 0
            # A Hub dataset may be far too large to shuffle, so it gives its first characters.
            stop = budget if budget and is_hub_dataset(name) else float("inf")
            for document in _documents(texts, settings):
                data = document.encode()
                start, end = end, end + file.write(data)
                fields.extend((start, end, len(document), *divmod(xxhash.xxh3_128_intdigest(data), 2**64)))
                if (total := total + len(document)) >= stop:
                    break
            require(total, f"{name}: the corpus is empty; it needs at least two lines of text")
            parts.append(_sample(np.frombuffer(fields, _ROW), budget))
        file.flush()
        return Documents(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.concatenate(parts))


def normalise(text: str, normalization: str, lowercase: bool) -> str:
    if normalization == "nfkc":
        text = unicodedata.normalize("NFKC", text)  # first, since it can make capitals
    if lowercase:
        text = text.lower()
    return text if normalization == "none" else unicodedata.normalize("NFC", text)


def _documents(texts: Iterable[str], settings: CorpusSettings) -> Iterator[str]:
    """Clean texts, with long ones cut at spaces so that any corpus can be split and batched."""
    for raw in texts:
        text = normalise(raw.replace("\r\n", "\n").strip(), settings.normalization, settings.lowercase)
        start = 0
        while start < len(text):
            end = start + MAX_DOCUMENT_CHARS
            if end < len(text) and (space := text.rfind(" ", start + MAX_DOCUMENT_CHARS // 2, end + 1)) > 0:
                end = space
            if document := text[start:end].strip():
                yield document
            start = end


def _sample(rows: NDArray[np.void], chars: int | None) -> NDArray[np.void]:
    if chars is None:
        return rows
    order = np.argsort(rows["sample_key"], kind="stable")
    return rows[np.sort(order[: np.searchsorted(np.cumsum(rows["chars"][order]), chars) + 1])]
