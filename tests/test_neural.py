"""The neural segmenters, their search, and what only a tokenizer that calls one can get wrong."""

import copy
import itertools
import json
import math
import multiprocessing
import pickle
import random
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from conftest import LEXICON, invent_lines
from transformers import AutoTokenizer, PreTrainedTokenizerFast, pipeline

import morphlm
from morphlm_tokenizers import cutting
from morphlm_tokenizers.gold import read_gold
from morphlm_tokenizers.loading import load_segmenter
from morphlm_tokenizers.methods import METHODS
from morphlm_tokenizers.neural import spelling, trainer
from morphlm_tokenizers.neural.examples import make_examples
from morphlm_tokenizers.neural.optimizers import make_optimizers
from morphlm_tokenizers.neural.spelling import epoch_batches
from morphlm_tokenizers.runtime.beam import beam_search, probabilities
from morphlm_tokenizers.runtime.networks import NETWORKS
from morphlm_tokenizers.runtime.neural_segmenter import NBest, in_case_of
from morphlm_tokenizers.runtime.pieces import END, Pieces
from morphlm_tokenizers.settings import GoldSettings, NeuralSettings, TokenizerSettings

every_network = pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].neural])
SOURCES = [[4, END], [4, 3, 2, 4, END], [3, 3, END]]
NEW_TEXT = ["Og så fordapetlig, zulu ænæmæ!", "De to gigi[MASK]ene", *invent_lines(20, seed=7)]


def tiny_network(kind):
    shape = {"width": 8, "layers": 2, "heads": 2, "dropout": 0.0, "inner_dropout": 0.0}
    return NETWORKS[kind](["", "", "", "", "ab"], **shape).double().eval()


def every_sequence(network, source, alpha, limit):
    """The probability of each sequence, from the whole-target pass that training uses."""
    found = {}
    for length in range(limit):
        for ids in itertools.product([i for i in range(5) if i != END], repeat=length):
            logits, _ = network.decode(network.encode(torch.tensor([source])), torch.tensor([[END, *ids]]))
            found[ids] = probabilities(logits[0], alpha)[range(length + 1), [*ids, END]].prod().item()
    return found


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.parametrize("alpha", [1.0, 1.5, 1.8])
def test_search_equals_exhaustive_search_and_no_certificate_is_wrong(kind, alpha):
    certificates = 0
    for seed in range(3):
        torch.manual_seed(seed)
        network = tiny_network(kind)
        truths = [every_sequence(network, source, alpha, 3) for source in SOURCES]
        for beam, truth in zip(beam_search(network, SOURCES, [3] * 3, 100, alpha), truths, strict=True):
            assert {tuple(ids): p for ids, p in beam} == pytest.approx({i: p for i, p in truth.items() if p})
        # A network that likes to stop has little mass in long sequences, so certificates do occur.
        network.decode = stopping_early(network.decode)
        truths = [every_sequence(network, source, alpha, 3) for source in SOURCES]
        for size in (1, 2, 4):
            for beam, truth in zip(beam_search(network, SOURCES, [3] * 3, size, alpha), truths, strict=True):
                assert len(beam) <= size
                if NBest.of((tuple(ids), p) for ids, p in beam).certified:
                    certificates += 1
                    assert beam[0][1] == pytest.approx(max(*truth.values(), 1 - sum(truth.values())))
    assert certificates


@pytest.mark.parametrize("kind", NETWORKS)
def test_words_that_end_early_leave_the_others_beams_unchanged(kind):
    torch.manual_seed(0)
    network, sources, limits = tiny_network(kind), SOURCES * 2, [2, 9, 3, 2, 6, 4]
    for source, limit, beam in zip(sources, limits, beam_search(network, sources, limits, 4, 1.0), strict=True):
        (alone,) = beam_search(network, [source], [limit], 4, 1.0)
        assert {tuple(ids): p for ids, p in beam} == pytest.approx({tuple(ids): p for ids, p in alone})


def stopping_early(decode):
    def biased(*arguments):
        logits, state = decode(*arguments)
        return logits + 1.2 * (torch.arange(5) == END), state

    return biased


