"""Make an ensemble: count what the annotations know, and fit the reranker's weights on dev words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from morphlm_tokenizers.gold import GoldRow
from morphlm_tokenizers.neural.examples import usable_words
from morphlm_tokenizers.runtime.align import Morphs, lower_analysis
from morphlm_tokenizers.runtime.ensemble import Candidates, Ensemble
from morphlm_tokenizers.runtime.known import CONTEXT_PRIOR, PRIOR, contexts
from morphlm_tokenizers.runtime.neural_segmenter import NeuralSegmenter

PULL = 1.0  # towards the prior weights


def make_ensemble(
    members: Sequence[NeuralSegmenter], gold: Sequence[GoldRow], dev: Sequence[GoldRow], beam_size: int
) -> Ensemble:
    """No member may have trained on `dev`, or the reranker would learn to trust it blindly."""
    config: dict[str, Any] = {"method": "ensemble", "network": "ensemble", "beam_size": beam_size}
    config |= {key: all(member.config[key] for member in members) for key in ("lowercase", "surface")}
    config |= {"members": [member.config for member in members], "known": known_tables(gold, config["lowercase"])}
    ensemble = Ensemble(config, members)
    occurrences = list(_occurrences(dev, config["lowercase"]))
    words = sorted({word for word, _, _ in occurrences}, key=lambda word: (len(word), word))
    found: dict[str, Candidates] = {}
    with torch.inference_mode():
        for batch in (
            words[first : first + NeuralSegmenter.batch_words]
            for first in range(0, len(words), NeuralSegmenter.batch_words)
        ):
            found.update(zip(batch, ensemble.candidates(ensemble.network, batch, beam_size), strict=True))
    choices = [
        [
            [
                morphs == right,
                *features,
                *ensemble.known.context_features(word, morphs, around or [""] * len(CONTEXT_PRIOR)),
            ]
            for morphs, features in found[word].items()
        ]
        for word, right, around in occurrences
        if right in found[word]
    ]
    prior = np.array([1.0, *[0.0] * len(members), *PRIOR.values(), *CONTEXT_PRIOR.values()])
    weights = _fit(choices, prior).round(4).tolist()
    config |= {"weights": weights[: -len(CONTEXT_PRIOR)], "context_weights": weights[-len(CONTEXT_PRIOR) :]}
    return ensemble


def known_tables(gold: Sequence[GoldRow], lowercase: bool) -> dict[str, Any]:
    """What a `Known` is made from."""
    words, sentences = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    neighbours = defaultdict[str, defaultdict[str, Counter[str]]](lambda: defaultdict(Counter))
    for word, morphs, around in _occurrences(gold, lowercase):
        (sentences if around else words)[word][" ".join(morphs)] += 1
        if around:
            neighbours[word][" ".join(morphs)].update(around)
    ambiguous = {word: dict(analyses) for word, analyses in neighbours.items() if len(analyses) > 1}
    return {"words": dict(words), "sentences": dict(sentences), "contexts": ambiguous}


def _occurrences(rows: Sequence[GoldRow], lowercase: bool) -> Iterator[tuple[str, Morphs, list[str]]]:
    """Each word, its analysis and, in a sentence, its contexts."""
    for row in rows:
        sentence = row.word.split()
        for at, (word, morphs) in usable_words(row).items():
            around = contexts(sentence, at) if len(sentence) > 1 else []
            yield (*lower_analysis(word, morphs), around) if lowercase else (word, morphs, around)


def _fit(choices: list[list[list[float]]], prior: NDArray[np.float64]) -> NDArray[np.float64]:
    """Conditional logistic regression. Each candidate's row says whether it is the right one, and then its features."""
    if not choices:
        return prior
    rows, sizes = np.array([row for choice in choices for row in choice]), np.array(list(map(len, choices)))
    right, features, starts = rows[:, 0], rows[:, 1:], sizes.cumsum() - sizes

    def cost(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores, moved = features @ weights, weights - prior
        logs = scores - np.logaddexp.reduceat(scores, starts).repeat(sizes)
        return PULL / 2 * moved @ moved - right @ logs, PULL * moved + (np.exp(logs) - right) @ features

    return np.asarray(minimize(cost, prior, jac=True, method="L-BFGS-B").x)
