"""Token vectors from counts, and the start that uses them."""

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.nn import functional

import morphlm
from morphlm_pretrain import cooccurrence
from morphlm_pretrain.context_start import start_in_context
from morphlm_pretrain.cooccurrence import count_neighbours
from morphlm_pretrain.initialise import start_local
from morphlm_pretrain.model import build_bert
from morphlm_pretrain.settings import ModelSettings
from morphlm_pretrain.store import TokenStore


def sentences(count):
    """One of the tokens 0 to 9, then one of 10 to 19, then one of 20 to 29, and so on to 49."""
    return (np.random.default_rng(0).integers(0, 10, (count, 5)) + np.arange(0, 50, 10)).ravel().astype(np.uint16)


def started(ids, size, **shape):
    """The last id is the mask."""
    torch.manual_seed(0)
    bert = build_bert(ModelSettings(**shape), size, 0)
    counts = np.bincount(ids, minlength=size)
    start_local(bert, torch.from_numpy(counts))
    start_in_context(bert, TokenStore(ids, None, counts, len(ids), 0), size - 1)
    return bert


@pytest.mark.parametrize("limit", [10**7, 5000], ids=["whole", "sampled"])
def test_tokens_with_like_neighbours_get_like_vectors(monkeypatch, limit):
    monkeypatch.setattr(cooccurrence, "MAX_TOKENS", limit)
    torch.manual_seed(0)
    vectors = functional.normalize(count_neighbours(sentences(4000), 60, 16).vectors[:50])
    likeness, same_class = vectors @ vectors.T, torch.block_diag(*torch.ones(5, 10, 10)).bool()
    assert likeness[same_class].min() > likeness[~same_class].max()


def test_the_factor_is_that_of_an_exact_svd():
    random = np.random.default_rng(0)
    matrix = (random.normal(size=(40, 6)) @ random.normal(size=(6, 80))).astype(np.float32)
    torch.manual_seed(0)
    ours = cooccurrence._factor([sparse.csr_array(half) for half in np.hsplit(matrix, 2)], 10).numpy()
    left, values, _ = np.linalg.svd(matrix, full_matrices=False)
    assert ours @ ours.T == pytest.approx(left * values**2 @ left.T, abs=0.1)


@pytest.mark.parametrize("ids", [[3], [3, 3], [1, 2, 3], [2] * 5000])
def test_a_text_too_small_to_count_still_gives_distinct_vectors(ids):
    bert = started(np.array(ids, np.uint16), 5)
    assert all(weight.isfinite().all() for weight in bert.parameters())
    assert torch.pdist(bert.get_input_embeddings().weight).min() > 0.01


@pytest.mark.parametrize("hidden_size, num_heads", [(1, 1), (2, 2), (8, 1), (16, 8)])
def test_any_shape_can_start(hidden_size, num_heads):
    bert = started(sentences(100), 51, hidden_size=hidden_size, num_heads=num_heads)
    assert all(weight.isfinite().all() for weight in bert.parameters())


@pytest.mark.parametrize("shape", [{}, {"num_layers": 2, "hidden_size": 128, "num_heads": 4}], ids=["TinyBERT", "tiny"])
def test_a_stock_bert_predicts_from_neighbours_before_any_training(shape):
    text = sentences(4000)
    ids = torch.from_numpy(text[None, 1003:1103].astype(np.int64))
    masked = ids.index_fill(1, torch.arange(3, 100, 7), 50)
    with torch.no_grad():
        loss = started(text, 51, **shape)(masked, labels=ids.where(masked == 50, -100)).loss
    assert loss < np.log(15)  # 50 tokens, of which the neighbours leave 10


def test_the_context_start_learns_sooner_than_the_local_one(tiny, tmp_path):
    scores = [
        morphlm.pretrain(**tiny | {"max_steps": 40}, init=init, output_dir=tmp_path / init)["bpc"]
        for init in ("context", "local")
    ]
    assert scores[0] < 0.95 * scores[1]
    assert "trained with different settings: init." in morphlm.compare(tmp_path)