def test_words_that_share_a_row_do_not_see_each_other(monkeypatch):
    monkeypatch.setattr(spelling, "has_bf16", lambda _: False)
    generator, pieces, network = random.Random(0), Pieces({"a": -1.0}), tiny_network("transformer")
    examples = {"a" * n: tuple("a" * generator.randint(1, 3) for _ in range(1 + n % 3)) for n in range(1, 20)}
    (apart,), (packed,) = (epoch_batches(examples, pieces, NeuralSettings(), generator, packed=p) for p in (0, 1))
    assert len(packed) < len(apart) / 2
    losses = [spelling.batch_loss(network, batch, 1.5).item() for batch in (apart, packed)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)


def test_gradients_in_bf16_follow_those_in_fp32(monkeypatch):
    network, examples = tiny_network("transformer").float(), {"a" * n: ("a", "a" * n) for n in range(1, 9)}
    (batch,) = epoch_batches(examples, Pieces({"a": -1.0}), NeuralSettings(), random.Random(0))
    gradients = []
    for bf16 in (False, True):
        monkeypatch.setattr(spelling, "has_bf16", lambda _, bf16=bf16: bf16)
        found = torch.autograd.grad(spelling.batch_loss(network, batch, 1.5), [*network.parameters()])
        gradients.append(torch.cat([gradient.flatten() for gradient in found]))
    assert 0 < (gradients[1] - gradients[0]).norm() < 0.1 * gradients[0].norm()


@pytest.mark.parametrize("inner", [8, 12], ids=["near square", "wide"])
def test_muon_steps_as_torchs_does(monkeypatch, inner):
    monkeypatch.setattr(torch, "bfloat16", torch.float32)  # keeps the oracle in fp32
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(6, inner, bias=False), torch.nn.Linear(inner, 6, bias=False))
    stock, x = copy.deepcopy(ours), torch.randn(64, 6)
    muon = make_optimizers(ours, NeuralSettings(segmenter_weight_decay=0.1))[1]
    muon.param_groups[0]["lr"] = 0.05
    oracle = torch.optim.Muon(stock.parameters(), 0.05, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for network, optimizer in [(ours, muon), (stock, oracle)] * 3:
        network.zero_grad()
        (network(x) - x).square().mean().backward()
        optimizer.step()
    torch.testing.assert_close(ours.state_dict(), stock.state_dict())


def test_capitals_are_hidden_only_if_they_can_be_put_back():
    def lowercase(examples):
        return spelling.design("char-lstm", examples, TokenizerSettings())["lowercase"]

    assert lowercase({"Tries": ("Try", "s"), "TRIES": ("TRY", "S"), "iPods": ("iPod", "s")})
    assert not lowercase({"Haustür": ("Haus", "Tür")})
    assert in_case_of("Tries", ("try", "s")) == ("Try", "s")


def test_samples_follow_the_tempered_unigram_model():
    pieces, generator = Pieces({"a": -1.0, "b": -2.0, "ab": -1.0}), random.Random(0)
    drawn = Counter(len(pieces.sample("ab", 0.5, generator)) for _ in range(5000))
    assert drawn[1] / 5000 == pytest.approx(1 / (1 + math.exp(-1)), abs=0.02)
    assert pieces.morphs(pieces.best("abab")) == ("abab",)


def test_each_side_is_sampled_only_when_asked():
    pieces = Pieces({"a": -1.0, "b": -2.0, "ab": -1.0})
    for source, target in itertools.product([False, True], repeat=2):
        settings = NeuralSettings(sample_source=source, sample_target=target)
        epochs = [epoch_batches({"abab": ("ab", "ab")}, pieces, settings, random.Random(n))[0][0] for n in range(20)]
        assert [len(set(map(tuple, side))) > 1 for side in zip(*epochs, strict=True)] == [source, target]


def test_sentences_are_taken_word_by_word(tmp_path):
    (tmp_path / "gold").write_text("He tries hard\tHe try @@s hard\ncats\tcat @@s\nof course\tofcourse\n")
    training, dev = make_examples(read_gold(tmp_path / "gold", GoldSettings()), [])
    assert training | dev == {"He": ("He",), "tries": ("try", "s"), "hard": ("hard",), "cats": ("cat", "s")}
    assert len(dev) == 1


@every_network
def test_a_network_learns_and_answers_every_word(tokenizer_folders, gold, method):
    folder = tokenizer_folders[method]
    assert morphlm.score(gold=gold, tokenizer=folder)["boundary_f_measure"] > 60
    words = ["a|b", "a_b", "a@@b", "жук", "x", "daler" * 100]
    assert all(morphs and all(morphs) for morphs in morphlm.segment(folder, words))
    assert ["".join(morphs) for morphs in morphlm.segment(folder, words, surface=True)] == words
    word = "".join(LEXICON[0])
    lower, capital = morphlm.segment(folder, [word, word.capitalize()], surface=True)
    assert list(map(len, lower)) == list(map(len, capital))
    (found,) = load_segmenter(str(folder)).n_best([word])
    assert sum(probability for _, probability in found.analyses) <= found.mass + 1e-9 <= 1 + 1e-6


@every_network
def test_ids_depend_on_neither_batch_nor_cache(tokenizer_folders, tmp_path, method):
    together = AutoTokenizer.from_pretrained(tokenizer_folders[method])
    together.save_pretrained(tmp_path)
    assert not (tmp_path / "word_cache.json").exists()
    alone = AutoTokenizer.from_pretrained(tmp_path)
    for word in " ".join(NEW_TEXT).split():
        alone(word)
    assert alone(NEW_TEXT)["input_ids"] == together(NEW_TEXT)["input_ids"]


@pytest.mark.parametrize(("old", "new"), [("lexicon", "char-lstm"), ("tagger", "lexicon"), ("tagger", "char-lstm")])
def test_saving_over_another_tokenizer_keeps_the_ids(tokenizer_folders, tmp_path, old, new):
    shutil.copytree(tokenizer_folders[old], tmp_path, dirs_exist_ok=True)
    listed = tmp_path / ("lexicon.json" if old == "lexicon" else "word_cache.json")
    listed.write_text(json.dumps({"".join(morphs): [1] for morphs in LEXICON}))  # unlike any other's cuts
    tokenizer, lines = AutoTokenizer.from_pretrained(tokenizer_folders[new]), invent_lines(200)
    tokenizer.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)(lines)["input_ids"] == tokenizer(lines)["input_ids"]


