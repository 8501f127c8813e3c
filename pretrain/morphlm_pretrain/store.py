"""The training text as token ids: written once, memory-mapped, and cached by the content of text and tokenizer."""

import unicodedata
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from tqdm import tqdm

from morphlm_tokenizers.corpus import Documents
from morphlm_tokenizers.folders import atomic_folder, cache_dir, read_json, write_json
from morphlm_tokenizers.loading import HfTokenizer, encode, fingerprint, frame

LAYOUT_VERSION = 1


@dataclass(frozen=True)
class TokenStore:
    ids: NDArray[np.unsignedinteger]  # all documents, each followed by the separator
    word_starts: NDArray[np.bool_] | None  # only for whole-word masking
    counts: NDArray[np.int64]  # of each id, separators aside
    chars: int
    separator: int

    @classmethod
    def open(cls, folder: Path) -> TokenStore:
        facts = read_json(folder / "store.json")
        starts = np.memmap(folder / "word_starts.bin", np.bool_, "r") if facts["word_starts"] else None
        ids = np.memmap(folder / "ids.bin", facts["dtype"], "r")
        return cls(ids, starts, np.load(folder / "counts.npy"), facts["chars"], facts["separator"])


def build_store(documents: Documents, tokenizer: HfTokenizer, *, word_starts: bool) -> Path:
    name = f"v{LAYOUT_VERSION}-{documents.digest}-{fingerprint(tokenizer)}{'-words' if word_starts else ''}"
    folder = cache_dir("tokens") / name
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with atomic_folder(folder) as scratch:
                _write(scratch, documents, tokenizer, word_starts)
    return folder


def _letter_edges(tokenizer: HfTokenizer, vocab_size: int) -> NDArray[np.bool_]:
    """Which ids begin with a letter, and which end with one; none, unless tokens hold their spaces as ours do.

    Two letters that meet are then in one word, although a portable tokenizer's rules may give them two word ids.
    """
    edges = np.zeros((2, vocab_size), np.bool_)
    if "".join(tokenizer.tokenize("a")).startswith(" "):
        for token, i in tokenizer.get_vocab().items():
            edges[:, i] = [unicodedata.category(letter)[0] in "LM" for letter in (token[0], token[-1])]
    return edges


def _write(folder: Path, documents: Documents, tokenizer: HfTokenizer, word_starts: bool) -> None:
    vocab_size = max(tokenizer.get_vocab().values()) + 1
    separator = (frame(tokenizer)[1] or [tokenizer.pad_token_id])[-1]
    dtype = "<u2" if vocab_size <= 2**16 else "<u4"
    counts = np.zeros(vocab_size, np.int64)
    edges = _letter_edges(tokenizer, vocab_size) if word_starts else None
    with (
        (folder / "ids.bin").open("wb") as ids_file,
        (folder / "word_starts.bin").open("wb") as starts_file,
        tqdm(total=documents.chars, desc="Tokenising", unit="char", unit_scale=True, disable=None, leave=False) as bar,
    ):
        for texts in documents.batches():
            encoded = encode(tokenizer, texts, offsets=False)
            ids = np.fromiter(chain.from_iterable((*row, separator) for row in encoded["input_ids"]), dtype)
            ids_file.write(ids.tobytes())
            counts += np.bincount(ids, minlength=vocab_size)
            if edges is not None:
                goes_on, ends_in_letter = edges
                words = np.fromiter(
                    chain.from_iterable((*encoded.word_ids(i), -1) for i in range(len(texts))), np.int64
                )
                inside_word = goes_on[ids] & np.roll(ends_in_letter[ids], 1)
                starts_file.write(((np.diff(words, prepend=-1) != 0) & ~inside_word).tobytes())
            bar.update(sum(map(len, texts)))
    counts[separator] -= len(documents)
    np.save(folder / "counts.npy", counts)
    facts = {"dtype": dtype, "chars": documents.chars, "separator": separator, "word_starts": word_starts}
    write_json(folder / "store.json", facts)
