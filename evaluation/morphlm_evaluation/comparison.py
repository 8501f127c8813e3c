"""Rank results: means and spread over seeds, intervals and paired differences over documents."""

import re
import statistics
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import ttest_ind

from morphlm_evaluation.bootstrap import interval, p_value, ratio, resampled_sums
from morphlm_evaluation.results import RATIOS, Sums, ratio_parts, signature_differences
from morphlm_tokenizers.errors import require

ALPHA = 0.05
COMPARED = ("word_bpc", "bpc")
_AVERAGED = (
    "vocab_size",
    "parameters",
    "train_tokens",
    "train_chars",
    "chars_per_token",
    "fertility",
    "renyi_efficiency",
    "text_lost",
)

Samples = dict[str, NDArray[np.float64]]  # metric: [bootstrap samples]


@dataclass(frozen=True)
class Result:
    name: str
    metrics: dict[str, Any]
    sums: Sums
    recipe: dict[str, Any] = field(default_factory=dict)  # the model's and the training's settings, where known


def compare_results(results: Sequence[Result]) -> dict[str, Any]:
    """`rows` are best first, with those that lose text last and unranked. `differences` has every ranked pair."""
    first = results[0]
    for other in results[1:]:
        differing = signature_differences(first.metrics["signature"], other.metrics["signature"])
        require(
            not differing,
            f"{first.name} and {other.name} cannot be ranked together: they differ in {', '.join(differing)}",
        )

    groups = group_seeds(results)
    # Seeds of one experiment are pooled. One resampling serves all columns, which is what pairs them.
    parts = [sum(ratio_parts(run.sums, metric) for run in group) for group in groups for metric in RATIOS]
    drawn = resampled_sums(np.hstack(parts)).T.reshape(len(groups), len(RATIOS), 2, -1)
    samples = [{metric: ratio(*pair) for metric, pair in zip(RATIOS, pairs, strict=True)} for pairs in drawn]
    entries = sorted(
        ((_row(group, drawn), group, drawn) for group, drawn in zip(groups, samples, strict=True)),
        key=lambda entry: (entry[0]["text_lost"] > 0, entry[0]["word_bpc"]),
    )
    ranked = [entry for entry in entries if not entry[0]["text_lost"]]
    for row, _, _ in ranked:
        row["rank"] = 1 + sum(other["word_bpc"] < row["word_bpc"] for other, _, _ in ranked)
    differences = [
        {"better": a["name"], "worse": b["name"]}
        | {m: _difference(m, runs_a, runs_b, drawn_b[m] - drawn_a[m]) for m in COMPARED}
        for (a, runs_a, drawn_a), (b, runs_b, drawn_b) in combinations(ranked, 2)
    ]
    return {
        "signature": first.metrics["signature"],
        "rows": [row for row, _, _ in entries],
        "differences": differences,
        "warnings": _warnings(results),
    }


def group_seeds(results: Sequence[Result]) -> list[list[Result]]:
    """Runs of one experiment share a row, unless a seed repeats: a copy is no new evidence."""
    groups: list[list[Result]] = []
    for result in results:
        experiment, seed = result.metrics.get("experiment"), result.metrics.get("seed")
        for group in groups:
            if (
                experiment
                and group[0].metrics.get("experiment") == experiment
                and all(run.metrics["seed"] != seed for run in group)
            ):
                group.append(result)
                break
        else:
            groups.append([result])
    return groups


def group_name(group: Sequence[Result]) -> str:
    """`bpe-seed0` and `bpe-seed1` give `bpe`."""
    names = list(dict.fromkeys(run.name for run in group))
    stems = {re.sub(r"[-_/]?(seed[-_]?|(?<=[-_/])s)?\d+$", "", name) for name in names}
    return stems.pop() if len(names) > 1 and len(stems) == 1 and "" not in stems else ", ".join(names)


def _row(group: list[Result], samples: Samples) -> dict[str, Any]:
    runs = [run.metrics for run in group]
    row: dict[str, Any] = {
        "rank": None,
        "name": group_name(group),
        "tokenizer": runs[0].get("tokenizer"),
        "seeds": len(runs),
    }
    for metric in RATIOS:
        values = [run[metric] for run in runs]
        row[metric] = statistics.mean(values)
        row[f"{metric}_low"], row[f"{metric}_high"] = interval(samples[metric])
        row[f"{metric}_sd"] = statistics.stdev(values) if len(runs) > 1 else None
    row |= {key: statistics.mean(run[key] for run in runs) if key in runs[0] else None for key in _AVERAGED}
    row["morpheme_f"] = (
        statistics.mean(run["morphemes"]["f_measure"] for run in runs) if "morphemes" in runs[0] else None
    )
    row["beats_frequency"] = interval(samples["frequency_bpc"] - samples["bpc"])[0] > 0 and all(
        run["bpc"] < run["frequency_bpc"] for run in runs
    )
    return row


def _difference(metric: str, first: list[Result], second: list[Result], drawn: NDArray[np.float64]) -> dict[str, Any]:
    """Second less first. Where both have several seeds, it must also stand out from their spread."""
    a, b = ([run.metrics[metric] for run in group] for group in (first, second))
    p_documents, p_seeds = p_value(drawn), _welch(a, b) if min(len(a), len(b)) > 1 else None
    low, high = interval(drawn)
    return {
        "difference": statistics.mean(b) - statistics.mean(a),
        "low": low,
        "high": high,
        "p_documents": p_documents,
        "p_seeds": p_seeds,
        # Resampling one document always gives the same difference, however accidental.
        "significant": max(p_documents, p_seeds or 0) < ALPHA and high > low,
    }


def _welch(a: list[float], b: list[float]) -> float:
    with warnings.catch_warnings(action="ignore"):  # about seeds that agree exactly
        return float(np.nan_to_num(ttest_ind(a, b, equal_var=False).pvalue, nan=1.0))


def _warnings(results: Sequence[Result]) -> list[str]:
    texts = {result.metrics["train_text"] for result in results if "train_text" in result.metrics}
    golds = {result.metrics["morphemes"]["gold"] for result in results if "morphemes" in result.metrics}
    recipes = [result.recipe for result in results if result.recipe]
    unlike = [key for key in recipes[0] if any(r[key] != recipes[0][key] for r in recipes)] if recipes else []
    checks = {
        "The runs were trained on different text.": len(texts) > 1,
        f"The runs were trained with different settings: {', '.join(unlike)}.": bool(unlike),
        "Morpheme F comes from different gold files.": len(golds) > 1,
    }
    return [message for message, applies in checks.items() if applies]
