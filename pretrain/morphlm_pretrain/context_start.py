"""The context start: a stock BERT that predicts a token from its four nearest neighbours before any training.

Under the local start, heads already look at those neighbours. Here the embeddings come from counts, the heads' value
and output weights add each neighbour's prediction to the masked position, and the model's head passes the sum on.
"""

import math
from collections import Counter

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import BertForMaskedLM

from morphlm_pretrain.cooccurrence import Neighbours, count_neighbours
from morphlm_pretrain.initialise import WORD_SCALE, local_offsets, position_width
from morphlm_pretrain.store import TokenStore

MAP_GAIN = 3.0
QUIET = 0.1  # the other heads and the feed-forward layers start this much smaller, so as not to drown the prediction
SCALES = torch.logspace(-2, 1, 25)  # of the logits, to choose from
SAMPLE_ROWS = 16


@torch.no_grad()
def start_in_context(bert: BertForMaskedLM, store: TokenStore, mask_id: int) -> None:
    """`bert` must have the local start."""
    # The first dimension after the positions marks the mask. It needs a token's size, or the norm that follows would
    # inflate its position, and all heads would look at masks.
    flag, words = position_width(bert), bert.bert.embeddings.word_embeddings.weight
    neighbours = count_neighbours(store.ids, len(words), words.shape[1] - flag - 1)
    words.zero_()[:, flag + 1 :] = neighbours.vectors
    words[mask_id].zero_()[flag] = math.sqrt(words.shape[1] - flag)
    words *= WORD_SCALE * bert.config.initializer_range
    _wire_heads(bert, neighbours, slice(flag + 1, None))

    head = bert.cls.predictions.transform
    torch.nn.init.eye_(head.dense.weight)[: flag + 1] = 0
    head.dense.bias.fill_(1)  # where GELU is nearly a line
    head.LayerNorm.weight *= _best_scale(bert, store, mask_id)


def _wire_heads(bert: BertForMaskedLM, neighbours: Neighbours, dimensions: slice) -> None:
    """The heads that share an offset, in all layers, share out its map: the strongest directions go first."""
    size = bert.config.hidden_size // bert.config.num_attention_heads
    factors = {offset: torch.linalg.svd(matrix) for offset, matrix in neighbours.maps.items()}
    used: Counter[int] = Counter()
    for layer in bert.bert.encoder.layer:
        value, output = layer.attention.self.value, layer.attention.output.dense
        output.weight *= QUIET
        layer.output.dense.weight *= QUIET
        for head, offset in enumerate(local_offsets(bert)):
            if offset and used[offset] < len(neighbours.mean):
                left, strengths, right = factors[offset]
                share = slice(used[offset], used[offset] + size)
                gains = (MAP_GAIN * strengths[share]).sqrt()
                rows = slice(head * size, head * size + len(gains))
                value.weight[rows] = 0
                value.weight[rows, dimensions] = gains[:, None] * right[share]
                value.bias[rows] = -value.weight[rows, dimensions] @ neighbours.mean
                output.weight[dimensions, rows] = left[:, share] * gains
                used[offset] += size


def _best_scale(bert: BertForMaskedLM, store: TokenStore, mask_id: int) -> Tensor:
    """How far to trust the neighbours, which differs with the text and the tokenizer. It is tried on a few rows."""
    length = min(bert.config.max_position_embeddings, 128, len(store.ids))
    starts = np.linspace(0, len(store.ids) - length, SAMPLE_ROWS).astype(np.int64)
    ids = torch.from_numpy(store.ids[starts[:, None] + np.arange(length)].astype(np.int64))
    targets = ids[:, ::7].flatten().clone()
    ids[:, ::7] = mask_id
    head = bert.cls.predictions
    logits = head.transform(bert.bert.eval()(ids)[0][:, ::7]).flatten(0, 1) @ head.decoder.weight.T
    losses = [functional.cross_entropy(scale * logits + head.decoder.bias, targets) for scale in SCALES]
    return SCALES[torch.stack(losses).argmin()]
