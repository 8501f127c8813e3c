"""The local-attention start.

From BERT's own initialisation a small model stays at token frequencies for millions of tokens, because no head yet
knows which tokens are neighbours. Here a few embedding dimensions hold sines and cosines of the position, keys copy
them, and queries rotate them by an offset, so that a head begins by looking at the token that far away. Those
dimensions are kept free of other signal throughout training. The model is a stock BERT: only weights are set.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import BertForMaskedLM

OFFSETS = (-1, 1, -2, 2, -1, 1, 0, 0)
WAVES = 12
FASTEST, SLOWEST = 2.0, 0.03  # radians per token
WORD_SCALE = 3  # times BERT's, so that a high learning rate for the words does not drown the positions
POSITION_SHARE = 0.35  # of the words' variance
GAIN, CENTRE_GAIN = 0.9, 0.5


@torch.no_grad()
def start_local(bert: BertForMaskedLM, token_counts: Tensor) -> None:
    config = bert.config
    head_size = config.hidden_size // config.num_attention_heads
    width = position_width(bert)
    waves = width // 2
    amplitude = WORD_SCALE * config.initializer_range * math.sqrt(POSITION_SHARE * config.hidden_size / max(1, waves))
    frequencies = torch.logspace(math.log10(FASTEST), math.log10(SLOWEST), waves)

    embeddings = bert.bert.embeddings
    angles = torch.arange(config.max_position_embeddings)[:, None] * frequencies
    embeddings.position_embeddings.weight.zero_()
    embeddings.position_embeddings.weight[:, :width] = amplitude * torch.cat([angles.sin(), angles.cos()], 1)
    embeddings.position_embeddings.requires_grad_(False)
    embeddings.token_type_embeddings.weight.zero_()
    embeddings.word_embeddings.weight *= WORD_SCALE
    bert.cls.predictions.transform.LayerNorm.weight /= WORD_SCALE  # the output layer shares those embeddings
    for weight in position_writers(bert, lambda parameter: parameter):
        weight.zero_()

    for layer in bert.bert.encoder.layer:
        attention = layer.attention.self
        for head, offset in enumerate(local_offsets(bert)):
            gain = GAIN if offset else CENTRE_GAIN
            rows = slice(head * head_size, head * head_size + width)
            for linear, matrix in ((attention.key, torch.eye(width)), (attention.query, _shift(frequencies, offset))):
                linear.weight[rows] = 0
                linear.weight[rows, :width] = gain * matrix

    # Starting at the token frequencies leaves only context to learn.
    smoothed = token_counts.double() + 0.5
    bert.cls.predictions.decoder.bias.copy_((smoothed / smoothed.sum()).log())


def position_writers(bert: BertForMaskedLM, part: Callable[[Tensor], Any]) -> list[Tensor]:
    """Views of the weights, or their gradients, that would write into the position dimensions."""
    width = position_width(bert)
    outputs = [block.dense for layer in bert.bert.encoder.layer for block in (layer.attention.output, layer.output)]
    words = bert.bert.embeddings.word_embeddings
    return [part(words.weight)[:, :width], *(part(dense.weight)[:width] for dense in outputs)]


def local_offsets(bert: BertForMaskedLM) -> list[int]:
    """Where each layer's first heads look. The rest are left as they are."""
    return [OFFSETS[head % len(OFFSETS)] for head in range(math.ceil(2 / 3 * bert.config.num_attention_heads))]


def position_width(bert: BertForMaskedLM) -> int:
    hidden = bert.config.hidden_size
    return int(2 * min(WAVES, hidden // bert.config.num_attention_heads // 2, hidden // 8))


def _shift(frequencies: Tensor, offset: int) -> Tensor:
    """The matrix that turns [sin(wp), cos(wp)] into [sin(w(p + offset)), cos(w(p + offset))]."""
    sin, cos = (frequencies * offset).sin().diag(), (frequencies * offset).cos().diag()
    return torch.cat([torch.cat([cos, sin], 1), torch.cat([-sin, cos], 1)])
