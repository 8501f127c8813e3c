"""Word counts, on every core and in bounded memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

lazy import pyarrow
lazy import pyarrow.compute

from morphlm_tokenizers.frontend import MAX_WORD_CHARS, split_words

BATCHES_AT_ONCE = 32
MAX_HELD_BYTES = 100_000_000  # text without spaces has as many distinct chunks as lines


def count_words(batches: Iterable[list[str]]) -> Counter[str]:
    """Count words, with their leading space."""
    # A space always starts a word, so only the distinct chunks between spaces need the regular expression.
    words: Counter[str] = Counter()
    for chunk, count in _count_chunks(batches):
        plain = len(chunk) <= MAX_WORD_CHARS and chunk.isalpha()
        for word in (" " + chunk,) if plain else split_words(chunk):
            words[word] += count
    return words


def _count_chunks(batches: Iterable[list[str]]) -> Iterator[tuple[str, int]]:
    """Arrow counts outside Python's lock. A chunk may be yielded more than once."""

    def count(texts: list[str]) -> Any:
        chunks = pyarrow.compute.split_pattern(pyarrow.array(texts, pyarrow.large_string()), " ").flatten()
        return pyarrow.Table.from_struct_array(chunks.value_counts())

    def rows(table: Any) -> Iterator[tuple[str, int]]:
        return zip(table["values"].to_pylist(), table["counts"].to_pylist(), strict=True)

    batches, total = iter(batches), count([])
    with ThreadPoolExecutor(pyarrow.cpu_count()) as pool:
        while parts := list(pool.map(count, islice(batches, BATCHES_AT_ONCE))):
            summed = pyarrow.concat_tables([total, *parts]).group_by("values").aggregate([("counts", "sum")])
            total = summed.rename_columns({"counts_sum": "counts"}).select(["values", "counts"])
            if total.nbytes > MAX_HELD_BYTES:
                yield from rows(total)
                total = count([])
    yield from rows(total)
