"""One trainer for all the neural segmenters."""

import json
import logging
import math
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import torch
import xxhash
from accelerate import Accelerator
from filelock import FileLock
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from morphlm_tokenizers.errors import TrainingError
from morphlm_tokenizers.folders import cache_dir
from morphlm_tokenizers.hardware import keep_freed_memory, use_cuda
from morphlm_tokenizers.neural.examples import Examples
from morphlm_tokenizers.neural.optimizers import make_optimizers
from morphlm_tokenizers.neural.progress import Progress, load_progress, save_progress
from morphlm_tokenizers.runtime.neural_segmenter import NeuralSegmenter
from morphlm_tokenizers.settings import NeuralSettings, TokenizerSettings

MIN_STEPS_BETWEEN_CHECKS = 200  # an epoch of a few hundred words is too short to judge
log = logging.getLogger("morphlm")


@dataclass(frozen=True)
class Course:
    content: object  # all that the network learns from, as JSON; it names the checkpoint
    losses: Callable[[random.Random], Iterator[Tensor]]  # of each batch of an epoch
    steps: int  # unless the settings say otherwise


def on_device(segmenter: NeuralSegmenter) -> NeuralSegmenter:
    """One process trains or runs a segmenter, so accelerate only picks the device."""
    if use_cuda():
        torch.backends.cudnn.allow_tf32 = False  # an LSTM would round to 10 bits, and could cut unlike a CPU
    segmenter.network.to(Accelerator(cpu=not use_cuda(), mixed_precision="no").device)
    return segmenter


def train_network(
    segmenter: NeuralSegmenter, course: Course, dev: Examples, settings: TokenizerSettings
) -> dict[str, Any]:
    """Leaves the network at its best dev distance, or without dev words at its last step."""
    network = on_device(segmenter).network
    keep_freed_memory()
    optimizers = make_optimizers(network, settings)
    settings = replace(settings, segmenter_steps=settings.segmenter_steps or course.steps)
    own = [getattr(settings, spec.name) for spec in fields(NeuralSettings)]
    key = json.dumps([segmenter.config, course.content, dev, own, settings.seed, settings.max_minutes])
    path = cache_dir("segmenters") / f"{xxhash.xxh3_64_hexdigest(key.encode())}.safetensors"

    with FileLock(path.with_suffix(".lock")):
        progress, best = load_progress(path, network, optimizers)
        if progress.step:
            log.info(f"Carrying on from step {progress.step:,}")
        while not best or (_spent(progress, settings) < 1 and progress.checks_since_best < settings.segmenter_patience):
            loss = _train_until_check(network, optimizers, course, progress, settings)
            start = time.monotonic()
            distance = mean_distance(segmenter, dev) if dev else 0.0
            progress.seconds += time.monotonic() - start
            progress.checks_since_best += 1
            if distance < progress.best_distance or not dev:
                progress.best_distance, progress.best_step, progress.checks_since_best = distance, progress.step, 0
                best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
            elif progress.checks_since_best % 2 == 0:
                progress.plateau_factor /= 10
            save_progress(path, progress, network, best, optimizers)
            log.info(
                f"Epoch {progress.epoch}, step {progress.step:,}, {progress.seconds / 60:.1f} min: loss {loss:.3f}"
                + (f", dev distance {distance:.4f} (best {progress.best_distance:.4f})" if dev else "")
            )
        path.unlink()
    network.load_state_dict(best)
    facts = {"steps": progress.step, "best_step": progress.best_step}
    return facts | ({"dev_distance": progress.best_distance} if dev else {})


def mean_distance(segmenter: NeuralSegmenter, gold: Examples) -> float:
    guesses = segmenter.segment(list(gold))
    return sum(
        Levenshtein.distance("|".join(a), "|".join(b)) for a, b in zip(gold.values(), guesses, strict=True)
    ) / len(gold)


def _spent(progress: Progress, settings: TokenizerSettings) -> float:
    """The share of the steps or of the time that has gone, whichever is more."""
    return max(
        progress.step / (settings.segmenter_steps or math.inf),
        progress.seconds / 60 / (settings.max_minutes or math.inf),
    )


def learning_rate(progress: Progress, settings: TokenizerSettings) -> float:
    warmed = (progress.step + 1) / settings.segmenter_warmup_steps
    factor = {
        "linear": min(warmed, 1.0) * (1 - _spent(progress, settings)),
        "inverse-sqrt": min(warmed, warmed**-0.5),
        "plateau": progress.plateau_factor,
    }[settings.segmenter_schedule]
    return settings.segmenter_learning_rate * factor


def _train_until_check(
    network: nn.Module,
    optimizers: list[torch.optim.Optimizer],
    course: Course,
    progress: Progress,
    settings: TokenizerSettings,
) -> float:
    """Whole epochs, unless the budget ends first. Returns the mean loss."""
    network.train()
    losses: list[Tensor] = []
    started = time.monotonic() - progress.seconds
    while len(losses) < MIN_STEPS_BETWEEN_CHECKS and _spent(progress, settings) < 1:
        # Seeded by the epoch, so a resumed run draws what an unbroken one does.
        generator = random.Random(f"{settings.seed}:{progress.epoch}")
        torch.manual_seed(generator.getrandbits(63))
        for loss in course.losses(generator):
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            for optimizer in optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = learning_rate(progress, settings)
                optimizer.step()
            network.zero_grad()
            losses.append(loss.detach())
            progress.step, progress.seconds = progress.step + 1, time.monotonic() - started
            if _spent(progress, settings) >= 1:
                break
        progress.epoch += 1
    network.eval()
    mean = float(torch.stack(losses).mean())
    if not math.isfinite(mean):
        raise TrainingError("the segmenter's loss is not finite; try a lower --segmenter_learning_rate")
    return mean
