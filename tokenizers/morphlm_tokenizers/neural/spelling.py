"""What DeepSPIN's networks train on: their symbols, batches and loss."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any

import entmax
import torch
from torch import Tensor
from torch.nn import functional

from morphlm_tokenizers.alphabet import Alphabet
from morphlm_tokenizers.hardware import has_bf16
from morphlm_tokenizers.methods.unigram import fit_pieces
from morphlm_tokenizers.neural.examples import Examples, batched_by_length, conventions, folded, make_examples
from morphlm_tokenizers.neural.trainer import Course, train_network
from morphlm_tokenizers.runtime.beam import PARTIAL_SORT
from morphlm_tokenizers.runtime.layers import pad_rows
from morphlm_tokenizers.runtime.networks import Lstm, Network, Transformer, shifted
from morphlm_tokenizers.runtime.pieces import BOUNDARY, END, PAD, Pieces
from morphlm_tokenizers.runtime.speller import Speller
from morphlm_tokenizers.settings import NeuralSettings, TokenizerSettings
from morphlm_tokenizers.training_data import TrainingData

EPOCHS, MIN_STEPS, MAX_STEPS = 100, 1000, 30_000
ROW_SYMBOLS = 32

Pair = tuple[list[int], list[int]]  # source and target symbols, both ending in END


def learn(method: str, data: TrainingData, settings: TokenizerSettings) -> tuple[Speller, dict[str, Any]]:
    training, dev = make_examples(data.gold, data.dev)
    torch.manual_seed(settings.seed)
    speller = Speller(design(method, training, settings))
    training = folded(training, speller.config["lowercase"])

    def losses(generator: random.Random) -> Iterator[Tensor]:
        packed = isinstance(speller.network, Transformer)
        for batch in epoch_batches(training, speller.pieces, settings, generator, packed=packed):
            yield batch_loss(speller.network, batch, speller.config["alpha"])

    steps = EPOCHS * len(epoch_batches(training, speller.pieces, settings, random.Random(0)))
    course = Course(training, losses, min(max(steps, MIN_STEPS), MAX_STEPS))
    return speller, train_network(speller, course, dev, settings)


def design(method: str, examples: Examples, settings: TokenizerSettings) -> dict[str, Any]:
    """The configuration of a `Speller` for these examples."""
    subwords = method == "subword-entmax"
    style = conventions(examples)
    texts = Counter(
        text.lower() if style["lowercase"] else text for word, morphs in examples.items() for text in (word, *morphs)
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
        **style,
        "pieces": pieces,
    }


def epoch_batches(
    examples: Examples, pieces: Pieces, settings: NeuralSettings, generator: random.Random, *, packed: bool = False
) -> list[list[Pair]]:
    """One pass, with fresh subword samples. To save padding, words share rows or else are batched by length."""

    def spell(text: str, sampled: bool) -> list[int]:
        return pieces.sample(text, settings.sampling_alpha, generator) if sampled else pieces.best(text)

    pairs = []
    for word, morphs in examples.items():
        target = [symbol for morph in morphs for symbol in (*spell(morph, settings.sample_target), BOUNDARY)]
        pairs.append(([*spell(word, settings.sample_source), END], [*target[:-1], END]))
    lengths = [len(target) for _, target in pairs]
    groups = batched_by_length(lengths, settings.segmenter_batch_tokens, generator, sort=not packed)
    batches = [[pairs[i] for i in group] for group in groups]
    return [_pack(batch) for batch in batches] if packed else batches


def _pack(pairs: list[Pair]) -> list[Pair]:
    """Longest first, each word joins the row whose fuller side it leaves least full."""
    sources, targets = (sum(map(len, side)) for side in zip(*pairs, strict=True))
    rows: list[Pair] = [([], []) for _ in range(min(len(pairs), math.ceil(targets / ROW_SYMBOLS)))]
    for source, target in sorted(pairs, key=lambda pair: -len(pair[0]) - len(pair[1])):
        fullness = [max((len(s) + len(source)) / sources, (len(t) + len(target)) / targets) for s, t in rows]
        row = rows[fullness.index(min(fullness))]
        row[0].extend(source)
        row[1].extend(target)
    return [row for row in rows if row[0]]


def batch_loss(network: Network, batch: list[Pair], alpha: float) -> Tensor:
    device = network.embedding.weight.device
    source, target = (pad_rows(side).to(device) for side in zip(*batch, strict=True))
    # An LSTM stays in fp32: its bf16 kernels cannot be emulated, so no test on other hardware would cover them.
    with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device) and not isinstance(network, Lstm)):
        logits, _ = network.decode(network.encode(source), shifted(target))
    # In bf16, entmax's probabilities do not sum to one.
    logits, target = logits[target != PAD].float(), target[target != PAD]
    if alpha == 1:
        return functional.cross_entropy(logits, target)
    if alpha == 1.5:
        return entmax.entmax15_loss(logits, target, PARTIAL_SORT).mean()
    return entmax.entmax_bisect_loss(logits, target, alpha).mean()
