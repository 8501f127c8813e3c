"""One trainer for all the neural segmenters."""

import json
import logging
import math
import random
import time
from collections import Counter
from dataclasses import fields, replace
from typing import Any

import entmax
import torch
import xxhash
from accelerate import Accelerator
from filelock import FileLock
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn import functional

from morphlm_tokenizers.alphabet import Alphabet
from morphlm_tokenizers.errors import TrainingError
from morphlm_tokenizers.folders import cache_dir
from morphlm_tokenizers.hardware import has_bf16, keep_freed_memory, use_cuda
from morphlm_tokenizers.methods.unigram import fit_pieces
from morphlm_tokenizers.neural.examples import Examples, Pair, epoch_batches
from morphlm_tokenizers.neural.optimizers import make_optimizers
from morphlm_tokenizers.neural.progress import Progress, load_progress, save_progress
from morphlm_tokenizers.runtime.beam import PARTIAL_SORT
from morphlm_tokenizers.runtime.networks import Network, Transformer, pad_rows, shifted
from morphlm_tokenizers.runtime.neural_segmenter import NeuralSegmenter, in_case_of
from morphlm_tokenizers.runtime.pieces import PAD
from morphlm_tokenizers.settings import NeuralSettings, TokenizerSettings

EPOCHS, MIN_STEPS, MAX_STEPS = 100, 1000, 30_000
MIN_STEPS_BETWEEN_CHECKS = 200  # an epoch of a few hundred words is too short to judge
log = logging.getLogger("morphlm")


def design(method: str, examples: Examples, settings: TokenizerSettings) -> dict[str, Any]:
    """The configuration of a `NeuralSegmenter` for these examples."""
    subwords = method == "subword-entmax"
    # Capitals are hidden from the network if they can be put back, so that `Cats` learns from `cats`.
    lost = sum(
        w != w.lower() and in_case_of(w, tuple(map(str.lower, morphs))) != morphs for w, morphs in examples.items()
    )
    lowercase = lost < 0.01 * len(examples)
    texts = Counter(
        text.lower() if lowercase else text for word, morphs in examples.items() for text in (word, *morphs)
    )
    alphabet = Alphabet(tuple(sorted(set("".join(texts)))))
    pieces = dict.fromkeys(alphabet.symbols, -20.0)
    if subwords:
        fitted = fit_pieces(alphabet.encode(texts), settings.segmenter_pieces)
        pieces |= {alphabet.decode(piece): score for piece, score in fitted.items()}
    shape = {
        "width": settings.segmenter_width,
        "layers": settings.segmenter_layers,
        "inner_dropout": settings.segmenter_inner_dropout,
        "heads": settings.segmenter_heads,
        "dropout": (0.05 if subwords else 0.2) if settings.segmenter_dropout is None else settings.segmenter_dropout,
    }
    return {
        "method": method,
        "network": "transformer" if subwords else "lstm",
        "shape": shape,
        "alpha": 1.0 if method == "char-lstm" else settings.entmax_alpha,
        "beam_size": settings.beam_size,
        "lowercase": lowercase,
        "surface": all("".join(morphs) == word for word, morphs in examples.items()),
        "pieces": pieces,
    }


def train_segmenter(
    config: dict[str, Any], training: Examples, dev: Examples, settings: TokenizerSettings
) -> tuple[NeuralSegmenter, dict[str, Any]]:
    """Returns the network at its best dev distance, and facts about its training."""
    # One process trains a segmenter, so accelerate only picks the device.
    device = Accelerator(cpu=not use_cuda(), mixed_precision="no").device
    keep_freed_memory()
    torch.manual_seed(settings.seed)
    segmenter = NeuralSegmenter(config)
    network = segmenter.network.to(device)
    optimizers = make_optimizers(network, settings)
    if config["lowercase"]:
        training = {word.lower(): tuple(map(str.lower, morphs)) for word, morphs in training.items()}
    if not settings.segmenter_steps:
        steps = EPOCHS * len(epoch_batches(training, segmenter.pieces, settings, random.Random(0)))
        settings = replace(settings, segmenter_steps=min(max(steps, MIN_STEPS), MAX_STEPS))
    own = [getattr(settings, spec.name) for spec in fields(NeuralSettings)]
    key = json.dumps([config, training, dev, own, settings.seed, settings.max_minutes])
    path = cache_dir("segmenters") / f"{xxhash.xxh3_64_hexdigest(key.encode())}.safetensors"

    with FileLock(path.with_suffix(".lock")):
        progress, best = load_progress(path, network, optimizers)
        if progress.step:
            log.info(f"Carrying on from step {progress.step:,}")
        while not best or (_spent(progress, settings) < 1 and progress.checks_since_best < settings.segmenter_patience):
            loss = _train_until_check(segmenter, optimizers, training, progress, settings)
            start = time.monotonic()
            distance = mean_distance(segmenter, dev)
            progress.seconds += time.monotonic() - start
            progress.checks_since_best += 1
            if distance < progress.best_distance:
                progress.best_distance, progress.best_step, progress.checks_since_best = distance, progress.step, 0
                best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
            elif progress.checks_since_best % 2 == 0:
                progress.plateau_factor /= 10
            save_progress(path, progress, network, best, optimizers)
            log.info(
                f"Epoch {progress.epoch}, step {progress.step:,}, {progress.seconds / 60:.1f} min: "
                f"loss {loss:.3f}, dev distance {distance:.4f} (best {progress.best_distance:.4f})"
            )
        path.unlink()
    network.load_state_dict(best)
    return segmenter, {"steps": progress.step, "best_step": progress.best_step, "dev_distance": progress.best_distance}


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
    segmenter: NeuralSegmenter,
    optimizers: list[torch.optim.Optimizer],
    examples: Examples,
    progress: Progress,
    settings: TokenizerSettings,
) -> float:
    """Whole epochs, unless the budget ends first. Returns the mean loss."""
    network = segmenter.network.train()
    packed = isinstance(network, Transformer)
    losses: list[Tensor] = []
    started = time.monotonic() - progress.seconds
    while len(losses) < MIN_STEPS_BETWEEN_CHECKS and _spent(progress, settings) < 1:
        # Seeded by the epoch, so a resumed run draws what an unbroken one does.
        generator = random.Random(f"{settings.seed}:{progress.epoch}")
        torch.manual_seed(generator.getrandbits(63))
        for batch in epoch_batches(examples, segmenter.pieces, settings, generator, packed=packed):
            loss = batch_loss(network, batch, segmenter.config["alpha"])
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


def batch_loss(network: Network, batch: list[Pair], alpha: float) -> Tensor:
    device = network.embedding.weight.device
    source, target = (pad_rows(side).to(device) for side in zip(*batch, strict=True))
    with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device)):
        logits, _ = network.decode(network.encode(source), shifted(target))
    # In bf16, entmax's probabilities do not sum to one.
    logits, target = logits[target != PAD].float(), target[target != PAD]
    if alpha == 1:
        return functional.cross_entropy(logits, target)
    if alpha == 1.5:
        return entmax.entmax15_loss(logits, target, PARTIAL_SORT).mean()
    return entmax.entmax_bisect_loss(logits, target, alpha).mean()
