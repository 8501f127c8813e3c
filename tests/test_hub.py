"""Pushing and pulling with the real client, against the stand-in."""

import json
import subprocess
import sys

import pytest
import torch
from conftest import invent_lines
from transformers import AutoModelForMaskedLM, AutoTokenizer

import morphlm

TEXT = "Og så fordakit, [MASK] 😀"
PULL = """
import json, sys
sys.modules.update(dict.fromkeys(["morphlm", "morphlm_tokenizers", "morphlm_pretrain", "morphlm_evaluation"]))
from transformers import AutoModelForMaskedLM, AutoTokenizer
row = AutoTokenizer.from_pretrained("me/model")(sys.argv[1], return_tensors="pt")
logits = AutoModelForMaskedLM.from_pretrained("me/model")(**row).logits
try:
    AutoTokenizer.from_pretrained("me/neural", trust_remote_code=False)
    sys.exit("a neural tokenizer loaded without its code")
except ValueError:
    neural = AutoTokenizer.from_pretrained("me/neural", trust_remote_code=True)(sys.argv[1])["input_ids"]
print(json.dumps([AutoTokenizer.from_pretrained("me/tokenizer")(sys.argv[1])["input_ids"], neural, logits.tolist()]))
"""


def test_what_is_pushed_loads_without_morphlm_and_leaks_nothing(server, run, tokenizer_folders, tiny, tmp_path):
    morphlm.push(tokenizer_folders["morfessor"], "me/tokenizer", language="da")
    morphlm.push(run, "me/model", public=True)
    morphlm.push(tokenizer_folders["ensemble"], "me/neural")
    tokenizer, model, neural = (server.repos[f"me/{name}"] for name in ("tokenizer", "model", "neural"))
    assert "word_cache.json" not in neural["files"]
    assert (tokenizer["private"], model["private"]) == (True, False)
    assert set(tokenizer["files"]) == {"README.md", "morphlm.json", "tokenizer.json", "tokenizer_config.json"}
    assert set(model["files"]) == {*tokenizer["files"], "config.json", "model.safetensors"}
    assert b'language: "da"' in tokenizer["files"]["README.md"]
    assert b"word_bpc" in model["files"]["README.md"]
    for content in (*tokenizer["files"].values(), *model["files"].values(), *neural["files"].values()):
        assert str(tmp_path.parent).encode() not in content
        assert not any(line[:30].encode() in content for line in invent_lines(900))

    ids, neural_ids, logits = json.loads(
        subprocess.run([sys.executable, "-c", PULL, TEXT], stdout=subprocess.PIPE, check=True).stdout
    )
    assert ids == AutoTokenizer.from_pretrained(tokenizer_folders["morfessor"])(TEXT)["input_ids"]
    assert neural_ids == AutoTokenizer.from_pretrained(tokenizer_folders["ensemble"])(TEXT)["input_ids"]
    row = AutoTokenizer.from_pretrained(run / "model")(TEXT, return_tensors="pt")
    torch.testing.assert_close(torch.tensor(logits), AutoModelForMaskedLM.from_pretrained(run / "model")(**row).logits)

    pulled = morphlm.pretrain(**tiny | {"tokenizer": "me/tokenizer"}, output_dir=tmp_path / "run")
    assert pulled["tokenizer"] == "morfessor"
    assert morphlm.evaluate("me/model", corpus=run / "held_out.jsonl")["bpc"] == morphlm.evaluate(run)["bpc"]


@pytest.mark.parametrize(("old", "new"), [("lexicon", "tagger"), ("tagger", "lexicon"), ("bpe", "tagger")])
def test_a_push_leaves_nothing_of_the_tokenizer_before(server, tokenizer_folders, old, new):
    used, fresh = f"me/{old}-then-{new}", f"me/{new}-not-{old}"
    morphlm.push(tokenizer_folders[old], used)
    server.repos[used]["files"]["notes.txt"] = b"mine"
    for repo in (used, fresh):
        morphlm.push(tokenizer_folders[new], repo)
    left = server.repos[used]["files"].keys() - server.repos[fresh]["files"].keys()
    assert left == {"notes.txt"}


def test_a_model_on_the_hub_keeps_its_tokenizer(server, run, tokenizer_folders, recipes, tmp_path):
    morphlm.push(run, "me/trained")
    before = dict(server.repos["me/trained"]["files"])
    with pytest.raises(morphlm.InputError, match="holds a model"):
        morphlm.push(tokenizer_folders["unigram"], "me/trained")
    with pytest.raises(morphlm.InputError, match="holds a model"):
        morphlm.train_tokenizer(**recipes["bpe"], push_to_hub="me/trained", output_dir=tmp_path / "bpe")
    assert server.repos["me/trained"]["files"] == before
    assert not (tmp_path / "bpe").exists()
    morphlm.push(run, "me/trained")


@pytest.mark.parametrize(("token", "message"), [("", "no Hub token"), ("hf_wrong", "cannot push")])
def test_credentials_are_checked_before_training(server, tiny, tmp_path, monkeypatch, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(morphlm.InputError, match=message):
        morphlm.pretrain(**tiny, push_to_hub="me/new", output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_public_repository_is_not_written_unasked(server, run):
    server.repos["me/open"] = {"private": False, "files": {}}
    with pytest.raises(morphlm.InputError, match="--public"):
        morphlm.push(run, "me/open")
    assert not server.repos["me/open"]["files"]


def test_a_failed_push_keeps_the_run(server, tiny, tmp_path):
    server.refuse_commits = True
    with pytest.raises(morphlm.InputError, match="morphlm push"):
        morphlm.pretrain(**tiny, push_to_hub="me/full", output_dir=tmp_path)
    server.refuse_commits = False
    morphlm.push(tmp_path, "me/full")
    assert "model.safetensors" in server.repos["me/full"]["files"]
