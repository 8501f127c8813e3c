"""What the tagger trains on: a label for every letter, and the likelihood of a word's labels."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

import torch
import xxhash
from torch import Tensor

from morphlm_tokenizers.errors import require
from morphlm_tokenizers.neural.evidence import corpus_columns, make_table, morph_columns, place
from morphlm_tokenizers.neural.examples import TOO_FEW, batched_by_length, conventions, examples_of, folded
from morphlm_tokenizers.neural.labels import labels_of
from morphlm_tokenizers.neural.trainer import Course, train_network
from morphlm_tokenizers.runtime.align import Morphs, cut_at
from morphlm_tokenizers.runtime.layers import pad_rows
from morphlm_tokenizers.runtime.pieces import PAD, UNKNOWN
from morphlm_tokenizers.runtime.tagger import COPY, Tagger
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import TrainingData

EPOCHS, MIN_STEPS, MAX_STEPS = 24, 200, 6_000
MIN_BATCH_LETTERS, MIN_EPOCH_STEPS = 300, 30
FEW_WORDS = 2_000  # with fewer, Muon and light dropout learn them by heart before the evidence has been weighed
MAX_LABELS = 400  # the output layer's cost grows with them
HIDDEN_LETTERS = 0.05  # so that it learns to read an unknown one


class Labelled(NamedTuple):
    word: str
    labels: list[int]
    spans: Morphs  # the word, cut after each label that ends a morph


def learn(data: TrainingData, settings: TokenizerSettings) -> tuple[Tagger, dict[str, Any]]:
    """No words are set aside: with a few hundred, each is worth more as an example than as a check."""
    training = examples_of(data.gold)
    require(len(training) >= 2, TOO_FEW)
    style, few = conventions(training), len(training) < FEW_WORDS
    text = corpus_columns(data.corpus_counts, style["lowercase"], settings)
    labelled = {word: labels_of(word, morphs) for word, morphs in folded(training, style["lowercase"]).items()}
    common = Counter(label for labels in labelled.values() for label in labels).most_common(MAX_LABELS)
    labels = sorted({COPY, COPY + " ", *dict(common)}, key=lambda label: (" " in label, label))
    ids = {label: i for i, label in enumerate(labels)}
    examples = [
        Labelled(
            word,
            [ids.get(label, ids[COPY + " " * (" " in label)]) for label in row],
            cut_at(word, [i for i, label in enumerate(row[:-1], 1) if " " in label]),
        )
        for word, row in labelled.items()
    ]
    table = make_table([*morph_columns(example.spans for example in examples), *text])
    shape = {
        "width": settings.segmenter_width,
        "layers": settings.segmenter_layers,
        "dropout": (0.4 if few else 0.1) if settings.segmenter_dropout is None else settings.segmenter_dropout,
        "table": list(table["counts"].shape),
    }
    torch.manual_seed(settings.seed)
    config = {"method": "tagger", "network": "tagger", "shape": shape, "beam_size": 2, **style}
    tagger = Tagger(config | {"letters": "".join(sorted(set("".join(labelled)))), "labels": labels})
    tagger.network.substrings.load_state_dict(table)
    lengths = [len(example.word) for example in examples]
    tokens = min(settings.segmenter_batch_tokens, max(MIN_BATCH_LETTERS, sum(lengths) // MIN_EPOCH_STEPS))
    steps = settings.segmenter_steps or min(max(EPOCHS * sum(lengths) // tokens, MIN_STEPS), MAX_STEPS)
    settings = replace(
        settings,
        segmenter_optimizer="adam" if few else settings.segmenter_optimizer,
        segmenter_warmup_steps=min(settings.segmenter_warmup_steps, 1 + steps // 10),
    )

    def losses(generator: random.Random) -> Iterator[Tensor]:
        for batch in batched_by_length(lengths, tokens, generator, sort=True):
            yield batch_loss(tagger, [examples[i] for i in batch])

    course = Course([examples, xxhash.xxh3_64_hexdigest(table["counts"].numpy().tobytes())], losses, steps)
    return tagger, train_network(tagger, course, examples_of(data.dev), settings)


def batch_loss(tagger: Tagger, batch: Sequence[Labelled]) -> Tensor:
    network, words = tagger.network, [example.word for example in batch]
    device = network.kinds.device
    ids, gold = tagger.ids(words).to(device), pad_rows([example.labels for example in batch]).to(device)
    real, length = ids != PAD, ids.shape[1]
    morphs = [
        (row, end - len(span), end - 1, place(index, len(spans)))
        for row, (_, _, spans) in enumerate(batch)
        for index, (span, end) in enumerate(zip(spans, accumulate(map(len, spans)), strict=True))
    ]
    row, first, last, column = torch.tensor(morphs, device=device).T
    # A word's own morphs are taken out of the counts, or every right span would look known, as no new word's does.
    counts = network.substrings(words)
    counts[row, first * length - first * (first - 1) // 2 + last - first, column] -= 1
    ids = ids.masked_fill(real & (torch.rand(ids.shape, device=device) < HIDDEN_LETTERS), UNKNOWN)
    labels, spans = network(ids, counts)
    right = (labels.gather(2, gold[:, :, None])[:, :, 0] * real).sum() + spans[row, last, first].sum()
    return (tagger.log_total(labels, spans, real.sum(1)).sum() - right) / real.sum()
