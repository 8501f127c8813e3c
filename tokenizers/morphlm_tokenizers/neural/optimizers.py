"""Muon (Jordan et al., 2024) for a segmenter's hidden matrices, and AdamW for the rest."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from morphlm_tokenizers.settings import NeuralSettings

MOMENTUM = 0.95
NEWTON_SCHULZ, STEPS = (3.4445, -4.775, 2.0315), 5


def make_optimizers(network: nn.Module, settings: NeuralSettings) -> list[Optimizer]:
    matrices = {name: weight for name, weight in network.named_parameters() if weight.ndim == 2 and "weight" in name}
    tables = [matrices.pop(name) for name in ("embedding.weight", "output.weight") if name in matrices]
    decayed = {*tables, *matrices.values()}
    rest = {"params": [weight for weight in network.parameters() if weight not in decayed], "weight_decay": 0.0}
    muon, decay = settings.segmenter_optimizer == "muon", settings.segmenter_weight_decay
    groups: list[dict[str, Any]] = [{"params": tables if muon else [*tables, *matrices.values()]}, rest]
    adam = AdamW(groups, betas=(0.9, 0.98), weight_decay=decay, fused=True)
    return [adam, _Muon(matrices.values(), {"lr": 0.0, "weight_decay": decay})] if muon else [adam]


class _Muon(Optimizer):
    """torch's own works in bf16, which many CPUs only emulate, and on one small matrix at a time."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        by_shape: defaultdict[torch.Size, dict[Tensor, Tensor]] = defaultdict(dict)
        for weight in group["params"]:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            by_shape[weight.shape][weight] = weight.grad.lerp(momentum, MOMENTUM)
        for shape, directions in by_shape.items():
            rate = group["lr"] * 0.2 * max(shape) ** 0.5  # updates as large as AdamW's, so one learning rate serves
            for weight, update in zip(directions, _orthogonal(torch.stack([*directions.values()])), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"]).add_(update, alpha=-rate)


def _orthogonal(x: Tensor) -> Tensor:
    """The matrices, with their singular values moved close to one."""
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT).mT
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    gram = x @ x.mT
    # Each step multiplies x by a polynomial of its Gram matrix. For a wide x, their product is cheaper to track.
    wide = x.shape[2] >= 2 * x.shape[1]
    a, b, c = NEWTON_SCHULZ
    product = None if wide else x
    for step in range(STEPS):
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        product = factor if product is None else factor @ product
        if step + 1 < STEPS:
            gram = factor @ gram @ factor if wide else product @ product.mT
    assert product is not None
    return product @ x if wide else product