@pytest.mark.parametrize(("method", "file"), [("tagger", "base_tokenizer.json"), ("portable", "tokenizer.json")])
def test_a_reused_network_cuts_only_words_that_are_not_in_its_cache(
    tokenizer_folders, corpus, tmp_path, monkeypatch, method, file
):
    asked, cuts_of = [], cutting.cuts_of
    monkeypatch.setattr(cutting, "cuts_of", lambda segmenter, words: asked.extend(words) or cuts_of(segmenter, words))
    teacher = shutil.copytree(tokenizer_folders["tagger"], tmp_path / "teacher")
    cache = json.loads((teacher / "word_cache.json").read_text(encoding="utf-8"))
    kept = dict(list(cache.items())[::2])
    settings = {"method": method, "segmenter": teacher, "corpus": corpus, "vocab_size": 450}
    (teacher / "word_cache.json").write_text(json.dumps(kept))
    morphlm.train_tokenizer(**settings, output_dir=tmp_path / "cached")
    assert asked
    assert not kept.keys() & set(asked)
    (teacher / "word_cache.json").unlink()
    morphlm.train_tokenizer(**settings, output_dir=tmp_path / "afresh")
    assert (tmp_path / "cached" / file).read_bytes() == (tmp_path / "afresh" / file).read_bytes()


@every_network
def test_neither_haste_nor_threads_change_an_answer(tokenizer_folders, monkeypatch, method):
    segmenter, words = load_segmenter(str(tokenizer_folders[method])), list(map("".join, LEXICON[-120:]))
    expected = [found.analyses[0][0] for found in segmenter.n_best(words)]
    monkeypatch.setattr(segmenter, "batch_words", 16)
    threads = torch.get_num_threads()
    assert [found.analyses[0][0] for found in segmenter.n_best(words, hasty=True)] == expected
    assert torch.get_num_threads() == threads


