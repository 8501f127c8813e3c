import json
import re

import pytest
import yaml
from conftest import invent_lines

import morphlm
from morphlm.config import StudyOptions
from morphlm.resolving import PRESETS
from morphlm.studies.plan import make_plan


def write_study(folder, **keys):
    (folder / "study.yaml").write_text(yaml.safe_dump(keys))
    return folder / "study.yaml"


def test_a_study_goes_on_past_a_failed_cell_and_repeats_no_work(corpus, gold, tmp_path, cli):
    tokenizers = [
        {"tokenizer": "bpe", "name": "<b>$x$"},
        "char",
        "leave-as-is",
        {"tokenizer": "unigram", "vocab_size": 10},
    ]
    study = write_study(tmp_path, tokenizers=tokenizers, vocab_sizes=[450], seeds=[0, 1], config="debug")
    arguments = ("study", study, "--corpus", corpus, "--gold", gold, "--output_dir", "out")
    status, output, log = cli(*arguments)
    assert status == 1
    assert "unigram failed: --vocab_size 10 is too small" in log
    assert "Word BPC" in output
    out = tmp_path / "out"
    rows = json.loads((out / "results.json").read_text(encoding="utf-8"))["corpora"][0]["comparison"]["rows"]
    assert {(row["name"], row["seeds"]) for row in rows} == {("<b>$x$", 2), ("char", 2)}
    assert (
        len({json.loads(path.read_text(encoding="utf-8"))["train_text"] for path in out.glob("runs/*/*/metrics.json")})
        == 1
    )
    assert len(list((out / "tokenizers").iterdir())) == 2
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x$" in page
    assert "<b>$x$" not in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 3
    assert {path.stem for path in out.glob("report/corpus/*.pdf")} == {"bpc", "learning-curves", "f-against-bpc"}

    finished = {
        path: path.stat().st_mtime_ns
        for pattern in ("tokenizers/*/*", "runs/*/*/model/*")
        for path in out.glob(pattern)
    }
    write_study(tmp_path, tokenizers=[*tokenizers[:3], "unigram"], vocab_sizes=[450], seeds=[0, 1], config="debug")
    assert cli(*arguments)[0] == 0
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    assert len(list(out.glob("runs/*/*/metrics.json"))) == 6


def test_a_sweep_chooses_on_dev_words_and_equals_single_trainings(corpus, gold, tmp_path):
    (tmp_path / "other.txt").write_text("\n".join(invent_lines(100, seed=9)), encoding="utf-8")
    sources = [corpus, tmp_path / "other.txt"]
    methods = ["bpe", "wordpiece", "unigram", "morfessor"]  # the last two are enough to start other processes
    study = write_study(tmp_path, tokenizers=methods, vocab_sizes=[380, 700], pretrain=False, by_source=True)
    results = morphlm.study(study, corpus=sources, gold=gold, output_dir=tmp_path / "out")
    (section,) = results["corpora"]
    assert not results["failures"]
    assert len(section["by_source"]) == 8
    for method in methods:
        large, small = (facts for facts in section["tokenizers"] if facts["tokenizer"] == method)
        assert large["chosen"] == (large["dev_f_measure"] > small["dev_f_measure"]) != small["chosen"]
        assert small["test"]["rows"] == 100
        morphlm.train_tokenizer(method=method, corpus=sources, vocab_size=380, output_dir=tmp_path / method)
        assert (tmp_path / method / "tokenizer.json").read_bytes() == (
            tmp_path / small["source"] / "tokenizer.json"
        ).read_bytes()
    assert {path.name for path in (tmp_path / "out/report/corpus").glob("*.png")} == {
        "f-by-size.png",
        "f-by-source.png",
    }


@pytest.mark.parametrize("path", sorted((PRESETS / "studies").iterdir()), ids=lambda path: path.stem)
def test_shipped_studies_are_valid(path, gold):
    assert all(section.arms for section in make_plan(path.stem, StudyOptions(gold=str(gold))).sections)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tokenizer": ["bpe"]}, "did you mean 'tokenizers'"),
        ({"tokenizers": ["bpe", "bpe"]}, "two tokenizers are named 'bpe'"),
        ({"tokenizers": ["bep"]}, "unknown method 'bep'"),
        ({"tokenizers": [{"tokenizer": "bpe", "lowercase": True}]}, "same for all tokenizers"),
        ({"tokenizers": ["bpe"], "settings": {"seed": 1}}, "set by the study"),
        ({"tokenizers": ["bpe"], "pretrain": False}, "needs gold"),
        ({"tokenizers": ["bpe"], "corpora": {"a": "absent.txt"}}, "absent.txt: no such"),
    ],
)
def test_a_bad_study_is_refused_before_any_work(tmp_path, keys, message):
    with pytest.raises(morphlm.InputError, match=message):
        morphlm.study(write_study(tmp_path, **keys), output_dir=tmp_path / "out")
    assert not (tmp_path / "out").exists()
