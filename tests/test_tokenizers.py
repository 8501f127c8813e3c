"""One suite over all methods."""

import json
import subprocess
import sys
from collections import Counter
from functools import cache, partial

import pytest
from conftest import LEXICON, invent_lines
from hypothesis import example, given
from hypothesis import strategies as st
from transformers import AutoTokenizer

import morphlm
from morphlm_tokenizers.counting import count_words
from morphlm_tokenizers.frontend import split_words
from morphlm_tokenizers.loading import encode
from morphlm_tokenizers.methods import METHODS, unigram

every_method = pytest.mark.parametrize("method", METHODS)
load = cache(AutoTokenizer.from_pretrained)
AWKWARD = [
    " ",
    "  ",
    "\t",
    "\n",
    "\r\n",
    "[MASK]",
    " [CLS] ",
    "<0x41>",
    "▁",
    "\u2028",
    "ﬁn ½",
    "👩‍🔬",
    "e\u0301",
    "\0",
    "##",
    "Ġ",
    "ene",
]
texts = st.lists(st.one_of(st.text(max_size=8), st.sampled_from(AWKWARD)), max_size=8).map("".join)


@every_method
@given(text=texts)
@example(text="[MASK]")
@example(text=" a" + "æ" * 500 + "𐐷" * 200)
def test_any_text_round_trips_without_special_tokens(tokenizer_folders, method, text):
    tokenizer = load(tokenizer_folders[method])
    (ids,) = encode(tokenizer, [text])["input_ids"]
    assert not set(ids) & set(tokenizer.all_special_ids)
    assert tokenizer.decode(ids) == text


@every_method
def test_offsets_word_ids_pairs_and_masks(tokenizer_folders, method):
    tokenizer = load(tokenizer_folders[method])
    first, second = ("".join(morphs) for morphs in LEXICON[:2])
    text = f"{first}, {second}"
    row = tokenizer(text, return_offsets_mapping=True)
    words = Counter()
    for word, (start, end) in zip(row.word_ids()[1:-1], row["offset_mapping"][1:-1], strict=True):
        words[word] = words.get(word, "") + text[start:end]
    parts = list(words.values())
    assert parts == [first, ",", second] or (method == "portable" and "".join(parts) == f"{first},{second}")
    pair = tokenizer("og", "så", return_token_type_ids=True)
    assert pair["input_ids"].count(tokenizer.sep_token_id) == 2
    assert (pair["token_type_ids"][0], pair["token_type_ids"][-1]) == (0, 1)
    plain = partial(tokenizer.encode, add_special_tokens=False)
    assert plain("og [MASK] så") == [*plain("og"), tokenizer.mask_token_id, *plain("så")]


@every_method
def test_a_space_is_never_a_token_of_its_own(tokenizer_folders, method):
    tokenizer = load(tokenizer_folders[method])
    ids = {i for row in encode(tokenizer, invent_lines(100, seed=5))["input_ids"] for i in row}
    assert tokenizer.backend_tokenizer.token_to_id("Ġ" if method == "wordpiece" else " ") not in ids


def test_unigram_starts_from_the_substrings_that_go_on_in_several_ways():
    assert unigram.seed_pieces({"abc": 3, "abd": 1, "xyz": 1}) == {"abc": 3, "ab": 4, "bc": 3}


@pytest.mark.parametrize("words", [{"a": 1}, {"ab": 1, "cd": 1}, {"ab": 10**10}])
def test_unigram_keeps_the_letters_of_any_word_list(words):
    assert set("".join(words)) <= set(unigram.fit_pieces(words, 5))


@pytest.mark.parametrize("method", ["bpe", "wordpiece", "unigram"])
def test_the_commonest_words_are_single_tokens(tokenizer_folders, method):
    assert len(load(tokenizer_folders[method]).tokenize("og så de to")) == 4


def test_double_spaces_do_not_teach_a_tokenizer_to_split_off_single_ones(corpus, tmp_path):
    (tmp_path / "wide.txt").write_text(corpus.read_text(encoding="utf-8").replace(" ", "  "), encoding="utf-8")
    morphlm.train_tokenizer(method="unigram", corpus=tmp_path / "wide.txt", vocab_size=500, output_dir=tmp_path / "t")
    assert " " not in load(tmp_path / "t").tokenize(" ".join(invent_lines(100)))


@pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].sized])
def test_vocab_size_is_met_and_not_exceeded(tokenizer_folders, method):
    tokenizer = load(tokenizer_folders[method])
    assert 490 <= len(tokenizer) == tokenizer.vocab_size <= 500


@every_method
def test_too_small_a_vocabulary_gives_the_true_minimum(recipes, tokenizer_folders, tmp_path, method):
    settings = recipes[method] | {"output_dir": tmp_path / "t"}
    settings |= {"segmenter": tokenizer_folders[method]} if METHODS[method].neural else {}
    with pytest.raises(morphlm.InputError, match=r"minimum for this corpus is \d+") as error:
        morphlm.train_tokenizer(**settings | {"vocab_size": 100})
    assert not (tmp_path / "t").exists()
    minimum = int(str(error.value).split(" is ")[-1].split()[0])
    assert morphlm.train_tokenizer(**settings | {"vocab_size": minimum})["vocab_size"] == minimum


@pytest.mark.parametrize("method", ["bpe", "wordpiece", "unigram", "morfessor"])
def test_too_large_a_vocabulary_reports_the_size_reached(corpus, tmp_path, caplog, method):
    result = morphlm.train_tokenizer(method=method, corpus=corpus, vocab_size=10**9, output_dir=tmp_path / "t")
    assert result["vocab_size"] == len(load(tmp_path / "t")) < 5000
    assert f"supports {result['vocab_size']:,} of" in caplog.text


def test_another_process_writes_the_same_files(recipes, tokenizer_folders, tmp_path):
    script = """
import json, morphlm, sys
for name, settings in json.loads(sys.argv[1]).items():
    morphlm.train_tokenizer(**settings, output_dir=f"{sys.argv[2]}/{name}")
    assert "annotations" in settings or name == "portable" or "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, json.dumps(recipes), tmp_path], check=True)
    for method, folder in tokenizer_folders.items():
        for path in folder.iterdir():
            assert (tmp_path / method / path.name).read_bytes() == path.read_bytes(), path


@given(st.lists(texts.filter(bool), min_size=1, max_size=5))
def test_counting_by_chunks_equals_splitting_the_text(lines):
    assert count_words([lines]) == Counter(word for line in lines for word in split_words(line))


@pytest.mark.parametrize("method", ["bpe", "unigram", "morfessor"])
def test_a_megabyte_without_spaces_trains(tmp_path, method):
    (tmp_path / "line.txt").write_text(
        "".join(invent_lines(900)).replace(" ", "").replace(",", "") * 12, encoding="utf-8"
    )
    result = morphlm.train_tokenizer(
        method=method, corpus=tmp_path / "line.txt", vocab_size=400, output_dir=tmp_path / "t"
    )
    assert result["vocab_size"] <= 400


def test_a_tokenizer_is_replaced_only_when_asked_and_other_folders_never(corpus, tmp_path):
    settings = {"corpus": corpus, "output_dir": tmp_path / "t"}
    (tmp_path / "t/.git").mkdir(parents=True)
    morphlm.train_tokenizer(method="morfessor", **settings)
    (tmp_path / "t/notes.txt").write_text("mine")
    with pytest.raises(morphlm.InputError, match="--overwrite"):
        morphlm.train_tokenizer(method="bpe", **settings)
    with pytest.raises(morphlm.InputError, match="too small"):
        morphlm.train_tokenizer(method="bpe", vocab_size=5, overwrite=True, **settings)
    assert json.loads((tmp_path / "t/morphlm.json").read_text())["method"] == "morfessor"
    assert morphlm.train_tokenizer(method="bpe", overwrite=True, **settings)["method"] == "bpe"
    left = {path.name for path in (tmp_path / "t").iterdir()}
    assert left == {".git", "notes.txt", "morphlm.json", "tokenizer.json", "tokenizer_config.json"}
    with pytest.raises(morphlm.InputError, match="not a morphlm tokenizer folder"):
        morphlm.train_tokenizer(method="bpe", corpus=corpus, output_dir=tmp_path, overwrite=True)


def test_a_tokenizer_of_lower_cased_text_cuts_capitalised_words_alike(corpus, tmp_path):
    morphlm.train_tokenizer(method="morfessor", corpus=corpus, lowercase=True, output_dir=tmp_path / "t")
    word = "".join(next(morphs for morphs in LEXICON if len(morphs) > 2))
    lower, upper = morphlm.segment(tmp_path / "t", [word, word.upper()])
    assert len(lower) > 1
    assert upper == tuple(morph.upper() for morph in lower)