def test_tokens_never_cross_a_cut(tokenizer_folders):
    folder = tokenizer_folders["char-entmax"]
    words = ["".join(morphs) for morphs in LEXICON[::10]]
    offsets = AutoTokenizer.from_pretrained(folder)(words, return_offsets_mapping=True)["offset_mapping"]
    for morphs, spans in zip(morphlm.segment(folder, words, surface=True), offsets, strict=True):
        assert set(itertools.accumulate(map(len, morphs))) <= {end for _, end in spans}


def ids_of(tokenizer, text):
    return tokenizer(text)["input_ids"]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["subword-entmax", "ensemble"])
def test_it_pickles_and_works_in_threads_and_worker_processes(tokenizer_folders, method):
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_folders[method])
    with ThreadPoolExecutor(4) as threads:
        expected = list(threads.map(ids_of, itertools.repeat(tokenizer), NEW_TEXT))
    assert ids_of(pickle.loads(pickle.dumps(tokenizer)), NEW_TEXT) == expected
    with multiprocessing.get_context("fork").Pool(1) as workers:
        assert workers.apply_async(ids_of, (tokenizer, NEW_TEXT)).get(60) == expected


def test_it_feeds_pretraining_and_raises_when_loaded_without_its_network(tiny, tokenizer_folders, tmp_path):
    source = tokenizer_folders["subword-entmax"]
    metrics = morphlm.pretrain(
        **tiny | {"tokenizer": "subword-entmax"}, segmenter=source, vocab_size=450, output_dir=tmp_path
    )
    assert (metrics["tokenizer"], metrics["vocab_size"], metrics["text_lost"]) == ("subword-entmax", 450, 0)
    fill = pipeline("fill-mask", model=str(tmp_path / "model"))
    assert type(fill.tokenizer).__name__ == "MorphTokenizer"
    assert len(fill("Og [MASK] fordakit.")) == 5
    with pytest.raises((OSError, ValueError)):
        PreTrainedTokenizerFast.from_pretrained(tmp_path / "model")
    broken = shutil.copytree(source, tmp_path / "broken", ignore=shutil.ignore_patterns("*.safetensors"))
    with pytest.raises(OSError):
        AutoTokenizer.from_pretrained(broken)


@pytest.mark.parametrize("method", ["subword-entmax", "tagger"])
def test_interrupted_training_ends_with_the_same_network(recipes, tmp_path, monkeypatch, caplog, method):
    caplog.set_level("INFO", "morphlm")
    monkeypatch.setattr(trainer, "MIN_STEPS_BETWEEN_CHECKS", 1)
    settings = recipes[method] | {"segmenter_steps": 20, "corpus": [], "beam_size": 1}
    morphlm.train_tokenizer(**settings, output_dir=tmp_path / "whole")
    rate = trainer.learning_rate
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(trainer, "learning_rate", lambda progress, _: rate(progress, _) / (progress.step != 17))
        morphlm.train_tokenizer(**settings, output_dir=tmp_path / "resumed")
    morphlm.train_tokenizer(**settings, output_dir=tmp_path / "resumed")
    assert "Carrying on from step" in caplog.text
    for name in ("segmenter.safetensors", "morphlm.json"):
        assert (tmp_path / "resumed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_without_annotations_it_says_where_to_get_some(cli):
    status, _, log = cli("pretrain", "--tokenizer", "subword-entmax")
    assert status == 2
    assert "--annotations" in log
    assert "sigmorphon2022:" in log


def test_a_word_list_and_a_segmenter_of_ones_own_become_tokenizers(tokenizer_folders, corpus, tmp_path):
    listed = AutoTokenizer.from_pretrained(tokenizer_folders["lexicon"])
    morphs = next(morphs for morphs in LEXICON if len(morphs) > 2)
    assert [token.strip() for token in listed.tokenize("".join(morphs))] == list(morphs)

    class FirstLetter:
        def segment(self, words):
            return [(word[:1], word[1:]) for word in words]

    morphlm.train_tokenizer(method=FirstLetter(), corpus=corpus, output_dir=tmp_path / "own")
    assert AutoTokenizer.from_pretrained(tmp_path / "own").tokenize("og så") == [" o", "g", " s", "å"]
    assert json.loads((tmp_path / "own/morphlm.json").read_text())["method"] == "lexicon"
