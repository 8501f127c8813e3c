"""One optimiser step."""

import math
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor
from transformers import BertForMaskedLM

from morphlm_pretrain.batches import Batch
from morphlm_pretrain.initialise import position_writers
from morphlm_pretrain.machine import Machine
from morphlm_pretrain.model import NO_TARGET, MaskedLoss
from morphlm_pretrain.settings import TrainSettings


class Stepper:
    def __init__(self, bert: BertForMaskedLM, settings: TrainSettings, machine: Machine, *, local: bool) -> None:
        """`local` says that `bert` has the local-attention start."""
        self.bert, self.settings, self.machine, self.local = bert, settings, machine, local
        self.loss = machine.accelerator.prepare(MaskedLoss(bert).train())
        self.optimizer = _optimizer(bert, settings)

    def __call__(self, batch: Batch, learning_rate: float) -> Tensor:
        """Learn from this process's share of `batch`. Returns its share of the mean loss, still on the device."""
        machine = self.machine
        # The mean is over the whole batch's targets, however its rows are dealt out.
        scale = 1 / max(1, int((batch.targets != NO_TARGET).sum()))
        rows = np.array_split(np.arange(len(batch.inputs)), machine.processes)[machine.rank]
        parts = np.array_split(rows, math.ceil(len(rows) / machine.micro_batch_size))
        total = torch.zeros((), device=machine.device)
        for part in parts:
            tensors = [torch.from_numpy(array[part]).to(machine.device, non_blocking=True) for array in batch[:3]]
            with nullcontext() if part is parts[-1] else machine.accelerator.no_sync(self.loss):
                with machine.autocast():
                    loss = self.loss(*tensors) * scale
                (loss * machine.processes).backward()  # gradients are then averaged over the processes
            total += loss.detach()
        if self.local:
            for gradient in position_writers(self.bert, lambda parameter: parameter.grad):
                gradient.zero_()
        if self.settings.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(self.bert.parameters(), self.settings.max_grad_norm, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate * group["factor"]
        self.optimizer.step()
        self.optimizer.zero_grad()
        return total


def learning_rate_at(step: int, steps: int, settings: TrainSettings) -> float:
    """Rise, hold, and fall in a line."""
    rise = (step + 1) / max(1.0, settings.warmup_fraction * steps)
    fall = (steps - step) / max(1.0, settings.decay_fraction * steps)
    return settings.learning_rate * min(1.0, rise, fall)


def _optimizer(bert: BertForMaskedLM, settings: TrainSettings) -> torch.optim.Optimizer:
    words = bert.bert.embeddings.word_embeddings.weight
    rest = [p for p in bert.parameters() if p.requires_grad and p is not words]
    plain = settings.optimizer == "adam"
    groups = [
        {"params": [words], "factor": settings.embedding_lr_factor},
        {"params": [p for p in rest if p.ndim == 2], "factor": 1.0},
        {"params": [p for p in rest if p.ndim < 2], "factor": 1.0, "weight_decay": 0.0},
    ]
    decay = 0.0 if plain else settings.weight_decay
    return torch.optim.AdamW(groups, betas=(0.9, 0.999 if plain else 0.98), weight_decay=decay, fused=True)
