"""Tokens a second in a whole training step (forward, backward, clipping, optimiser): ours against two stock models."""

import argparse
import statistics
from collections.abc import Callable

import numpy as np
import torch
from timing import timed
from transformers import BertForMaskedLM, PreTrainedModel

from morphlm_pretrain.avx2 import int16
from morphlm_pretrain.batches import NO_TARGET, Batch
from morphlm_pretrain.initialise import start_local
from morphlm_pretrain.machine import Machine
from morphlm_pretrain.model import build_bert
from morphlm_pretrain.modernbert import build_modernbert
from morphlm_pretrain.settings import MachineSettings, ModelSettings, TrainSettings
from morphlm_pretrain.step import Stepper

ROWS, LENGTH, MASKED = 32, 128, 19


def stock_step(bert: PreTrainedModel, batch: Batch, machine: Machine, *, best: bool) -> Callable[[], object]:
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


def matrix_rate(machine: Machine, precision: str) -> float:
    """Operations a second in one large product, by the fastest means that we have in this precision."""
    x = torch.randn(2048, 2048, device=machine.device, dtype=torch.bfloat16 if machine.bf16 else torch.float32)
    products = [lambda: float((x @ x)[0, 0])]
    if machine.device.type == "cpu" and torch.backends.mkldnn.is_available():
        products.append(lambda: float(torch.ops.mkldnn._linear_pointwise(x, x, None, "none", [], "")[0, 0]))
    threads = torch.get_num_threads() if precision == "int16" else 1  # each can do a product of its own
    if precision == "int16":
        products = [lambda: float(int16.product(x, x)[0, 0])]
    return threads * 2 * 2048**3 / min(timed(product)[0] for product in products for _ in range(8))


def operations_per_token(vocab_size: int) -> float:
    """In our step's matrix products, forward and backward."""
    model, masked = ModelSettings(), MASKED / LENGTH
    width = model.hidden_size
    keys, rest = 2 * width**2, 2 * width * (width + model.intermediate_size + LENGTH)
    return 6 * (
        model.num_layers * keys + (model.num_layers - 1 + masked) * rest + masked * width * (width + vocab_size)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vocab_size", type=int, default=12_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--precision", default="auto", choices=["auto", "bf16", "fp32"])
    args = parser.parse_args()
    machine = Machine(MachineSettings(precision=args.precision))
    random = np.random.default_rng(0)
    positions = np.array([random.permutation(LENGTH)[:MASKED] for _ in range(ROWS)])
    inputs, targets = (random.integers(5, args.vocab_size, (ROWS, width)) for width in (LENGTH, MASKED))
    batch = Batch(inputs, positions, targets, ROWS * LENGTH)

    def bert(dropout: float) -> BertForMaskedLM:
        return build_bert(ModelSettings(dropout=dropout), args.vocab_size, 0)

    best, defaults = stock_step(bert(0), batch, machine, best=True), stock_step(bert(0.1), batch, machine, best=False)
    modern = build_modernbert(ModelSettings(intermediate_size=800), args.vocab_size, 0, machine.device.type)
    peers = {"BERT at its best": best, "ModernBERT at its best": stock_step(modern, batch, machine, best=True)}
    # Our step changes the allocator's settings for the whole process, so the peers go first, and again after it.
    rates = measure({"BERT, defaults": defaults, **peers}, args.rounds)
    start_local(local := bert(0), torch.ones(args.vocab_size))
    ours = Stepper(local, TrainSettings(), machine, local=True)
    helped = {f"{name}, with our allocator": step for name, step in peers.items()}
    rates |= measure(helped | {"morphlm": lambda: float(ours(batch, 1e-5))}, args.rounds)
    print(
        f"{machine.describe()}, ours in {ours.precision}; vocabulary {args.vocab_size:,}; batches of {ROWS} x {LENGTH}"
    )
    for name, rate in rates.items():
        print(f"{name:45}{rate:8,.0f} tokens/s   morphlm is {rates['morphlm'] / rate:.2f}x")
    peak = matrix_rate(machine, ours.precision)
    limit = peak / operations_per_token(args.vocab_size)
    print(f"At {peak / 1e9:,.0f} GFLOP/s the limit is {limit:,.0f}: {rates['morphlm'] / limit:.0%} reached")


if __name__ == "__main__":
    main()
