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

LENGTH, MASKED = 128, 19
GPU_STEPS = 20  # timed together, since Python runs ahead of a GPU


def stock_step(
    bert: PreTrainedModel, batch: Batch, machine: Machine, *, best: bool, compiled: bool = False
) -> Callable[[], object]:
    bert.to(machine.device).train()
    if best:
        bert.set_attn_implementation("eager" if machine.device.type == "cpu" else "sdpa")
    forward = torch.compile(bert, mode="reduce-overhead") if compiled else bert
    optimizer = torch.optim.AdamW(bert.parameters(), fused=True)
    labels = np.full(batch.inputs.shape, NO_TARGET)
    np.put_along_axis(labels, batch.positions, batch.targets, 1)
    inputs, targets = (torch.from_numpy(array).to(machine.device) for array in (batch.inputs, labels))

    def step() -> None:
        with torch.autocast(machine.device.type, torch.bfloat16, enabled=best and machine.bf16):
            loss = forward(input_ids=inputs, labels=targets).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(bert.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()

    return step


def measure(steps: dict[str, Callable[[], object]], rounds: int, repeats: int) -> dict[str, float]:
    """Steps a second."""

    def repeated(step: Callable[[], object]) -> float:
        return timed(lambda: [step() for _ in range(repeats)])[0]

    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(rounds):  # in turns, so that a slow spell hits all
        for name, step in steps.items():
            repeated(step)  # refills the caches and the heap that the one before has taken over
            seconds[name].append(repeated(step))
    return {name: repeats / statistics.median(times) for name, times in seconds.items()}


def matrix_rate(machine: Machine, precision: str) -> float:
    """Operations a second in one large product, by the fastest means that we have in this precision."""
    size = 2048 if machine.device.type == "cpu" else 8192
    x = torch.randn(size, size, device=machine.device, dtype=torch.bfloat16 if machine.bf16 else torch.float32)
    products = [lambda: float((x @ x)[0, 0])]
    if machine.device.type == "cpu" and torch.backends.mkldnn.is_available():
        products.append(lambda: float(torch.ops.mkldnn._linear_pointwise(x, x, None, "none", [], "")[0, 0]))
    threads = torch.get_num_threads() if precision == "int16" else 1  # each can do a product of its own
    if precision == "int16":
        products = [lambda: float(int16.product(x, x)[0, 0])]
    return threads * 2 * size**3 / min(timed(product)[0] for product in products for _ in range(8))


def operations_per_token(vocab_size: int) -> float:
    """In our step's matrix products, forward and backward."""
    model, masked = ModelSettings(), MASKED / LENGTH
    width = model.hidden_size
    keys, rest = 2 * width**2, 2 * width * (width + model.intermediate_size + LENGTH)
    return 6 * (
        model.num_layers * keys + (model.num_layers - 1 + masked) * rest + masked * width * (width + vocab_size)
    )


def compare(machine: Machine, vocab_size: int, rows: int, rounds: int, compiled: bool) -> None:
    random = np.random.default_rng(0)
    positions = np.array([random.permutation(LENGTH)[:MASKED] for _ in range(rows)])
    inputs, targets = (random.integers(5, vocab_size, (rows, width)) for width in (LENGTH, MASKED))
    batch, cpu = Batch(inputs, positions, targets, rows * LENGTH), machine.device.type == "cpu"
    repeats = 1 if cpu else GPU_STEPS

    def bert(dropout: float = 0) -> BertForMaskedLM:
        return build_bert(ModelSettings(dropout=dropout), vocab_size, 0)

    def modern() -> PreTrainedModel:
        return build_modernbert(ModelSettings(intermediate_size=800), vocab_size, 0, machine.device.type)

    builders: dict[str, Callable[[], PreTrainedModel]] = {"BERT": bert, "ModernBERT": modern}
    peers = {f"{name} at its best": stock_step(build(), batch, machine, best=True) for name, build in builders.items()}
    for name, build in builders.items() if compiled else ():
        peers[f"{name}, compiled"] = stock_step(build(), batch, machine, best=True, compiled=True)
        print(f"Compiling {name} takes {timed(peers[f'{name}, compiled'])[0]:.0f} s")
    rates = measure({"BERT, defaults": stock_step(bert(0.1), batch, machine, best=False), **peers}, rounds, repeats)
    # Our step changes the allocator's settings for the whole process, so the peers go first, and again after it.
    start_local(local := bert(), torch.ones(vocab_size))
    ours = Stepper(local, TrainSettings(), machine, local=True)
    helped = {f"{name}, with our allocator": step for name, step in peers.items() if cpu}
    rates |= measure(helped | {"morphlm": lambda: ours(batch, 1e-5)}, rounds, repeats)
    print(f"{machine.describe()}, ours in {ours.precision}; vocabulary {vocab_size:,}; batches of {rows} x {LENGTH}")
    for name, rate in rates.items():
        print(f"{name:45}{rate * batch.tokens:10,.0f} tokens/s   morphlm is {rates['morphlm'] / rate:.2f}x")
    peak = matrix_rate(machine, ours.precision)
    limit = peak / operations_per_token(vocab_size)
    print(
        f"At {peak / 1e9:,.0f} GFLOP/s the limit is {limit:,.0f}: {rates['morphlm'] * batch.tokens / limit:.0%} reached"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vocab_size", type=int, default=12_000)
    parser.add_argument("--rows", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--precision", default="auto", choices=["auto", "bf16", "fp32"])
    parser.add_argument("--compile", action="store_true", help="also time the peers under torch.compile, with graphs")
    args = parser.parse_args()
    compare(Machine(MachineSettings(precision=args.precision)), args.vocab_size, args.rows, args.rounds, args.compile)


if __name__ == "__main__":
    main()
