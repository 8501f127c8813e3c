"""Both protocols, on worked numbers and against the stock model."""

import json
import math
import random
import re
import shutil
from collections import Counter
from functools import cache

import numpy as np
import pytest
import torch
from conftest import invent_lines
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForMaskedLM, BertTokenizer, RobertaConfig, RobertaForMaskedLM

import morphlm
from morphlm_evaluation.masked_lm import MaskedLM, Question, narrow
from morphlm_evaluation.results import RATIOS, metrics_of
from morphlm_evaluation.settings import ProtocolSettings
from morphlm_evaluation.token_protocol import token_chars
from morphlm_evaluation.tokenizer_stats import renyi_efficiency
from morphlm_evaluation.word_protocol import PieceCounts, cut_windows, make_windows, piece_scores
from morphlm_pretrain.model import build_bert
from morphlm_pretrain.settings import ModelSettings
from morphlm_tokenizers.loading import encode, load_tokenizer

load_once = cache(load_tokenizer)
TINY = ModelSettings(num_layers=1, hidden_size=16, num_heads=2, intermediate_size=16, max_seq_length=16)


def save_uniform_model(tokenizer, folder):
    bert = build_bert(TINY, len(tokenizer), tokenizer.pad_token_id)
    for parameter in bert.parameters():
        parameter.data.zero_()
    bert.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def test_a_uniform_model_costs_what_arithmetic_predicts(tokenizer_folders, tmp_path):
    tokenizer = load_tokenizer(str(tokenizer_folders["char"]))
    model = save_uniform_model(tokenizer, tmp_path / "model")
    # 6 + 2 characters in 5 + 4 tokens: the space joins "d", and the unknown "€" is three bytes.
    (tmp_path / "text.txt").write_text("ba def\nb€\n", encoding="utf-8")
    assert [len(row) for row in encode(tokenizer, ["ba def", "b€"])["input_ids"]] == [5, 4]
    scores = morphlm.evaluate(model, corpus=tmp_path / "text.txt", eval_mask_rate=1)
    bits = math.log2(len(tokenizer))
    assert scores["bpc"] == pytest.approx(9 * bits / 8)
    count_bits = (
        math.log2(3 * 4) + math.log2(4 * 5) + math.log2(5 * 6)
    )  # 2, 3 and 4 pieces, with no visible word to learn from
    assert scores["word_count_bpc"] == pytest.approx(count_bits / 8)
    assert scores["word_bpc"] == pytest.approx((9 * bits + count_bits) / 8)
    assert scores["frequency_accuracy"] == pytest.approx(100 * 2 / 9)
    assert scores["frequency_bpc"] == pytest.approx((2 * math.log2(9 / 2) + 7 * math.log2(9)) / 8)
    assert (scores["chars_per_token"], scores["fertility"], scores["text_lost"]) == (8 / 9, 3, 0)


def test_characters_go_to_the_next_token_and_are_shared_among_bytes():
    # "ab  c€"
    assert token_chars([(0, 2), (3, 3), (4, 5), (5, 6), (5, 6), (5, 6)], 6) == pytest.approx(
        [2, 1, 2, 1 / 3, 1 / 3, 1 / 3]
    )


@pytest.mark.parametrize("method", ["bpe", "wordpiece", "unigram"])
@given(text=st.text("ab €\t😀.", min_size=1, max_size=30).map(str.strip).filter(bool))
def test_every_character_is_covered_and_hidden_pieces_spell_their_word(tokenizer_folders, method, text):
    tokenizer = load_once(str(tokenizer_folders[method]))
    assert token_chars(encode(tokenizer, [text])["offset_mapping"][0], len(text)).sum() == pytest.approx(len(text))
    (window,) = make_windows(tokenizer, [text], ProtocolSettings())
    assert [tokenizer.decode(window.ids[word.pieces]) for word in window.words] == text.split()
    outside = np.delete(window.ids, [i for word in window.words for i in word.pieces])
    assert len(outside) == len(re.findall(r"\t| (?=\s)", text))


def test_sums_are_divided_once():
    sums = {name: np.ones(2) for above, below, _ in RATIOS.values() for name in (*above, below)}
    assert metrics_of(sums | {"token_bits": np.array([4.0, 0.0]), "token_chars": np.array([1.0, 3.0])})["bpc"] == 1


def test_piece_counts_form_a_distribution():
    counts = PieceCounts(Counter({1: 5, 2: 2}))
    assert counts.bits(1) == pytest.approx(-math.log2((5 + 1 / 6) / 8))
    assert sum(2 ** -counts.bits(n) for n in range(100_000)) == pytest.approx(1, abs=1e-5)


def test_renyi_efficiency_of_half_a_vocabulary_used_evenly():
    assert renyi_efficiency(np.array([3, 3, 0, 0])) == pytest.approx(0.5)


@given(st.text("ab \n", max_size=200), st.integers(1, 30))
def test_windows_hold_every_letter_once_within_the_limit(text, limit):
    windows = list(cut_windows(text, limit))
    assert "".join(text[start:end] for spans in windows for start, end in spans) == "".join(text.split())
    assert all(spans[-1][1] - spans[0][0] <= limit for spans in windows)


@given(st.integers(1, 100), st.integers(1, 40))
def test_narrowing_drops_no_target(length, width):
    ids = np.arange(length)
    parts = [part for _, part in narrow(Question(ids, ids, ids), width)]
    assert np.concatenate([part.ids[part.positions] for part in parts]).tolist() == ids.tolist()
    assert all(len(part.ids) == min(width, length) for part in parts)


