"""The MorSeD paper's protocol (van der Goot et al., 2025): mask 15% of the tokens and predict them all at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from morphlm_evaluation.hiding import choose_hidden
from morphlm_evaluation.masked_lm import MaskedLM, Question
from morphlm_evaluation.settings import ProtocolSettings
from morphlm_tokenizers.loading import encode

COLUMNS = ("token_bits", "token_chars", "tokens_hidden", "tokens_right", "frequency_bits", "frequency_right")


def token_chars(offsets: Sequence[tuple[int, int]], length: int) -> NDArray[np.float64]:
    """The raw characters that each token covers. They sum to `length`.

    A space counts with the token after it, and tokens that overlap, as a character's bytes do, share equally.
    """
    if not offsets:
        return np.zeros(0)
    starts, ends = np.array(offsets).T
    reached = np.maximum.accumulate(ends)
    opens = np.concatenate([[True], starts[1:] >= reached[:-1]])
    group = opens.cumsum() - 1
    group_ends = np.append(reached[np.flatnonzero(opens)[1:] - 1], length)
    return np.asarray((np.diff(group_ends, prepend=0) / np.bincount(group))[group])


def score_tokens(
    model: MaskedLM, texts: list[str], frequency_bits: NDArray[np.float64], settings: ProtocolSettings
) -> NDArray[np.float64]:
    """[documents, COLUMNS]. `frequency_bits` is each id's cost to a model that knows only frequencies."""
    encoded = encode(model.tokenizer, texts)
    questions, chars = [], []
    for text, row, offsets in zip(texts, encoded["input_ids"], encoded["offset_mapping"], strict=True):
        ids = np.array(row, np.int64)
        hidden = choose_hidden(text, len(ids), "token", settings)
        targets = ids[hidden]
        ids[hidden] = model.mask_id
        questions.append(Question(ids, hidden, targets))
        chars.append(token_chars(offsets, len(text))[hidden].sum())
    commonest = frequency_bits.argmin()
    return np.array(
        [
            (
                answer.bits.sum(),
                covered,
                len(targets),
                (answer.guesses == targets).sum(),
                frequency_bits[targets].sum(),
                (targets == commonest).sum(),
            )
            for (_, _, targets), answer, covered in zip(questions, model.answer(questions), chars, strict=True)
        ]
    )
