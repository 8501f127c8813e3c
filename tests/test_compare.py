import csv
import io
import json

import numpy as np
import pytest

import morphlm
from morphlm_evaluation.comparison import Result, compare_results
from morphlm_evaluation.comparison_tables import render
from morphlm_evaluation.results import RATIOS, metrics_of, sign
from morphlm_evaluation.settings import ProtocolSettings

CHARS = np.random.default_rng(0).integers(5, 50, 300).astype(float)
DIFFICULTY = np.random.default_rng(1).uniform(1, 3, 300)


def result(name, extra=0.0, seed=0, noise=0.01, protocol=None):
    """Documents differ far more than systems do, so only a paired test can tell systems apart."""
    bits = CHARS * (DIFFICULTY + extra + np.random.default_rng([seed, *name.encode()]).normal(0, noise, 300))
    sums = {column: CHARS for above, below, _ in RATIOS.values() for column in (*above, below)}
    sums |= {
        "piece_bits": bits,
        "token_bits": bits,
        "count_bits": 0 * CHARS,
        "frequency_bits": CHARS * (DIFFICULTY + 1),
    }
    signature = sign("abc", "nfc", False, protocol or ProtocolSettings())
    about = {"signature": signature, "text_lost": 0, "seed": seed, "experiment": name.partition("-")[0]}
    return Result(name, metrics_of(sums) | about, sums)


def test_a_small_paired_difference_is_found_although_the_intervals_overlap():
    comparison = compare_results([result("worse", 0.02), result("better")])
    better, worse = comparison["rows"]
    assert (better["name"], better["rank"], worse["rank"]) == ("better", 1, 2)
    assert better["word_bpc_low"] < better["word_bpc"] < worse["word_bpc"] < better["word_bpc_high"]
    gap = comparison["differences"][0]["word_bpc"]
    assert gap["significant"]
    assert 0.015 < gap["low"] < gap["difference"] < gap["high"] < 0.025


def test_a_run_never_differs_from_itself(run):
    comparison = json.loads(morphlm.compare([run, run], format="json"))
    assert [row["rank"] for row in comparison["rows"]] == [1, 1]
    for metric in ("bpc", "word_bpc"):
        gap = comparison["differences"][0][metric]
        assert (gap["difference"], gap["p_documents"], gap["significant"]) == (0, 1, False)


def test_seeds_share_a_row_and_their_spread_can_veto_a_difference():
    runs = [
        result("a-seed0", 0, 0, 0),
        result("a-seed1", 0.1, 1, 0),
        result("b-seed0", 0.02, 0, 0),
        result("b-seed1", 0.12, 1, 0),
    ]
    comparison = compare_results(runs)
    assert [(row["name"], row["seeds"]) for row in comparison["rows"]] == [("a", 2), ("b", 2)]
    assert comparison["rows"][0]["word_bpc_sd"] == pytest.approx(0.1 / 2**0.5)
    gap = comparison["differences"][0]["word_bpc"]
    assert gap["p_documents"] < 0.05 < gap["p_seeds"]
    assert not gap["significant"]


def test_other_signatures_are_refused_with_the_difference():
    with pytest.raises(morphlm.InputError, match=r"differ in seed \(0 against 3\)$"):
        compare_results([result("a"), result("b", protocol=ProtocolSettings(eval_seed=3))])


def test_a_run_at_the_frequency_baseline_is_marked():
    comparison = compare_results([result("good"), result("stalled", 0.9999, noise=0.1)])
    assert [row["beats_frequency"] for row in comparison["rows"]] == [True, False]
    assert "stalled †" in render(comparison, "markdown")


def test_names_stay_text():
    comparison = compare_results([result("=1+1"), result("a_b & c|<i>", 0.1), result("007", 0.2)])
    assert [row["name"] for row in csv.DictReader(io.StringIO(render(comparison, "csv")))] == [
        "'=1+1",
        "a_b & c|<i>",
        "007",
    ]
    markdown, latex = render(comparison, "markdown"), render(comparison, "latex")
    assert r"a\_b \& c\|\<i\>" in markdown
    assert r"a\_b \& c\textbar{}\textless{}i\textgreater{}" in latex
    assert " 007 " in markdown
    assert latex.isascii()
    assert all(rule in latex for rule in (r"\toprule", r"\midrule", r"\bottomrule"))
