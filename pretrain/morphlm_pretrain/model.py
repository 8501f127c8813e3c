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
_ONEDNN_TYPES: list[torch.dtype] = []
if torch.backends.mkldnn.is_available():
    _ONEDNN_TYPES = [torch.float32, torch.bfloat16] if torch.ops.mkldnn._is_mkldnn_bf16_supported() else [torch.float32]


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
        rows = torch.arange(len(inputs), device=inputs.device)[:, None]
        masked = hidden.flatten(0, 1).index_select(0, (rows * inputs.shape[1] + positions).flatten())
        head = self.bert.cls.predictions
        features = head.transform(_layer(last, masked.unflatten(0, positions.shape), hidden)).flatten(0, 1)
        weight, bias = head.decoder.weight.to(hidden.dtype), head.decoder.bias.to(hidden.dtype)
        return _VocabularyLoss.apply(features.to(hidden.dtype), weight, bias, targets.flatten())


class _VocabularyLoss(torch.autograd.Function):
    """The output layer and its summed cross-entropy, in two passes over the logits.

    Their gradient is the probabilities less one at the target, so one softmax serves both directions.
    """

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        used = targets != NO_TARGET
        places = torch.arange(len(targets), device=targets.device), targets.clamp(min=0)
        with torch.autocast(features.device.type, enabled=False):
            errors = (features @ weight.T).add_(bias).softmax(1)
        right = errors[places]
        errors[places] = right - 1
        ctx.save_for_backward(features, weight, errors, used)
        return -(right.float().clamp(min=1e-37).log() * used).sum()

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        features, weight, errors, used = ctx.saved_tensors
        scale = (outer * used).to(errors.dtype)[:, None]
        return (errors @ weight) * scale, errors.T @ (features * scale), (scale.T @ errors)[0], None


def _layer(layer: Any, queries: Tensor, context: Tensor) -> Tensor:
    """One BERT layer's output at `queries` [rows, n, width], which attend to `context` [rows, length, width]."""
    attention = layer.attention.self

    def heads(x: Tensor) -> Tensor:  # [rows, heads, n, head size]
        return x.unflatten(2, (attention.num_attention_heads, -1)).transpose(1, 2)

    dropout = attention.dropout.p if layer.training else 0.0
    query, key, value = (
        _linear(attention.query, queries),
        _linear(attention.key, context),
        _linear(attention.value, context),
    )
    mixed = _attend(heads(query), heads(key), heads(value), dropout).transpose(1, 2).flatten(2)
    attended = _add_and_norm(layer.attention.output, mixed, queries)
    return _add_and_norm(layer.output, functional.gelu(_linear(layer.intermediate.dense, attended)), attended)


def _add_and_norm(block: Any, x: Tensor, residual: Tensor) -> Tensor:
    return block.LayerNorm(block.dropout(_linear(block.dense, x)) + residual)


def _linear(layer: nn.Linear, x: Tensor) -> Tensor:
    if x.device.type == "cpu" and x.dtype in _ONEDNN_TYPES:
        return _OneDnnLinear.apply(x, layer.weight.to(x.dtype), layer.bias.to(x.dtype))
    return layer(x)


class _OneDnnLinear(torch.autograd.Function):
    """oneDNN adds the bias inside the product, where torch first copies it over the whole output."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        rows = outer.flatten(0, 1)
        return (rows @ weight).view_as(x), rows.T @ x.flatten(0, 1), rows.sum(0)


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
