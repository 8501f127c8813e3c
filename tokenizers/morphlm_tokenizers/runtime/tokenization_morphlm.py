"""A Hugging Face tokenizer that cuts each word where a segmenter does.

A plain Unigram tokenizer holds the front end and the vocabulary. It is saved under a name of its own: as
`tokenizer.json`, transformers would load it alone, and silently give other ids.
"""

import json
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from tokenizers import Token, Tokenizer, pre_tokenizers
from transformers import TokenizersBackend

from .align import cuts_of, lower_case

FILES = {
    "base_file": "base_tokenizer.json",
    "segmenter_file": "segmenter.json",
    "weights_file": "segmenter.safetensors",
    "lexicon_file": "lexicon.json",  # word: cuts, for a tokenizer without a network
    "cache_file": "word_cache.json",  # the same for the corpus's words, only to save time
}
MAX_CACHED_WORDS = 1_000_000
_LOCK = threading.RLock()


class MorphTokenizer(TokenizersBackend):
    vocab_files_names = FILES
    _auto_class = "AutoTokenizer"

    def __init__(self, **kwargs: Any) -> None:
        paths = {key: kwargs.pop(key, None) for key in FILES}
        self.stored = {key: Path(path).read_bytes() for key, path in paths.items() if path}
        if "base_file" not in self.stored or not (
            "lexicon_file" in self.stored or {"segmenter_file", "weights_file"} <= set(self.stored)
        ):
            raise OSError(f"this tokenizer's files are incomplete: found only {[FILES[key] for key in self.stored]}")
        kwargs.pop("tokenizer_file", None)
        super().__init__(tokenizer_object=Tokenizer.from_buffer(self.stored.pop("base_file")), **kwargs)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        return kwargs  # the stock conversion would drop the front end

    @cached_property
    def segmenter(self) -> Any:
        """The network, with its canonical morphemes and n-best lists. None if there is only a word list."""
        if "weights_file" not in self.stored:
            return None
        from .segmenters import load

        return load(self.stored["segmenter_file"], self.stored["weights_file"])

    @cached_property
    def _cutter(self) -> "_Cutter":
        known = json.loads(self.stored.get("lexicon_file") or self.stored.get("cache_file") or "{}")
        return _Cutter(self._tokenizer, self.segmenter, known)

    def _encode_plus(self, text: Any, text_pair: Any = None, *args: Any, **kwargs: Any) -> Any:
        # The Python step is attached only for the call, since a tokenizer that has one cannot be saved or pickled.
        with _LOCK:
            cutter = self._cutter
            cutter.prepare(_strings([text, text_pair]))
            self._tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
                [cutter.words, pre_tokenizers.PreTokenizer.custom(cutter)]
            )
            try:
                return super()._encode_plus(text, text_pair, *args, **kwargs)
            finally:
                self._tokenizer.pre_tokenizer = cutter.words

    def _save_pretrained(self, save_directory: Any, file_names: tuple[str, ...], *_: Any, **__: Any) -> tuple[str, ...]:
        folder = Path(save_directory)
        with _LOCK:
            # The cache lists the corpus's words, and what is saved here may be pushed.
            contents = {key: data for key, data in self.stored.items() if key != "cache_file"}
            contents["base_file"] = self._tokenizer.to_str().encode()
        for key, data in contents.items():
            (folder / FILES[key]).write_bytes(data)
        # Another tokenizer's files would be loaded with ours, or in their place.
        (folder / "tokenizer.json").unlink(missing_ok=True)
        for key in FILES.keys() - contents.keys():
            if (path := folder / FILES[key]).exists() and path.read_bytes() != self.stored.get(key):
                path.unlink()
        return (*file_names, *(str(folder / FILES[key]) for key in contents))

    def __getstate__(self) -> dict[str, Any]:
        with _LOCK:
            state = {key: value for key, value in vars(self).items() if key not in ("segmenter", "_cutter")}
            return state | {"_tokenizer": Tokenizer.from_str(self._tokenizer.to_str())}


def _strings(nested: Any) -> Iterator[str]:
    if isinstance(nested, str):
        yield nested
    elif isinstance(nested, list | tuple):
        for item in nested:
            yield from _strings(item)


class _Cutter:
    """The pre-tokenizer. It gives each word its tokens outright, so that the morphs of a word share its word id."""

    def __init__(self, base: Tokenizer, segmenter: Any, known: dict[str, list[int]]) -> None:
        self.words, self.model, self.segmenter = base.pre_tokenizer, base.model, segmenter
        self.known = known
        self.cuts: dict[str, list[int]] = {}
        self.tokens: dict[str, list[Token]] = {}

    def prepare(self, texts: Iterable[str]) -> None:
        """Run the network on all the new words at once."""
        if max(len(self.tokens), len(self.cuts)) > MAX_CACHED_WORDS:
            self.cuts, self.tokens = {}, {}
        if self.segmenter:
            chunks = {" " + chunk for text in texts for chunk in text.split(" ")}
            unseen = "".join(chunk for chunk in chunks if chunk not in self.tokens)
            self._learn({word.strip() for word, _ in self.words.pre_tokenize_str(unseen)})

    def pre_tokenize(self, text: Any) -> None:
        text.tokenize(lambda word: self.tokens.get(word) or self._tokenize(word))

    def _learn(self, words: set[str]) -> None:
        new = sorted(word for word in words if word not in self.known and word not in self.cuts)
        if new and self.segmenter:
            self.cuts |= cuts_of(self.segmenter, new)

    def _tokenize(self, word: str) -> list[Token]:
        bare = word.removeprefix(" ")
        self._learn({bare})  # a special token inside a word leaves parts that `prepare` did not see
        cuts = self.known.get(bare, self.cuts.get(bare))
        if cuts is None and not self.segmenter:
            cuts = self.known.get(lower_case(bare))
        tokens, offset = [], 0
        for start, end in pairwise([0, *(cut + len(word) - len(bare) for cut in cuts or ()), len(word)]):
            morph = word[start:end]
            size, whole = len(morph.encode()), self.model.token_to_id(morph)
            for token in self.model.tokenize(morph) if whole is None else [Token(whole, morph, (0, size))]:
                tokens.append(Token(token.id, token.value, (offset + token.offsets[0], offset + token.offsets[1])))
            offset += size
        self.tokens[word] = tokens
        return tokens
