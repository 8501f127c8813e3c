"""Batched beam search. Finished and impossible hypotheses leave the batch, and under entmax most are impossible."""

import math
from collections.abc import Sequence

import entmax
import torch
from torch import Tensor

from .layers import pad_rows
from .networks import Network, Seats
from .pieces import END

PARTIAL_SORT = 8  # entmax sorts this many logits, and more only if it must; it changes no result

Beam = list[tuple[list[int], float]]  # symbols and their probability


def probabilities(logits: Tensor, alpha: float) -> Tensor:
    if alpha == 1:
        return logits.softmax(1)
    return entmax.entmax15(logits, 1, PARTIAL_SORT) if alpha == 1.5 else entmax.entmax_bisect(logits, alpha, 1)


@torch.inference_mode()
def beam_search(
    network: Network,
    sources: Sequence[list[int]],
    limits: Sequence[int],
    size: int,
    alpha: float,
    enough: float = math.inf,
) -> list[Beam]:
    """A finished hypothesis keeps its place in the beam. One that has not ended within its source's limit is lost.

    A word's search stops once a finished hypothesis has `enough` probability.
    """
    device, words = network.embedding.weight.device, len(sources)
    state = network.encode(pad_rows(sources).to(device))
    beams: list[Beam] = [[] for _ in sources]
    ranks, steps_left = torch.arange(size, device=device), torch.tensor(limits, device=device)
    room = torch.full((words,), size, device=device)
    # One row for each live hypothesis.
    word, place = torch.arange(words, device=device), torch.zeros(words, dtype=torch.long, device=device)
    history = torch.full((words, 1), END, device=device)
    score = torch.zeros(words, dtype=torch.float64, device=device)
    held = word  # the words that have a row in the shared state
    while len(word):
        seats = Seats(torch.searchsorted(held, word) * size + place, len(held), size) if history.shape[1] > 1 else None
        logits, state = network.decode(state, history[:, -1:], seats)
        top, symbols = probabilities(logits[:, 0], alpha).topk(min(size, logits.shape[2]))
        width = top.shape[1]
        candidates = score.new_full((words, size, width), -math.inf)
        candidates[word, place] = score[:, None] + top.double().log()
        row_at = torch.zeros((words, size), dtype=torch.long, device=device)
        row_at[word, place] = torch.arange(len(word), device=device)

        best, chosen = candidates.flatten(1).topk(size)
        word, place = ((ranks < room[:, None]) & best.isfinite()).nonzero(as_tuple=True)
        parent, score = row_at[word, chosen[word, place] // width], best[word, place]
        history = torch.cat([history[parent], symbols[parent, chosen[word, place] % width, None]], 1)

        ended = history[:, -1] == END
        for i, ids, total in zip(
            word[ended].tolist(), history[ended, 1:-1].tolist(), score[ended].tolist(), strict=True
        ):
            beams[i].append((ids, math.exp(total)))
        room -= torch.bincount(word[ended], minlength=words)
        steps_left -= 1
        steps_left[word[ended & (score > math.log(enough))]] = 0
        live = ~ended & (steps_left[word] > 0)
        word, place, history, score, parent = word[live], place[live], history[live], score[live], parent[live]
        shared, own = state[: network.shared], state[network.shared :]
        if len(left := word.unique_consecutive()) < 0.7 * len(held):
            shared, held = [tensor.index_select(0, torch.searchsorted(held, left)) for tensor in shared], left
        state = [*shared, *(tensor.index_select(0, parent) for tensor in own)]
    return [sorted(beam, key=lambda hypothesis: -hypothesis[1]) for beam in beams]
