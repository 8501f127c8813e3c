"""Open a tokenizer folder or Hub id, ours or anyone's."""

from pathlib import Path
from typing import Any

import xxhash
from tokenizers import Tokenizer
lazy from transformers import AutoTokenizer

from morphlm_tokenizers.errors import require
from morphlm_tokenizers.folders import read_manifest
from morphlm_tokenizers.hub import hub_errors, is_hub_id
from morphlm_tokenizers.methods import LEAVE_AS_IS, METHODS
from morphlm_tokenizers.segmenter import LeaveAsIs, Segmenter, TokenizerSegmenter

HfTokenizer = Any  # a fast transformers tokenizer; the class takes seconds to import


def locate(name: str, what: str) -> str:
    """The folder or Hub id to load from. A run folder stands for its model."""
    path = Path(name).expanduser()
    if name and path.is_dir():
        if read_manifest(path).get("kind") != "run":
            return str(path)
        require((path / "model").is_dir(), f"{name} has not finished training; run its command again to carry on")
        return str(path / "model")
    methods = f", or a method ({', '.join(METHODS)})" if what == "method" else ""
    require(is_hub_id(name), f"unknown {what} {name!r}: expected a folder or a Hub id (owner/name){methods}")
    return name


def load_tokenizer(name: str, *, trust_remote_code: bool = False) -> HfTokenizer:
    source = locate(name, "tokenizer")
    with hub_errors(f"{name}: cannot be loaded as a tokenizer"):
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=trust_remote_code)
    require(tokenizer.is_fast, f"{name}: this tokenizer gives no character offsets, which scoring needs")
    # transformers builds an empty tokenizer from a model's config alone.
    require(len(tokenizer) > len(tokenizer.all_special_ids), f"{name}: no tokenizer files there")
    return tokenizer


def load_segmenter(name: str, *, trust_remote_code: bool = False) -> Segmenter:
    if name == LEAVE_AS_IS:
        return LeaveAsIs()
    folder = Path(locate(name, "tokenizer"))
    manifest = read_manifest(folder)
    lowercase = manifest.get("lowercase", False)
    if manifest.get("method") not in METHODS or METHODS[manifest["method"]].wrapped:
        tokenizer = load_tokenizer(name, trust_remote_code=trust_remote_code)
        network: Segmenter | None = getattr(tokenizer, "segmenter", None)  # it has the canonical morphemes
        return network or TokenizerSegmenter(lambda words: encode(tokenizer, words)["offset_mapping"], lowercase)
    with hub_errors(f"{folder}: tokenizer.json cannot be read"):
        native = Tokenizer.from_file(str(folder / "tokenizer.json"))
    native.encode_special_tokens = True
    return TokenizerSegmenter(
        lambda words: (row.offsets for row in native.encode_batch(words, add_special_tokens=False)), lowercase
    )


def encode(tokenizer: HfTokenizer, texts: list[str], *, offsets: bool = True) -> Any:
    """Encode running text, in which `[MASK]` is six characters and not a special token."""
    return tokenizer(
        texts,
        add_special_tokens=False,
        split_special_tokens=True,
        return_offsets_mapping=offsets,
        return_attention_mask=False,
        return_token_type_ids=False,
        verbose=False,
    )


def frame(tokenizer: HfTokenizer) -> tuple[list[int], list[int]]:
    """The special ids before and after a sequence: `[CLS]` and `[SEP]` for ours."""
    row = tokenizer("a", return_special_tokens_mask=True)
    ids, special = row["input_ids"], row["special_tokens_mask"]
    return ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]


def fingerprint(tokenizer: HfTokenizer) -> str:
    """Names a tokenizer by its content, whatever folder it lies in."""
    encode(tokenizer, ["a"])  # resets truncation and padding, which are serialised too
    stored = [data for name, data in sorted(getattr(tokenizer, "stored", {}).items()) if name != "cache_file"]
    return xxhash.xxh3_64_hexdigest(b"".join([tokenizer.backend_tokenizer.to_str().encode(), *stored]))
