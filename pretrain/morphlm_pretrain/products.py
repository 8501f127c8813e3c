"""The step's large matrix products and their gradients, by a `Product` that suits the hardware."""

from typing import Any, Protocol

import torch
from torch import Tensor

from morphlm_pretrain.batches import NO_TARGET

_ONEDNN_TYPES: list[torch.dtype] = []
if torch.backends.mkldnn.is_available():
    _ONEDNN_TYPES = [torch.float32, torch.bfloat16] if torch.ops.mkldnn._is_mkldnn_bf16_supported() else [torch.float32]


class Product(Protocol):
    def __call__(self, left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
        """`left @ right + bias` of two matrices, with no gradient."""


def float_product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    if bias is None:
        return left @ right
    # oneDNN adds the bias inside the product, where torch first copies it over the whole output. But it also copies
    # `right`, which only pays for a long `left`.
    if left.device.type == "cpu" and left.dtype in _ONEDNN_TYPES and 4 * len(left) >= right.shape[1]:
        return torch.ops.mkldnn._linear_pointwise(left, right.T, bias, "none", [], "")
    return torch.addmm(bias, left, right) if left.is_cuda else (left @ right).add_(bias)


class Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, product: Product, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.product = product
        ctx.save_for_backward(x, weight)
        return product(x.flatten(0, 1), weight.T, bias).unflatten(0, x.shape[:2])

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[None, Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        rows = outer.flatten(0, 1)
        return None, ctx.product(rows, weight).view_as(x), ctx.product(rows.T, x.flatten(0, 1)), rows.sum(0)


class VocabularyLoss(torch.autograd.Function):
    """The output layer and its summed cross-entropy, in two passes over the logits.

    Their gradient is the probabilities less one at the target, so one softmax serves both directions.
    """

    @staticmethod
    def forward(ctx: Any, product: Product, features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        used = targets != NO_TARGET
        places = torch.arange(len(targets), device=targets.device), targets.clamp(min=0)
        with torch.autocast(features.device.type, enabled=False):
            errors = product(features, weight.T, bias).softmax(1)
        right = errors[places]
        errors[places] = right - 1
        ctx.product = product
        ctx.save_for_backward(features, weight, errors, used)
        return -(right.float().clamp(min=1e-37).log() * used).sum()

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[None, Tensor, Tensor, Tensor, None]:
        features, weight, errors, used = ctx.saved_tensors
        scale = (outer * used).to(errors.dtype)[:, None]
        of_features, of_weight = ctx.product(errors, weight) * scale, ctx.product(errors.T, features * scale)
        return None, of_features, of_weight, (scale.T @ errors)[0], None
