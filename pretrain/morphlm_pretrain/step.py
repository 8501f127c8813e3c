"""One optimiser step."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import BertForMaskedLM, PreTrainedModel

from morphlm_pretrain.batches import NO_TARGET, Batch
from morphlm_pretrain.initialise import position_writers
from morphlm_pretrain.machine import Machine
from morphlm_pretrain.model import MaskedLoss
from morphlm_pretrain.modernbert import StockLoss
from morphlm_pretrain.settings import TrainSettings
from morphlm_tokenizers.hardware import keep_freed_memory

Rows = NDArray[np.int64]
MAX_LANES = 8  # each holds a whole gradient


class Stepper:
    def __init__(
        self, bert: PreTrainedModel, settings: TrainSettings, machine: Machine, *, local: bool, dropout: bool = False
    ) -> None:
        """`local` says that `bert` has the local-attention start, and `dropout` that it draws random numbers."""
        self.bert, self.settings, self.machine, self.local = bert, settings, machine, local
        keep_freed_memory()
        threads = torch.get_num_threads()
        # Dropout draws from one generator, so lanes would make it unrepeatable.
        alone = machine.device.type == "cpu" and machine.processes == 1 and not dropout
        own_step = isinstance(bert, BertForMaskedLM)
        # A product in integers has one thread, so each thread needs a lane.
        integers = own_step and machine.int16 and threads <= (MAX_LANES if alone else 1)
        self.precision = "int16" if integers else "bf16" if machine.bf16 else "fp32"
        self.lanes = threads if integers else 2 if alone and threads % 2 == 0 else 1
        self.pool = ThreadPoolExecutor(self.lanes)
        loss = MaskedLoss(bert, avx2=integers) if own_step else StockLoss(bert)
        self.loss, self.dropout = machine.accelerator.prepare(loss.train()), dropout
        self.optimizer = _optimizer(bert, settings)
        self.parameters = [parameter for parameter in bert.parameters() if parameter.requires_grad]

    def __call__(self, batch: Batch, learning_rate: float) -> Tensor:
        """Learn from this process's share of `batch`. Returns its share of the mean loss, still on the device."""
        machine = self.machine
        rows = np.array_split(np.arange(len(batch.inputs)), machine.processes)[machine.rank]
        parts = np.array_split(rows, math.ceil(len(rows) / machine.micro_batch_size))
        total = torch.zeros((), device=machine.device)
        for part in parts:
            with nullcontext() if part is parts[-1] else machine.accelerator.no_sync(self.loss):
                total += self._backward_in_lanes(batch, part)
        if self.local:
            for gradient in position_writers(self.bert, lambda parameter: parameter.grad):
                gradient.zero_()
        if self.settings.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.max_grad_norm, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate * group["factor"]
        self.optimizer.step()
        self.optimizer.zero_grad()
        return total

    def _loss(self, batch: Batch, rows: Rows) -> Tensor:
        """These rows' share of the mean over the whole batch's targets, however its rows are dealt out."""
        arrays = (batch.inputs, batch.positions, batch.targets)
        tensors = [self.machine.send(array[rows]) for array in arrays]
        with self.machine.autocast():
            return self.loss(*tensors) / max(1, int((batch.targets != NO_TARGET).sum()))

    def _backward(self, batch: Batch, rows: Rows) -> Tensor:
        loss = self._loss(batch, rows)
        (loss * self.machine.processes).backward()  # gradients are then averaged over the processes
        return loss.detach()

    def _backward_in_lanes(self, batch: Batch, rows: Rows) -> Tensor:
        """Each lane has its own cores and rows. They need not meet, or trade cache, after every operation."""
        first, *others = np.array_split(rows, min(self.lanes, len(rows)))
        if not others:
            return self._backward(batch, rows)
        threads = torch.get_num_threads()

        def other_lane(part: Rows) -> tuple[Tensor, tuple[Tensor, ...]]:
            torch.set_num_threads(threads // self.lanes)
            loss = self._loss(batch, part)
            return loss.detach(), torch.autograd.grad(loss, self.parameters)

        torch.set_num_threads(threads // self.lanes)
        try:
            pending = self.pool.map(other_lane, others)
            total = self._backward(batch, first)
            results = list(pending)
        finally:
            torch.set_num_threads(threads)
        for loss, gradients in results:
            total = total + loss
            for parameter, gradient in zip(self.parameters, gradients, strict=True):
                parameter.grad += gradient
        return total


def learning_rate_at(step: int, steps: int, settings: TrainSettings) -> float:
    """Rise, hold, and fall in a line."""
    rise = (step + 1) / max(1.0, settings.warmup_fraction * steps)
    fall = (steps - step) / max(1.0, settings.decay_fraction * steps)
    return settings.learning_rate * min(1.0, rise, fall)


def _optimizer(bert: PreTrainedModel, settings: TrainSettings) -> torch.optim.Optimizer:
    words = bert.get_input_embeddings().weight
    rest = [p for p in bert.parameters() if p.requires_grad and p is not words]
    plain = settings.optimizer == "adam"
    groups = [
        {"params": [words], "factor": settings.embedding_lr_factor},
        {"params": [p for p in rest if p.ndim == 2], "factor": 1.0},
        {"params": [p for p in rest if p.ndim < 2], "factor": 1.0, "weight_decay": 0.0},
    ]
    decay = 0.0 if plain else settings.weight_decay
    return torch.optim.AdamW(groups, betas=(0.9, 0.999 if plain else 0.98), weight_decay=decay, fused=True)
