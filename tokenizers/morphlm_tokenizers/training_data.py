"""What a method learns from. Derived forms are kept, so that a sweep over sizes computes each once."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from morphlm_tokenizers.alphabet import Alphabet
from morphlm_tokenizers.counting import count_words
from morphlm_tokenizers.frontend import split_words
from morphlm_tokenizers.gold import GoldRow
from morphlm_tokenizers.runtime.align import Morphs, cut_at, surface_cuts
from morphlm_tokenizers.segmenter import Segmenter

DEFAULT_VOCAB_SIZE = 12_000
log = logging.getLogger("morphlm")


@dataclass
class TrainingData:
    corpus_counts: Mapping[str, int]  # front-end words, with their leading space
    gold: Sequence[GoldRow] = ()
    dev: Sequence[GoldRow] = ()
    own_segmenter: Segmenter | None = None
    merges: list[tuple[str, str]] = field(default_factory=list)  # BPE's longest list so far

    @cached_property
    def counts(self) -> Counter[str]:
        """The corpus's words and the annotated words."""
        counts = Counter(self.corpus_counts)
        if self.gold:
            counts.update(count_words([[row.word for row in self.gold]]))
        return counts

    @cached_property
    def bare_words(self) -> list[str]:
        return sorted({word.strip() for word in self.counts} - {""})

    @cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet.of(self.counts)

    @cached_property
    def annotations(self) -> dict[str, Morphs]:
        """Each annotated word, without its space, cut where the gold most often cuts it."""
        analyses: defaultdict[str, Counter[Morphs]] = defaultdict(Counter)
        for row in self.gold:
            cuts, start = surface_cuts(row.word, row.morphs), -1  # the front end puts a space first
            for word in split_words(row.word):
                start += len(word)
                if bare := word.strip():
                    first = start - len(bare)
                    analyses[bare][cut_at(bare, [cut - first for cut in cuts if first < cut < start])] += 1
        canonical = sum("".join(row.morphs) != row.word.replace(" ", "") for row in self.gold)
        if canonical:
            log.info(f"Aligned {canonical:,} of {len(self.gold):,} annotations whose morphemes do not spell the word")
        return {word: seen.most_common(1)[0][0] for word, seen in analyses.items()}

    @cached_property
    def symbol_counts(self) -> dict[str, int]:
        """Input for the subword trainers: the words, and the annotated morphs as if they were words."""
        counts = self.counts.copy()
        for first, *rest in self.annotations.values():
            counts.update([" " + first, *rest])
        return self.alphabet.encode(counts)
