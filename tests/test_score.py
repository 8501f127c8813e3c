import json

import pytest
from conftest import LEXICON, write_gold

import morphlm

GOLD = "cats\tcat @@s\t100\nunkindly\tun @@kind @@ly\t010\ndog\tdog\t000\n"
GUESS = "cats\tcat @@s\nunkindly\tunkind @@ly\ndog\td @@og\n"


@pytest.fixture
def files(tmp_path):
    for name, text in {"gold": GOLD, "guess": GUESS, "train": "cats\tcat @@s\n"}.items():
        (tmp_path / name).write_text(text)
    return {name: tmp_path / name for name in ("gold", "guess", "train")}


def test_worked_example(files):
    scores = morphlm.score(**files, errors=1)
    expected = {
        "precision": 100 * 3 / 6,
        "recall": 100 * 3 / 6,
        "f_measure": 50,
        "word_accuracy": 100 / 3,
        "distance": 2 / 3,
        "boundary_precision": 100 * 2 / 3,
        "boundary_recall": 100 * 2 / 3,
    }
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert {name: part["f_measure"] for name, part in scores["categories"].items()} == {"000": 0, "010": 40, "100": 100}
    assert (scores["seen"]["f_measure"], scores["unseen"]["f_measure"]) == (100, 25)
    assert scores["errors"] == [{"word": "unkindly", "gold": ["un", "kind", "ly"], "guess": ["unkind", "ly"]}]
    assert scores["intervals"]["f_measure"][0] < 50 < scores["intervals"]["f_measure"][1]


def test_leave_as_is_and_a_segmenter_of_ones_own(files):
    class Plural:
        def segment(self, words):
            return [(word[:-1], "s") if word.endswith("s") else (word,) for word in words]

    assert morphlm.score(gold=files["gold"], tokenizer="leave-as-is")["precision"] == pytest.approx(100 / 3)
    assert morphlm.score(gold=files["gold"], tokenizer=Plural())["precision"] == 75


def test_predictions_pair_by_position(files, cli):
    flags = ["score", "--gold", "gold", "--guess", "guess", "--json"]
    files["guess"].write_text(GUESS.replace("cats\t", "kats\t"))
    status, output, log = cli(*flags)
    assert (status, json.loads(output)["f_measure"]) == (0, 50)
    assert "1 of 3 rows have another word" in log
    for text, message in ((GUESS + "x\tx\n", "4 rows"), ("".join(GUESS.splitlines(True)[::-1]), "another order")):
        files["guess"].write_text(text)
        status, _, log = cli(*flags)
        assert status == 2
        assert message in log


def test_what_segment_prints_scores_as_its_tokenizer_does(gold, tokenizer_folders, cli, tmp_path):
    folder = tokenizer_folders["morfessor"]
    (tmp_path / "guess").write_text(cli("segment", folder, "--input", gold)[1], encoding="utf-8")
    assert morphlm.score(gold=gold, guess="guess") == morphlm.score(gold=gold, tokenizer=folder)


@pytest.mark.parametrize(
    ("system", "task", "expected"),
    [
        ("DeepSPIN-3", "ces.word", {"precision": 94.4272, "recall": 93.2692, "f_measure": 93.8446, "distance": 0.1715}),
        ("DeepSPIN-3", "mon.word", {"precision": 98.3456, "recall": 98.6680, "f_measure": 98.5065, "distance": 0.0868}),
        ("DeepSPIN-3", "eng.word", {"precision": 93.0685, "recall": 94.1966, "f_measure": 93.6292, "distance": 0.1936}),
        ("DeepSPIN-2", "ces.word", {"f_measure": 93.8757}),
        ("DeepSPIN-2", "mon.word", {"f_measure": 98.0039}),
        ("CLUZH-3", "ces.sentence", {"f_measure": 91.9864}),
        ("CLUZH-3", "mon.sentence", {"f_measure": 82.8816}),
    ],
)
def test_scores_equal_the_official_scorers(data, system, task, expected):
    folder = data / "sigmorphon2022"
    scores = morphlm.score(
        gold=folder / f"{task}.test.gold.tsv", guess=folder / f"predictions/{system}.{task}.test.tsv"
    )
    assert {key: round(scores[key], 4) for key in expected} == expected


def test_the_paired_difference_is_that_of_the_two_scores(gold, tmp_path, cli):
    worse = write_gold(tmp_path / "worse.tsv", [("".join(m),) if i % 4 else m for i, m in enumerate(LEXICON[:200])])
    lower = morphlm.score(gold=gold, guess=worse)["f_measure"]
    against = morphlm.score(gold=gold, guess=gold, against=worse)["against"]
    assert (against["f_measure"], against["difference"]) == pytest.approx((lower, 100 - lower))
    assert 0 < against["interval"][0] < against["difference"] < against["interval"][1]
    assert "+0.00 to +0.00, p = 1.000" in cli("score", "--gold", gold, "--guess", worse, "--against", worse)[1]
