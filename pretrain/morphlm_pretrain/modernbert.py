"""ModernBERT (Warner et al., 2024), trained by its stock forward pass with the head at masked positions only."""

import torch
from torch import Tensor, nn
from transformers import ModernBertConfig, ModernBertForMaskedLM

from morphlm_pretrain.batches import NO_TARGET
from morphlm_pretrain.model import shape_of
from morphlm_pretrain.settings import ModelSettings


def build_modernbert(settings: ModelSettings, vocab_size: int, pad_id: int, device: str) -> ModernBertForMaskedLM:
    config = ModernBertConfig(
        **shape_of(settings, vocab_size, pad_id),
        sparse_prediction=True,
        attn_implementation="eager" if device == "cpu" else "sdpa",
        **{f"{part}_dropout": settings.dropout for part in ("attention", "embedding", "mlp")},
        **{f"{role}_token_id": None for role in ("bos", "eos", "cls", "sep")},  # the defaults are another vocabulary's
    )
    return ModernBertForMaskedLM(config)


class StockLoss(nn.Module):
    """The same interface as `MaskedLoss`."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: Tensor, positions: Tensor, targets: Tensor) -> Tensor:
        labels = torch.full_like(inputs, NO_TARGET).scatter_(1, positions, targets)
        return self.model(input_ids=inputs, labels=labels, num_items_in_batch=1).loss  # 1 makes the mean a sum
