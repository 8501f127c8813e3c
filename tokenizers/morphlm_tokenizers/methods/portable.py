"""A plain tokenizer that imitates any segmenter, and reports how well."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, pre_tokenizers

from morphlm_tokenizers import frontend
from morphlm_tokenizers.alphabet import require_room
from morphlm_tokenizers.cutting import commonest_morphs, corpus_cuts, cuts_in
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.folders import read_manifest
from morphlm_tokenizers.imitation.lattice import best_cuts, fit_scores, make_lattice
from morphlm_tokenizers.imitation.rules import RuleLearner, pattern_of
from morphlm_tokenizers.loading import load_segmenter, locate
from morphlm_tokenizers.methods.unigram import viterbi_tokenizer
from morphlm_tokenizers.runtime.align import cut_at
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import DEFAULT_VOCAB_SIZE, TrainingData

HELD_OUT_SHARE, MAX_HELD_OUT = 0.05, 100_000
MIN_GAIN, MIN_GAIN_SHARE = 3, 3e-6  # running words that a rule must mend, and their share of all
ROUNDS = 2


def train(data: TrainingData, settings: TokenizerSettings, folder: Path) -> dict[str, Any]:
    size = settings.vocab_size or DEFAULT_VOCAB_SIZE
    require_room(size, data.alphabet.min_vocab_size)
    teacher = locate(str(settings.segmenter), "segmenter")
    bare_cuts = corpus_cuts(load_segmenter(teacher), data, teacher)
    require(bare_cuts, "the corpus has no words of two or more letters")
    cuts = {word: cuts_in(word, bare_cuts) for word in sorted(data.counts)}
    counts = {word: data.counts[word] for word in cuts if word.strip() in bare_cuts}
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT / sum(counts.values()))
    drawn = np.random.default_rng(settings.seed).binomial([*counts.values()], share)
    held_out = +Counter(dict(zip(counts, drawn.tolist(), strict=True)))
    training = Counter(counts) - held_out or counts

    pieces = commonest_morphs(data.counts - held_out or data.counts, bare_cuts, data.alphabet, size)
    lattice, scores = make_lattice(training, cuts, list(pieces)), np.array([*pieces.values()])
    taught = np.zeros(lattice.words[-1, 1] + 1, np.bool_)
    taught[
        [at + cut for word, at in zip(training, lattice.words[:, 0].tolist(), strict=True) for cut in cuts[word]]
    ] = True
    learner = RuleLearner(list(training), lattice.counts, taught)
    # Rules come first: morph frequencies err by leaving things whole, which is the error that a rule can mend.
    for _ in range(ROUNDS):
        learner.learn(best_cuts(lattice, scores), max(MIN_GAIN, MIN_GAIN_SHARE * lattice.counts.sum()))
        lattice = lattice.cut(learner.forced)
        scores = fit_scores(lattice, scores)

    tokenizer = viterbi_tokenizer(data.alphabet, dict(zip(pieces, scores.round(6).tolist(), strict=True)))
    if learner.rules:
        forced = pre_tokenizers.Split(Regex(pattern_of(learner.rules)), "merged_with_next")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([tokenizer.pre_tokenizer, forced])
    frontend.save(tokenizer, folder)
    return {
        "teacher": read_manifest(Path(teacher)).get("method", "a third-party tokenizer"),
        "rules": len(learner.rules),
        "held_out_words": held_out.total(),
        "agreement": _agreement(tokenizer, held_out, cuts) if held_out else None,
    }


def _agreement(tokenizer: Tokenizer, counts: Counter[str], cuts: Mapping[str, list[int]]) -> float:
    """The percentage of running words whose tokens are exactly the teacher's morphs."""
    right = 0
    for word, count in counts.items():
        parts = tokenizer.pre_tokenizer.pre_tokenize_str(word)
        tokens = tuple(token.value for part, _ in parts for token in tokenizer.model.tokenize(part))
        right += count * (tokens == cut_at(word, cuts[word]))
    return 100 * right / counts.total()
