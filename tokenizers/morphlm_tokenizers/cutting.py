"""Cut a corpus's words with a segmenter, and choose a vocabulary from the morphs."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from tqdm import tqdm

from morphlm_tokenizers.alphabet import Alphabet
from morphlm_tokenizers.collector import collector_paused
from morphlm_tokenizers.folders import WORD_CACHE, read_json
from morphlm_tokenizers.runtime.align import cut_at, cuts_of, lower_case
from morphlm_tokenizers.segmenter import Segmenter
from morphlm_tokenizers.training_data import TrainingData

Cuts = Mapping[str, list[int]]  # of words without their space
STEP = 16_384


@collector_paused()
def corpus_cuts(segmenter: Segmenter, data: TrainingData, source: str | None = None) -> dict[str, list[int]]:
    """`source` is where the segmenter was loaded from. Words in its cache are not cut again."""
    cached = read_json(path) if source and (path := Path(source) / WORD_CACHE).is_file() else {}
    cuts = {word: cached[word] for word in data.bare_words if word in cached}
    # A network reads `Cats` and `cats` once if they come together.
    words = sorted((word for word in data.bare_words if word not in cuts), key=lower_case)
    for first in tqdm(range(0, len(words), STEP), desc="Segmenting the corpus's words", disable=None, leave=False):
        cuts |= cuts_of(segmenter, words[first : first + STEP])
    return cuts


def cuts_in(word: str, cuts: Cuts) -> list[int]:
    """For a front-end word, which may begin with a space."""
    bare = word.removeprefix(" ")
    return [cut + len(word) - len(bare) for cut in cuts.get(bare, ())]


def commonest_morphs(words: Mapping[str, int], cuts: Cuts, alphabet: Alphabet, vocab_size: int) -> dict[str, float]:
    """Log probabilities of the alphabet and of as many longer morphs as there is room for."""
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for morph in cut_at(word, cuts_in(word, cuts)):
            counts[morph] += count
    longer = sorted(counts.keys() - set(alphabet.symbols), key=lambda morph: (-counts[morph], morph))
    kept, total = [*alphabet.symbols, *longer[: vocab_size - alphabet.min_vocab_size]], counts.total()
    return {morph: math.log((counts[morph] or 0.5) / total) for morph in kept}
