"""Reranking by the annotations, and by a word's neighbours."""

import json

import pytest
from conftest import LEXICON, write_gold

import morphlm


@pytest.fixture
def members(tokenizer_folders, tmp_path):
    folders = [tokenizer_folders[name] for name in ("tagger", "subword-entmax")]
    dev = write_gold(tmp_path / "dev.tsv", LEXICON[200:400])
    return {"method": "ensemble", "members": folders, "dev": dev, "output_dir": tmp_path / "ensemble"}


def test_a_weak_member_does_not_drag_it_down_and_no_path_is_stored(members, recipes, gold, tmp_path):
    untrained = recipes["char-lstm"] | {"segmenter_steps": 5, "corpus": [], "output_dir": tmp_path / "weak"}
    members["members"][1] = morphlm.train_tokenizer(**untrained)["output_dir"]
    folder = morphlm.train_tokenizer(**members, annotations=gold)["output_dir"]
    test = write_gold(tmp_path / "test.tsv", LEXICON[400:700])
    strong, weak, both = (morphlm.score(gold=test, tokenizer=t)["f_measure"] for t in (*members["members"], folder))
    assert both > strong - 1 > weak
    assert not any(
        str(members["members"][0]).encode() in path.read_bytes() for path in (tmp_path / "ensemble").iterdir()
    )


def test_neighbours_decide_between_a_words_analyses(members, gold, tmp_path, cli):
    sentences = tmp_path / "sentences.tsv"
    sentences.write_text("de to baler\tde to bal @@er\n" * 3 + "og så baler\tog så baler\n" * 4, encoding="utf-8")
    folder = morphlm.train_tokenizer(**members | {"dev": sentences}, annotations=[gold, sentences])["output_dir"]
    (tmp_path / "input.txt").write_text("Så baler\nnu to Baler\n", encoding="utf-8")
    lines = cli("segment", folder, "--input", "input.txt")[1].splitlines()
    assert [line.split("\t")[1].rpartition(" @@")[2] == "er" for line in lines] == [False, True]
    assert json.loads(cli("score", "--gold", sentences, "--tokenizer", folder, "--json")[1])["f_measure"] == 100


def test_every_annotated_word_is_cut_as_annotated(tokenizer_folders, gold):
    assert morphlm.score(gold=gold, tokenizer=tokenizer_folders["ensemble"])["f_measure"] == 100


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"dev": None}, "need --dev"), ({"members": ["bpe"]}, "cannot be one of"), ({"members": ["tager"]}, "unknown")],
)
def test_bad_members_are_refused(members, gold, changes, message):
    with pytest.raises(morphlm.InputError, match=message):
        morphlm.train_tokenizer(**members | changes, annotations=gold)
