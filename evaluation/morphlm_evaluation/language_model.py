"""Score a masked LM on documents under both protocols."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from morphlm_evaluation import token_protocol, word_protocol
from morphlm_evaluation.masked_lm import MaskedLM, Question
from morphlm_evaluation.results import Sums, metrics_of
from morphlm_evaluation.settings import ProtocolSettings
from morphlm_evaluation.tokenizer_stats import BATCH_CHARS, measure_tokenizer
from morphlm_tokenizers.corpus import Documents
from morphlm_tokenizers.errors import require

EXAMPLES = 4


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Any]
    sums: Sums


def score_model(
    model: MaskedLM, documents: Documents, settings: ProtocolSettings, training_counts: NDArray[np.int64] | None
) -> Scores:
    """Without `training_counts`, the frequency baseline is given the scored text's own, which flatters it."""
    stats = measure_tokenizer(model.tokenizer, documents, settings)
    counts = stats.token_counts + 1e-9 if training_counts is None else training_counts + 0.5
    frequency_bits = -np.log2(counts / counts.sum())
    blocks = []
    with tqdm(total=documents.chars, desc="Evaluating", unit="char", unit_scale=True, disable=None, leave=False) as bar:
        for texts in documents.batches(BATCH_CHARS):
            tokens = token_protocol.score_tokens(model, texts, frequency_bits, settings)
            blocks.append(np.hstack([tokens, word_protocol.score_words(model, texts, stats.piece_counts, settings)]))
            bar.update(sum(map(len, texts)))
    sums = dict(zip(token_protocol.COLUMNS + word_protocol.COLUMNS, np.vstack(blocks).T, strict=True))
    require(
        sums["token_chars"].sum() and sums["words_hidden"].sum(),
        f"{documents.chars} characters are too few to score: no word was hidden. Use more text",
    )
    facts = {
        "frequency_source": "scored text" if training_counts is None else "training text",
        "vocab_size": len(stats.token_counts),
        "parameters": model.model.num_parameters(),
        "scored_documents": len(documents),
        "scored_chars": documents.chars,
        "examples": _examples(model, documents, settings),
    }
    return Scores(metrics_of(sums) | stats.figures() | facts, sums)


def _examples(model: MaskedLM, documents: Documents, settings: ProtocolSettings) -> list[dict[str, str]]:
    """A few filled-in masks, taken as they come and not for being right."""
    texts = list(islice(documents, 200))
    windows = [w for w in word_protocol.make_windows(model.tokenizer, texts, settings) if len(w.ids) > 2]
    decode, examples = model.tokenizer.decode, []
    for window in windows[:: max(1, len(windows) // EXAMPLES)][:EXAMPLES]:
        ids, middle = window.ids.copy(), np.array([len(window.ids) // 2])
        ids[middle] = model.mask_id
        (answer,) = model.answer([Question(ids, middle, window.ids[middle])])
        examples.append({"text": decode(ids), "token": decode(window.ids[middle]), "guess": decode(answer.guesses)})
    return examples
