"""Our Morfessor search: words in, segmentations out, with the compiled kernels between."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from morphlm_tokenizers.baseline import kernels
from morphlm_tokenizers.baseline.fitting import annotation_weight
from morphlm_tokenizers.segmenter import Morphs
from morphlm_tokenizers.settings import TokenizerSettings


class CompiledSearch:
    """`words` maps each word to its dampened count, and must include the annotated words."""

    def __init__(self, words: Mapping[str, int], annotations: Mapping[str, Morphs], settings: TokenizerSettings):
        self.words = words
        self._settings = settings
        self._random = np.random.default_rng(settings.seed)
        parts, counts = list(words), list(words.values())
        if settings.force_split:
            forced = re.escape(settings.force_split)
            pairs = [(part, words[word]) for word in words for part in re.findall(f"[{forced}]|[^{forced}]+", word)]
            parts, counts = [part for part, _ in pairs], [count for _, count in pairs]
        gold: Counter[str] = Counter()
        for word, morphs in annotations.items():
            for morph in morphs:
                gold[morph] += words[word]

        self._codes = _code_points(parts)
        alphabet = np.unique(self._codes)
        text = np.searchsorted(alphabet, np.concatenate([self._codes, _code_points(gold), alphabet])).astype(np.int32)
        lengths = np.array([*map(len, parts), *map(len, gold), *[1] * len(alphabet)])
        ends = np.cumsum(lengths)
        spans = np.stack([ends - lengths, ends], axis=1)
        self._spans, gold_spans, self._letters = np.split(spans, [len(parts), len(parts) + len(gold)])

        longest = int(lengths.max())
        self._state = state = kernels.State(
            text=text,
            hashes=np.zeros(len(text) + 1, np.uint64),
            powers=np.array([pow(int(kernels.HASH_BASE), n, 2**64) for n in range(longest + 1)], np.uint64),
            table=_empty_table(len(spans)),
            totals=np.zeros(1, kernels.TOTALS),
            letter_counts=np.zeros(len(alphabet), np.int64),
            logs=np.log(np.arange(2 * len(text)).clip(1)),
            stack=np.zeros(2 * longest + 4, np.int64),
            pending=np.zeros(2 * longest + 4, np.int64),
            leaves=np.zeros(longest, np.int64),
        )
        state.totals["words"] = sum(words.values())
        state.totals["alphabet"] = len(alphabet)
        state.totals["annotated_words"] = len(annotations)
        kernels.fill_hashes(text, state.hashes)
        kernels.annotate(state, gold_spans, np.array(list(gold.values()), np.int64))
        kernels.add_words(state, self._spans, np.array(counts, np.int64))
        self.set_weight(settings.corpus_weight)

    def set_weight(self, weight: float) -> None:
        totals = self._state.totals
        totals["corpus_weight"] = weight
        if annotated := int(totals["annotated_words"][0]):
            totals["annotation_weight"] = annotation_weight(self._settings, weight, int(totals["words"][0]), annotated)

    def epoch(self) -> None:
        spans = self._spans[self._random.permutation(len(self._spans))]
        while len(spans := spans[kernels.optimise(self._state, spans) :]):
            old = self._state.table
            table = _empty_table(int(np.count_nonzero(old["count"] | old["annotated"])))
            self._state.totals["slots_used"] = kernels.rehash(old, table)
            self._state = self._state._replace(table=table)

    def cost(self) -> float:
        return float(kernels.cost(self._state))

    def long_morphs(self) -> int:
        return int(self._state.totals["morphs"][0] - kernels.count_morphs(self._state, self._letters))

    def segmentations(self) -> dict[str, Morphs]:
        morph_ends = np.zeros(len(self._codes), np.bool_)
        kernels.mark_morph_ends(self._state, self._spans, morph_ends)
        # Words hold no whitespace, so one string with spaces and newlines carries them all.
        marks = np.full(len(self._codes), ord(" "), np.uint32)
        marks[np.cumsum([len(word) for word in self.words]) - 1] = ord("\n")
        marked = np.insert(self._codes, np.flatnonzero(morph_ends) + 1, marks[morph_ends])
        lines = marked.tobytes().decode("utf-32-le").split("\n")
        return {word: tuple(line.split(" ")) for word, line in zip(self.words, lines[:-1], strict=True)}


def _code_points(strings: Iterable[str]) -> NDArray[np.uint32]:
    return np.frombuffer("".join(strings).encode("utf-32-le"), "<u4")


def _empty_table(nodes: int) -> NDArray[np.void]:
    return np.zeros(1 << max(10, (3 * nodes).bit_length()), kernels.NODE)
