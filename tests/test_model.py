"""The tuned step and its batches."""

import copy

import numpy as np
import pytest
import torch
from torch.nn import functional

from morphlm_pretrain.batches import NO_TARGET, Batch, Batches
from morphlm_pretrain.initialise import OFFSETS, start_local
from morphlm_pretrain.machine import Machine
from morphlm_pretrain.model import MaskedLoss, build_bert, fused_attention
from morphlm_pretrain.modernbert import StockLoss, build_modernbert
from morphlm_pretrain.settings import MachineSettings, ModelSettings, TrainSettings
from morphlm_pretrain.step import Stepper, learning_rate_at
from morphlm_pretrain.store import TokenStore, build_store
from morphlm_tokenizers.corpus import read_corpus
from morphlm_tokenizers.loading import encode, load_tokenizer
from morphlm_tokenizers.settings import CorpusSettings

SMALL = ModelSettings(num_layers=2, hidden_size=52, num_heads=2, intermediate_size=64, max_seq_length=16)


def example_batch():
    random = np.random.default_rng(0)
    targets = random.integers(5, 50, (3, 4))
    targets[0, 1:] = targets[2] = NO_TARGET
    return Batch(random.integers(1, 50, (3, 16)), np.array([random.permutation(16)[:4] for _ in range(3)]), targets, 48)


def test_loss_and_gradients_equal_stock_berts():
    torch.manual_seed(0)
    ours = build_bert(SMALL, 50, 0)
    for parameter in ours.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    stock = copy.deepcopy(ours)
    inputs, positions, targets = map(torch.from_numpy, example_batch()[:3])
    loss = MaskedLoss(ours)(inputs, positions, targets) / (targets != NO_TARGET).sum()
    expected = stock(input_ids=inputs, labels=torch.full_like(inputs, NO_TARGET).scatter(1, positions, targets)).loss
    loss.backward()
    expected.backward()
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(
        {n: p.grad for n, p in ours.named_parameters()}, {n: p.grad for n, p in stock.named_parameters()}
    )


def test_modernberts_loss_is_the_sum_over_the_targets():
    torch.manual_seed(0)
    model = build_modernbert(SMALL, 50, 0, "cpu")
    inputs, positions, targets = map(torch.from_numpy, example_batch()[:3])
    logits = model(input_ids=inputs).logits[torch.arange(3)[:, None], positions]
    expected = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")
    torch.testing.assert_close(StockLoss(model)(inputs, positions, targets), expected)
    assert StockLoss(model)(inputs[2:], positions[2:], targets[2:]) == 0


def test_padding_heads_for_fused_attention_changes_nothing():
    query, key, value = torch.randn(3, 2, 4, 9, 26, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        fused_attention(query, key, value, 0.0), functional.scaled_dot_product_attention(query, key, value)
    )


def test_the_step_is_the_same_however_rows_are_accumulated():
    outcomes = []
    for rows in (1, 3):
        torch.manual_seed(0)
        bert = build_bert(SMALL, 50, 0)
        machine = Machine(MachineSettings(precision="fp32", micro_batch_size=rows))
        stepper = Stepper(bert, TrainSettings(), machine, local=False)
        stepper.optimizer.zero_grad = lambda: None
        outcomes.append((stepper(example_batch(), 1e-3), [parameter.grad for parameter in bert.parameters()]))
    torch.testing.assert_close(*outcomes)
    assert outcomes[0][0] == pytest.approx(np.log(50), abs=0.2)


def test_heads_start_on_their_neighbours():
    torch.manual_seed(0)
    bert = build_bert(ModelSettings(num_layers=1), 100, 0)
    start_local(bert, torch.ones(100))
    bert.set_attn_implementation("eager")
    (attention,) = bert(torch.randint(5, 100, (1, 128)), output_attentions=True).attentions
    looks_at = attention[0, : len(OFFSETS), 10:100].argmax(-1) - torch.arange(10, 100)
    assert looks_at.mode().values.tolist() == list(OFFSETS)


def test_the_schedule_rises_holds_and_falls():
    settings = TrainSettings(learning_rate=1.0, warmup_fraction=0.2, decay_fraction=0.4)
    assert [learning_rate_at(step, 10, settings) for step in range(10)] == [0.5, 1, 1, 1, 1, 1, 1, 0.75, 0.5, 0.25]


@pytest.fixture(scope="module")
def packed(corpus, tokenizer_folders):
    tokenizer = load_tokenizer(str(tokenizer_folders["bpe"]))
    documents = read_corpus(CorpusSettings(corpus=[str(corpus)]))
    return TokenStore.open(build_store(documents, tokenizer, word_starts=True)), tokenizer, documents


def unmasked(batch):
    rows, slots = np.nonzero(batch.targets != NO_TARGET)
    chosen = np.zeros(batch.inputs.shape, bool)
    chosen[rows, batch.positions[rows, slots]] = True
    original = batch.inputs.copy()
    original[rows, batch.positions[rows, slots]] = batch.targets[rows, slots]
    return original, chosen


def test_one_epoch_shows_every_token_once_with_15_percent_masked_80_10_10(packed):
    store, tokenizer, documents = packed
    batches = Batches(store, tokenizer, 64, TrainSettings(batch_size=7), seed=0)
    inputs = np.vstack([batches[step].inputs for step in range(batches.steps)])
    original, chosen = map(np.vstack, zip(*(unmasked(batches[step]) for step in range(batches.steps)), strict=True))
    text = original[~np.isin(original, tokenizer.all_special_ids)]
    assert sorted(text) == sorted(i for row in encode(tokenizer, list(documents))["input_ids"] for i in row)
    assert not np.isin(original[chosen], tokenizer.all_special_ids).any()
    assert chosen.sum() / len(text) == pytest.approx(0.15, abs=0.002)
    assert (inputs[chosen] == tokenizer.mask_token_id).mean() == pytest.approx(0.8, abs=0.02)
    assert (inputs[chosen] == original[chosen]).mean() == pytest.approx(0.1, abs=0.02)


def test_whole_word_masking_never_hides_part_of_a_word(packed):
    store, tokenizer, _ = packed
    batch = Batches(store, tokenizer, 64, TrainSettings(batch_size=200, whole_word_masking=True), seed=0)[0]
    original, chosen = unmasked(batch)
    continues = np.array([token.isalpha() for token in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))])[
        original
    ]
    assert continues[:, 2:][chosen[:, 2:]].any()
    assert (chosen[:, 2:] == chosen[:, 1:-1])[continues[:, 2:]].all()
    assert chosen.sum() / batch.tokens == pytest.approx(0.15, abs=0.02)


def test_the_store_is_cached_by_content(packed, tokenizer_folders):
    _, tokenizer, documents = packed
    folder = build_store(documents, tokenizer, word_starts=False)
    assert build_store(documents, load_tokenizer(str(tokenizer_folders["bpe"])), word_starts=False) == folder
    assert build_store(documents, load_tokenizer(str(tokenizer_folders["unigram"])), word_starts=False) != folder
    assert build_store(documents.sample(5000), tokenizer, word_starts=False) != folder
