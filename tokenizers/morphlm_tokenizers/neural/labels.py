"""Turn a word's canonical morphemes into one label for each of its letters."""

from itertools import accumulate

from rapidfuzz.distance import Levenshtein

from morphlm_tokenizers.runtime.align import Morphs
from morphlm_tokenizers.runtime.tagger import COPY


def labels_of(word: str, morphs: Morphs) -> list[str]:
    """`baked` as `bake ed` gives `C`, `C`, `Ce `, `C`, `C `. Added letters go with a neighbour in their own morph."""
    morphs = tuple(" ".join(morphs).split())
    spelt, ends = "".join(morphs), set(accumulate(map(len, morphs)))
    homes: list[int | None] = [None] * len(spelt)
    # Reversed, as in `surface_cuts`: it is stems that change, more than endings.
    for tag, start, end, word_start, _ in Levenshtein.opcodes(spelt[::-1], word[::-1]).as_list():
        if tag in ("equal", "replace"):
            for i in range(start, end):
                homes[len(spelt) - 1 - i] = len(word) - 1 - (word_start + i - start)
    labels, at = [""] * len(word), 0
    for i, letter in enumerate(spelt):
        if i == 0 or i in ends or homes[i] is not None:
            morph_end = min(end for end in ends if end > i)
            at = next((home for home in homes[i:morph_end] if home is not None), at)
        labels[at] += letter + " " * (i + 1 in ends)
    labels[at] = labels[at].removesuffix(" ")
    labels[-1] += " "
    return [label.replace(letter, COPY, 1) for letter, label in zip(word, labels, strict=True)]
