"""The masked-LM loss of a stock `BertForMaskedLM`, computed with less work.

The weights are the stock model's own, so its checkpoint needs no conversion. Only masked positions reach the last
layer's queries and the vocabulary head. Packed rows have no padding, so there is no attention mask.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertConfig, BertForMaskedLM

from morphlm_pretrain.settings import ModelSettings

NO_TARGET = -100


def build_bert(settings: ModelSettings, vocab_size: int, pad_id: int) -> BertForMaskedLM:
    config = BertConfig(
        vocab_size=vocab_size,
        hidden_size=settings.hidden_size,
        num_hidden_layers=settings.num_layers,
        num_attention_heads=settings.num_heads,
        intermediate_size=settings.intermediate_size,
        max_position_embeddings=settings.max_seq_length,
        hidden_dropout_prob=settings.dropout,
        attention_probs_dropout_prob=settings.dropout,
        pad_token_id=pad_id,
    )
    return BertForMaskedLM(config)


class MaskedLoss(nn.Module):
    def __init__(self, bert: BertForMaskedLM) -> None:
        super().__init__()
        self.bert = bert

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
            hidden = _layer(layer, hidden, hidden)
        masked = hidden.gather(1, positions[:, :, None].expand(-1, -1, hidden.shape[2]))
        logits = self.bert.cls(_layer(last, masked, hidden).flatten(0, 1))
        return _SummedCrossEntropy.apply(logits, targets.flatten())


class _SummedCrossEntropy(torch.autograd.Function):
    """One softmax serves both passes, since the gradient is the probabilities less one at the target."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor) -> Tensor:
        used = (targets != NO_TARGET)[:, None]
        index = targets.clamp(min=0)[:, None]
        with torch.autocast(logits.device.type, enabled=False):
            gradient = logits.softmax(1)
        right = gradient.gather(1, index)
        ctx.save_for_backward(gradient.scatter_(1, index, right - 1), used)
        return -(right.float().clamp(min=1e-37).log() * used).sum()

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None]:
        gradient, used = ctx.saved_tensors
        return gradient.mul_((outer * used).to(gradient.dtype)), None


def _layer(layer: Any, queries: Tensor, context: Tensor) -> Tensor:
    """One BERT layer's output at `queries` [rows, n, width], which attend to `context` [rows, length, width]."""
    attention = layer.attention.self

    def heads(x: Tensor) -> Tensor:  # [rows, heads, n, head size]
        return x.unflatten(2, (attention.num_attention_heads, -1)).transpose(1, 2)

    dropout = attention.dropout.p if layer.training else 0.0
    mixed = _attend(
        heads(attention.query(queries)), heads(attention.key(context)), heads(attention.value(context)), dropout
    )
    attended = layer.attention.output(mixed.transpose(1, 2).flatten(2), queries)
    return layer.output(layer.intermediate(attended), attended)


def _attend(query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
    size = query.shape[-1]
    if query.device.type == "cpu":
        # Two batched products beat the CPU's fused kernel at TinyBERT's head size of 26.
        weights = ((query * size**-0.5) @ key.transpose(2, 3)).softmax(-1)
        return functional.dropout(weights, dropout) @ value
    return fused_attention(query, key, value, dropout)


def fused_attention(query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
    """CUDA's fused kernels want a head size that is a multiple of 8. Padding with zeros changes no product."""
    size = query.shape[-1]
    query, key, value = (functional.pad(x, (0, -size % 8)) for x in (query, key, value))
    return functional.scaled_dot_product_attention(query, key, value, dropout_p=dropout, scale=size**-0.5)[..., :size]
