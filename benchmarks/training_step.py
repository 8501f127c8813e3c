"""Tokens a second in a whole training step (forward, backward, clipping, optimiser): ours against stock BERT."""

import argparse
import statistics
from collections.abc import Callable

import numpy as np
import torch
from timing import timed
from transformers import BertForMaskedLM

from morphlm_pretrain.batches import Batch
from morphlm_pretrain.initialise import start_local
from morphlm_pretrain.machine import Machine
from morphlm_pretrain.model import NO_TARGET, build_bert
from morphlm_pretrain.settings import MachineSettings, ModelSettings, TrainSettings
from morphlm_pretrain.step import Stepper

ROWS, LENGTH, MASKED = 32, 128, 19


def stock_step(bert: BertForMaskedLM, batch: Batch, machine: Machine, *, best: bool) -> Callable[[], object]:
    bert.to(machine.device).train()
    if best:
        bert.set_attn_implementation("eager" if machine.device.type == "cpu" else "sdpa")
    optimizer = torch.optim.AdamW(bert.parameters(), fused=True)
    labels = np.full(batch.inputs.shape, NO_TARGET)
    np.put_along_axis(labels, batch.positions, batch.targets, 1)
    inputs, targets = (torch.from_numpy(array).to(machine.device) for array in (batch.inputs, labels))

    def step() -> float:
        with torch.autocast(machine.device.type, torch.bfloat16, enabled=best and machine.bf16):
            loss = bert(input_ids=inputs, labels=targets).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(bert.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        return float(loss.detach())

    return step


def measure(steps: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(rounds):  # in turns, so that a slow spell hits all
        for name, step in steps.items():
            step()  # refills the caches and the heap that the one before has taken over
            seconds[name].append(timed(step)[0])
    return {name: ROWS * LENGTH / statistics.median(times) for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vocab_size", type=int, default=12_000)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    machine = Machine(MachineSettings())
    random = np.random.default_rng(0)
    positions = np.array([random.permutation(LENGTH)[:MASKED] for _ in range(ROWS)])
    inputs, targets = (random.integers(5, args.vocab_size, (ROWS, width)) for width in (LENGTH, MASKED))
    batch = Batch(inputs, positions, targets, ROWS * LENGTH)

    def bert(dropout: float) -> BertForMaskedLM:
        return build_bert(ModelSettings(dropout=dropout), args.vocab_size, 0)

    best, defaults = stock_step(bert(0), batch, machine, best=True), stock_step(bert(0.1), batch, machine, best=False)
    # Our step changes the allocator's settings for the whole process, so stock BERT goes first, and again after it.
    rates = measure({"stock, defaults": defaults, "stock, at its best": best}, args.rounds)
    start_local(local := bert(0), torch.ones(args.vocab_size))
    ours = Stepper(local, TrainSettings(), machine, local=True)
    rates |= measure({"the same, with our allocator": best, "morphlm": lambda: float(ours(batch, 1e-5))}, args.rounds)
    print(f"{machine.describe()}; vocabulary {args.vocab_size:,}; batches of {ROWS} x {LENGTH}")
    for name, rate in rates.items():
        print(f"{name:30}{rate:8,.0f} tokens/s   morphlm is {rates['morphlm'] / rate:.2f}x")


if __name__ == "__main__":
    main()
