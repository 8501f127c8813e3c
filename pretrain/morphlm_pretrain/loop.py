"""The training loop."""

import logging
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm
from transformers import PreTrainedModel

from morphlm_pretrain.batches import Batches
from morphlm_pretrain.checkpoints import load_checkpoint, newest_checkpoint, save_checkpoint
from morphlm_pretrain.context_start import start_in_context
from morphlm_pretrain.initialise import start_local
from morphlm_pretrain.machine import Machine
from morphlm_pretrain.model import build_bert
from morphlm_pretrain.modernbert import build_modernbert
from morphlm_pretrain.settings import ModelSettings
from morphlm_pretrain.step import Stepper, learning_rate_at
from morphlm_tokenizers.errors import TrainingError, require

GPU_SYNC_STEPS = 20  # reading the loss makes a GPU wait
log = logging.getLogger("morphlm")


@dataclass(frozen=True)
class Trained:
    bert: PreTrainedModel
    log: list[tuple[float, int]]  # the loss in nats and the tokens of each step


def train(model: ModelSettings, batches: Batches, pad_id: int, machine: Machine, checkpoints: Path) -> Trained:
    """Train from the newest checkpoint in `checkpoints`, or from the start."""
    require(
        batches.batch_size >= machine.processes,
        f"--batch_size {batches.batch_size} is below the number of processes, {machine.processes}",
    )
    torch.manual_seed(batches.seed)
    size, is_bert = len(batches.store.counts), model.architecture == "bert"
    bert = build_bert(model, size, pad_id) if is_bert else build_modernbert(model, size, pad_id, machine.device.type)
    local = is_bert and model.init != "stock"
    if local:
        start_local(bert, torch.from_numpy(batches.store.counts))
        if model.init == "context" and not newest_checkpoint(checkpoints):  # which would replace every weight
            start_in_context(bert, batches.store, batches.mask_id)
    stepper = Stepper(bert, batches.settings, machine, local=local, dropout=model.dropout > 0)
    if machine.rank == 0:
        log.info(f"Training on {machine.describe()}, in {stepper.precision}")
    history = load_checkpoint(checkpoints, stepper)
    if history:
        log.info(f"Carrying on from step {len(history):,}")
    machine.accelerator.init_trackers("tracker")
    try:
        _run(stepper, batches, history, checkpoints)
    finally:
        for tracker in machine.accelerator.trackers:
            tracker.finish()
    return Trained(bert, history)


def _run(stepper: Stepper, batches: Batches, history: list[tuple[float, int]], checkpoints: Path) -> None:
    machine, settings = stepper.machine, stepper.machine.settings
    sync_steps = 1 if machine.device.type == "cpu" else GPU_SYNC_STEPS
    losses, tokens = [], []
    saved_at = time.monotonic()
    bar = tqdm(
        desc="Pretraining",
        initial=len(history),
        total=batches.steps,
        unit="step",
        disable=machine.rank > 0,
        mininterval=2,
        smoothing=0.05,
    )
    with bar, _deferred_signals() as stop:
        for step in range(len(history), batches.steps):
            if stepper.dropout:
                torch.manual_seed(hash((batches.seed, step, machine.rank)))
            batch = batches[step]
            losses.append(stepper(batch, learning_rate_at(step, batches.steps, batches.settings)))
            tokens.append(batch.tokens)
            last = step + 1 == batches.steps
            due = last or bool(settings.save_steps and (step + 1) % settings.save_steps == 0)
            if not due and (step + 1) % sync_steps:
                continue

            # Clocks and signals differ between processes, so they decide together.
            wishes = [stop.is_set(), time.monotonic() - saved_at > 60 * settings.save_minutes]
            shared = torch.cat([torch.stack(losses), torch.tensor(wishes, device=machine.device)])
            *values, stopping, overdue = machine.accelerator.reduce(shared, "sum").tolist()
            for value, count in zip(values, tokens, strict=True):
                history.append((value, count))
                machine.accelerator.log({"loss": value}, step=len(history))
            saving = due or stopping or overdue
            if not math.isfinite(sum(values)) or (
                saving and not all(p.isfinite().all() for p in stepper.bert.parameters())
            ):
                raise TrainingError(
                    f"the loss is not finite at step {step + 1}; try a lower --learning_rate. Checkpoints are kept"
                )
            recent = [value for value, _ in history[-20:]]
            bar.set_postfix_str(f"loss {sum(recent) / len(recent):.3f}", refresh=False)
            bar.update(len(losses))
            losses, tokens = [], []
            if saving:
                machine.on_main(lambda: save_checkpoint(checkpoints, stepper, history, settings.keep_checkpoints))
                saved_at = time.monotonic()
            if stopping:
                raise KeyboardInterrupt(f"saved step {step + 1}; the same command carries on")


@contextmanager
def _deferred_signals() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a request to stop once the step is saved."""
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
