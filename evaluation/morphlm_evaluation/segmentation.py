"""Segmentation scores: those of SIGMORPHON 2022 (Batsuren et al., 2022), word accuracy and boundaries."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Levenshtein

from morphlm_evaluation.bootstrap import interval, p_value, ratio, resampled_sums
from morphlm_tokenizers.collector import collector_paused
from morphlm_tokenizers.gold import GoldRow
from morphlm_tokenizers.runtime.align import surface_cuts
from morphlm_tokenizers.segmenter import Morphs

MAX_CATEGORIES = 100  # a third column with more values is not a category
_OF_F = ("matched", "guessed", "gold")
_COLUMNS = (*_OF_F, "exact", "distance", "cuts_matched", "cuts_guessed", "cuts_gold", "rows")


def score_rows(gold: Sequence[GoldRow], guesses: Sequence[Morphs]) -> dict[str, Any]:
    return _figures(_statistics(gold, guesses))


def score_in_detail(
    gold: Sequence[GoldRow], guesses: Sequence[Morphs], seen: Collection[str] | None = None, errors: int = 0
) -> dict[str, Any]:
    """With 95% intervals, scores by category, seen against unseen words, and the first `errors` wrong rows."""
    rows = _statistics(gold, guesses)
    scores = _figures(rows)
    names = ("precision", "recall", "f_measure", "word_accuracy")
    # Only the columns that these need, so that most rows are equal and resampling is cheap.
    needed = rows * np.isin(_COLUMNS, (*_OF_F, "exact", "rows"))
    samples = _measures(resampled_sums(needed).T)
    scores["intervals"] = {name: interval(samples[name]) for name in names}
    categories = sorted({row.category for row in gold} - {""})
    if 0 < len(categories) <= MAX_CATEGORIES:
        labels = np.array([row.category for row in gold])
        scores["categories"] = {name: _figures(rows[labels == name]) for name in categories}
    if seen is not None:
        known = np.array([row.word in seen for row in gold])
        scores |= {name: _figures(rows[part]) for name, part in (("seen", known), ("unseen", ~known)) if part.any()}
    if errors > 0:
        wrong = ((row, guess) for row, guess in zip(gold, guesses, strict=True) if row.morphs != guess)
        scores["errors"] = [
            {"word": row.word, "gold": list(row.morphs), "guess": list(guess)} for row, guess in islice(wrong, errors)
        ]
    return scores


def paired_difference(gold: Sequence[GoldRow], guesses: Sequence[Morphs], others: Sequence[Morphs]) -> dict[str, Any]:
    """F of `guesses` less F of `others`, with both scored on the same resampled rows."""
    both = np.hstack([_statistics(gold, system) * np.isin(_COLUMNS, _OF_F) for system in (guesses, others)])
    (ours, theirs), (our_samples, their_samples) = (
        [_measures(half)["f_measure"] for half in np.split(sums, 2)] for sums in (both.sum(0), resampled_sums(both).T)
    )
    differences = our_samples - their_samples
    facts = {"f_measure": float(theirs), "difference": float(ours - theirs)}
    return facts | {"interval": interval(differences), "p_value": p_value(differences)}


@collector_paused()
def _statistics(gold: Sequence[GoldRow], guesses: Sequence[Morphs]) -> NDArray[np.float64]:
    """[rows, _COLUMNS]"""
    rows = []
    for (word, morphs, _, _), guess in zip(gold, guesses, strict=True):
        cuts = _inner_cuts(word, morphs)
        if guess == morphs:
            rows.append((len(morphs), len(morphs), len(morphs), 1, 0, len(cuts), len(cuts), len(cuts), 1))
            continue
        guessed = _inner_cuts(word, guess)
        matched = LCSseq.similarity(morphs, guess)
        distance = Levenshtein.distance("|".join(morphs), "|".join(guess))
        rows.append(
            (matched, len(guess), len(morphs), 0, distance, len({*cuts} & {*guessed}), len(guessed), len(cuts), 1)
        )
    return np.array(rows, np.float64)


def _inner_cuts(word: str, morphs: Morphs) -> list[int]:
    """Cuts at spaces are given, not found, so they earn nothing."""
    cuts = surface_cuts(word, morphs)
    return [cut for cut in cuts if " " not in word[cut - 1 : cut + 1]] if " " in word else cuts


def _measures(sums: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    matched, guessed, gold, exact, distance, cuts_matched, cuts_guessed, cuts_gold, rows = sums
    return {
        "precision": 100 * ratio(matched, guessed),
        "recall": 100 * ratio(matched, gold),
        "f_measure": 200 * ratio(matched, guessed + gold),
        "word_accuracy": 100 * ratio(exact, rows),
        "distance": ratio(distance, rows),
        "boundary_precision": 100 * ratio(cuts_matched, cuts_guessed),
        "boundary_recall": 100 * ratio(cuts_matched, cuts_gold),
        "boundary_f_measure": 200 * ratio(cuts_matched, cuts_guessed + cuts_gold),
    }


def _figures(rows: NDArray[np.float64]) -> dict[str, Any]:
    """A measure with nothing to divide by, as precision without a single cut, is 0."""
    return {name: float(np.nan_to_num(value)) for name, value in _measures(rows.sum(0)).items()} | {"rows": len(rows)}