def test_all_tokenizers_are_asked_about_the_same_words(tokenizer_folders):
    def hidden(method):
        tokenizer = load_tokenizer(str(tokenizer_folders[method]))
        windows = make_windows(tokenizer, invent_lines(60), ProtocolSettings())
        return [
            (tokenizer.decode(w.ids), tokenizer.decode(w.ids[word.pieces]), word.chars)
            for w in windows
            for word in w.words
            if word.hidden
        ]

    assert hidden("char") == hidden("morfessor") == hidden("wordpiece")
    assert len(hidden("char")) / len(" ".join(invent_lines(60)).split()) == pytest.approx(0.15, abs=0.015)


def roberta(vocab_size):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    return RobertaForMaskedLM(
        RobertaConfig(vocab_size=vocab_size, pad_token_id=0, initializer_range=0.5, **sizes)
    ).eval()


@pytest.mark.parametrize("architecture", ["ours", "roberta"])
def test_piece_bits_agree_with_a_slow_reference(run, architecture):
    tokenizer = load_tokenizer(str(run))
    stock = AutoModelForMaskedLM.from_pretrained(run / "model") if architecture == "ours" else roberta(len(tokenizer))
    windows = make_windows(tokenizer, invent_lines(12, seed=3), ProtocolSettings(window_chars=60, eval_mask_rate=0.3))
    ours = [
        bits for window in piece_scores(MaskedLM(stock, tokenizer, 5), windows) for word in window for bits, _ in word
    ]
    expected = []
    for window in windows:
        hidden = [word.pieces for word in window.words if word.hidden]
        for pieces in hidden:
            for k, position in enumerate(pieces):
                masked = {i for other in hidden for i in other[k:]}
                ids = [tokenizer.mask_token_id if i in masked else token for i, token in enumerate(window.ids)]
                logits = stock(torch.tensor([[tokenizer.cls_token_id, *ids, tokenizer.sep_token_id]])).logits
                expected.append(-logits[0, 1 + position].log_softmax(0)[window.ids[position]].item() / math.log(2))
    assert len(expected) > 80
    assert ours == pytest.approx(expected, abs=1e-3)


def test_evaluate_repeats_a_runs_scores_at_any_batch_size(run):
    recorded = json.loads((run / "metrics.json").read_text(encoding="utf-8"))
    for batch_size in (1, 7):
        scores = morphlm.evaluate(run, batch_size=batch_size)
        assert scores["signature"] == recorded["signature"]
        assert [scores[key] for key in RATIOS] == pytest.approx([recorded[key] for key in RATIOS], rel=1e-6)


@pytest.mark.parametrize("method", ["char", "bpe"])
def test_random_words_never_cost_under_four_bits_a_letter(tiny, tmp_path, method):
    rng = random.Random(0)
    lines = [" ".join("".join(rng.choices("abcdefghijklmnop", k=4)) for _ in range(12)) for _ in range(1600)]
    (tmp_path / "random.txt").write_text("\n".join(lines))
    settings = tiny | {"corpus": tmp_path / "random.txt", "tokenizer": method, "vocab_size": 450}
    wider = {"hidden_size": 312, "num_heads": 12, "num_layers": 1}
    scores = morphlm.pretrain(**settings, **wider, max_steps=300, output_dir=tmp_path / "run")
    sums = np.load(tmp_path / "run/document_scores.npz")
    per_letter = scores["word_bpc"] * sums["word_chars"].sum() / (4 * sums["words_hidden"].sum())
    # Without context, `char` would spend 4.8 bits: it has learnt where words start, and can learn no more.
    assert 4 <= per_letter < (4.6 if method == "char" else 5.5)


def test_a_lossy_tokenizer_is_measured_and_not_ranked(run, tmp_path):
    letters = "abcdefghijklmnopqrstuvwxyzæø,."
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    model = save_uniform_model(BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}), tmp_path / "model")
    scores = morphlm.evaluate(model, corpus=run / "held_out.jsonl", output_dir=tmp_path / "uncased")
    assert 1 < scores["text_lost"] < 20
    rows = json.loads(morphlm.compare([tmp_path / "uncased", run], format="json"))["rows"]
    assert [(row["name"], row["rank"], row["beats_frequency"]) for row in rows] == [
        ("bpe", 1, True),
        ("uncased", None, False),
    ]
    assert "uncased † ‡" in morphlm.compare([tmp_path / "uncased", run])


def test_a_model_without_its_head_is_refused(run, tmp_path):
    AutoModelForMaskedLM.from_pretrained(run / "model").bert.save_pretrained(tmp_path)
    load_tokenizer(str(run)).save_pretrained(tmp_path)
    with pytest.raises(morphlm.InputError, match="not a whole masked language model"):
        morphlm.evaluate(tmp_path, corpus=run / "held_out.jsonl")


def test_a_model_outside_its_run_is_not_scored_on_the_default_training_text(run, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("morphlm_tokenizers.corpus.default_corpus", lambda: str(corpus))
    scores = morphlm.evaluate(shutil.copytree(run / "model", tmp_path / "model"))
    recorded = json.loads((run / "metrics.json").read_text(encoding="utf-8"))
    assert (scores["signature"], scores["bpc"]) == (recorded["signature"], pytest.approx(recorded["bpc"]))
