"""The protocol that compares tokenizers: hide the same words, in the same context, and pay for all of each.

Pass k predicts the k-th piece of every hidden word in a window, with the earlier pieces restored. The masks give away
how many pieces a word has, so that number is paid for too. The sum is a code length for the hidden words.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from morphlm_evaluation.hiding import choose_hidden
from morphlm_evaluation.masked_lm import Ids, MaskedLM, Question
from morphlm_evaluation.settings import ProtocolSettings
from morphlm_tokenizers.loading import HfTokenizer, encode

COLUMNS = ("piece_bits", "count_bits", "word_chars", "words_hidden", "words_right")


class Word(NamedTuple):
    pieces: range  # positions in its window's ids
    chars: int  # with the space before it
    hidden: bool


class Window(NamedTuple):
    document: int
    ids: Ids
    words: list[Word]


@dataclass(frozen=True)
class PieceCounts:
    """The distribution of pieces per word. It is fitted to the visible words, and never to the hidden ones."""

    seen: Counter[int]

    def bits(self, count: int) -> float:
        unseen = 1 / ((count + 1) * (count + 2))  # one more observation, spread over 0, 1, 2, ...
        return -math.log2((self.seen[count] + unseen) / (self.seen.total() + 1))


def cut_windows(text: str, limit: int) -> Iterator[list[tuple[int, int]]]:
    """Word spans, in windows of at most `limit` characters and of about equal size. Longer words are cut."""
    spans = [match.span() for match in re.finditer(rf"\S{{1,{limit}}}", text)]
    first = 0
    while first < len(spans):
        start = spans[first][0]
        left = spans[-1][1] - start
        aim = left / math.ceil(left / limit)
        last = first + 1
        while last < len(spans) and spans[last][1] - start <= limit and spans[last - 1][1] - start < aim:
            last += 1
        yield spans[first:last]
        first = last


def make_windows(tokenizer: HfTokenizer, texts: list[str], settings: ProtocolSettings) -> list[Window]:
    cut = []
    for document, text in enumerate(texts):
        groups = list(cut_windows(text, settings.window_chars))
        hidden = np.zeros(sum(map(len, groups)), np.bool_)
        hidden[choose_hidden(text, len(hidden), "word", settings)] = True
        flags = iter(hidden.tolist())
        cut += [(document, spans, [next(flags) for _ in spans]) for spans in groups]
    encoded = encode(tokenizer, [texts[document][spans[0][0] : spans[-1][1]] for document, spans, _ in cut])

    windows = []
    for (document, spans, is_hidden), ids, offsets in zip(
        cut, encoded["input_ids"], encoded["offset_mapping"], strict=True
    ):
        text, origin, token, words = texts[document], spans[0][0], 0, []
        for (start, end), flag in zip(spans, is_hidden, strict=True):
            # A token that is only the space before a word says something about the word, so it is one of its pieces.
            lead = start - origin - (start == origin or text[start - 1] == " ")
            while token < len(ids) and offsets[token][1] <= lead:
                token += 1
            first = token
            while token < len(ids) and (offsets[token][0] < end - origin or offsets[token][1] <= end - origin):
                token += 1
            words.append(Word(range(first, token), end - start + (start > 0 and text[start - 1].isspace()), flag))
        windows.append(Window(document, np.array(ids, np.int64), words))
    return windows


def piece_scores(model: MaskedLM, windows: list[Window]) -> list[list[list[tuple[float, bool]]]]:
    """For each window, hidden word and piece: its bits, and whether it was the model's first choice."""
    questions, owners = [], []
    scores: list[list[list[tuple[float, bool]]]] = []
    for window in windows:
        hidden = [word.pieces for word in window.words if word.hidden]
        scores.append([[] for _ in hidden])
        ids = window.ids.copy()
        ids[[position for pieces in hidden for position in pieces]] = model.mask_id
        for k in range(max(map(len, hidden), default=0)):
            positions = np.array([pieces[k] for pieces in hidden if k < len(pieces)])
            questions.append(Question(ids.copy(), positions, window.ids[positions]))
            owners.append([word for word, pieces in zip(scores[-1], hidden, strict=True) if k < len(pieces)])
            ids[positions] = window.ids[positions]
    for question, answer, words in zip(questions, model.answer(questions), owners, strict=True):
        for word, bits, right in zip(
            words, answer.bits.tolist(), (answer.guesses == question.targets).tolist(), strict=True
        ):
            word.append((bits, right))
    return scores


def score_words(
    model: MaskedLM, texts: list[str], counts: PieceCounts, settings: ProtocolSettings
) -> NDArray[np.float64]:
    """[documents, COLUMNS]"""
    windows = make_windows(model.tokenizer, texts, settings)
    totals = np.zeros((len(texts), len(COLUMNS)))
    for window, scores in zip(windows, piece_scores(model, windows), strict=True):
        for word, pieces in zip((word for word in window.words if word.hidden), scores, strict=True):
            right = bool(pieces) and all(first_choice for _, first_choice in pieces)
            totals[window.document] += sum(bits for bits, _ in pieces), counts.bits(len(pieces)), word.chars, 1, right
    return totals
