"""The masked-LM loss of a stock `BertForMaskedLM`, computed with less work.

The weights are the stock model's own, so its checkpoint needs no conversion. Only masked positions reach the last
layer's queries and the vocabulary head. Packed rows have no padding, so there is no attention mask.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertConfig, BertForMaskedLM

from morphlm_pretrain.products import Linear, Product, VocabularyLoss, float_product
from morphlm_pretrain.settings import ModelSettings
lazy from morphlm_pretrain.avx2 import attention, int16


def shape_of(settings: ModelSettings, vocab_size: int, pad_id: int) -> dict[str, int]:
    """In the words of a transformers configuration."""
    return {
        "vocab_size": vocab_size,
        "hidden_size": settings.hidden_size,
        "num_hidden_layers": settings.num_layers,
        "num_attention_heads": settings.num_heads,
        "intermediate_size": settings.intermediate_size,
        "max_position_embeddings": settings.max_seq_length,
        "pad_token_id": pad_id,
    }


def build_bert(settings: ModelSettings, vocab_size: int, pad_id: int) -> BertForMaskedLM:
    dropouts = {"hidden_dropout_prob": settings.dropout, "attention_probs_dropout_prob": settings.dropout}
    return BertForMaskedLM(BertConfig(**shape_of(settings, vocab_size, pad_id), **dropouts))


class MaskedLoss(nn.Module):
    def __init__(self, bert: BertForMaskedLM, *, avx2: bool = False) -> None:
        """With `avx2`, our own kernels multiply in integers, and attend."""
        super().__init__()
        self.bert = bert
        self.product: Product = float_product
        self.own_attention = None
        if avx2:  # numba is slow to import
            self.product, self.own_attention = int16.product, attention.Attention.apply

    def forward(self, inputs: Tensor, positions: Tensor, targets: Tensor) -> Tensor:
        """Summed cross-entropy in nats. inputs: [rows, length]; positions, targets: [rows, slots]."""
        embeddings = self.bert.bert.embeddings
        place = embeddings.position_embeddings.weight[: inputs.shape[1]] + embeddings.token_type_embeddings.weight[0]
        hidden = embeddings.dropout(embeddings.LayerNorm(embeddings.word_embeddings(inputs) + place))
        if torch.is_autocast_enabled(hidden.device.type):
            # Otherwise the residual stream stays in fp32 and is converted before every product.
            hidden = hidden.to(torch.get_autocast_dtype(hidden.device.type))
        *early, last = self.bert.bert.encoder.layer
        for layer in early:
            hidden = self._layer(layer, hidden, hidden)
        rows = torch.arange(len(inputs), device=inputs.device)[:, None]
        masked = hidden.flatten(0, 1).index_select(0, (rows * inputs.shape[1] + positions).flatten())
        head = self.bert.cls.predictions
        features = head.transform(self._layer(last, masked.unflatten(0, positions.shape), hidden)).flatten(0, 1)
        weight, bias = head.decoder.weight.to(hidden.dtype), head.decoder.bias.to(hidden.dtype)
        if weight.is_cuda:  # the fast products want rows of a multiple of 8; an id of no probability changes nothing
            spare = -len(bias) % 8
            weight, bias = functional.pad(weight, (0, 0, 0, spare)), functional.pad(bias, (0, spare), value=-math.inf)
        return VocabularyLoss.apply(self.product, features.to(hidden.dtype), weight, bias, targets.flatten())

    def _layer(self, layer: Any, queries: Tensor, context: Tensor) -> Tensor:
        """One BERT layer's output at `queries` [rows, n, width], which attend to `context` [rows, length, width]."""
        attention = layer.attention.self

        def heads(linear: nn.Linear, x: Tensor) -> Tensor:  # [rows, n, heads, head size]
            return self._linear(linear, x).unflatten(2, (attention.num_attention_heads, -1))

        query, key, value = (
            heads(attention.query, queries),
            heads(attention.key, context),
            heads(attention.value, context),
        )
        dropout = attention.dropout.p if layer.training else 0.0
        if self.own_attention and not dropout:
            mixed = self.own_attention(query, key, value)
        else:
            mixed = _attend(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), dropout).transpose(1, 2)
        attended = self._add_and_norm(layer.attention.output, mixed.flatten(2), queries)
        inner = functional.gelu(self._linear(layer.intermediate.dense, attended))
        return self._add_and_norm(layer.output, inner, attended)

    def _add_and_norm(self, block: Any, x: Tensor, residual: Tensor) -> Tensor:
        x, norm = block.dropout(self._linear(block.dense, x)) + residual, block.LayerNorm
        if not x.is_cuda:
            return norm(x)
        with torch.autocast("cuda", enabled=False):  # which would put the residual stream back in fp32
            return functional.layer_norm(x, x.shape[2:], norm.weight.to(x.dtype), norm.bias.to(x.dtype), norm.eps)

    def _linear(self, layer: nn.Linear, x: Tensor) -> Tensor:
        if x.device.type != "cpu":
            return layer(x)
        return Linear.apply(self.product, x, layer.weight.to(x.dtype), layer.bias.to(x.dtype))


def _attend(query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
    size = query.shape[-1]
    if query.device.type == "cpu":
        # Two batched products beat the CPU's fused kernel at TinyBERT's head size of 26.
        weights = ((query.contiguous() * size**-0.5) @ key.contiguous().mT).softmax(-1)
        return functional.dropout(weights, dropout) @ value
    return fused_attention(query, key, value, dropout)


def fused_attention(query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
    """CUDA's fused kernels want a head size that is a multiple of 8. Padding with zeros changes no product."""
    size = query.shape[-1]
    query, key, value = (functional.pad(x, (0, -size % 8)) for x in (query, key, value))
    return functional.scaled_dot_product_attention(query, key, value, dropout_p=dropout, scale=size**-0.5)[..., :size]
