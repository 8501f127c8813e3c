"""A comparison as tables for a paper."""

import json
from typing import Any

from morphlm_evaluation.tables import Table, to_csv, to_latex, to_markdown

_SIZES = {
    "vocab_size": ("Vocabulary", "{:,.0f}"),
    "parameters": ("Parameters", "{:,.0f}"),
    "train_tokens": ("Tokens seen", "{:,.0f}"),
    "train_chars": ("Characters seen", "{:,.0f}"),
    "chars_per_token": ("Chars/token", "{:.2f}"),
    "fertility": ("Fertility", "{:.2f}"),
    "renyi_efficiency": ("Rényi eff.", "{:.3f}"),
    "morpheme_f": ("Morpheme F", "{:.1f}"),
}


def render(comparison: dict[str, Any], style: str) -> str:
    if style == "json":
        return json.dumps(comparison, indent=2, ensure_ascii=False)
    if style == "csv":
        return to_csv(
            [
                row
                | {f"word_bpc_behind_{key}": value for key, value in behind.items()}
                | {"signature": comparison["signature"]}
                for row, behind in _with_gaps(comparison)
            ]
        )
    return "\n\n".join(map(to_latex if style == "latex" else to_markdown, comparison_tables(comparison)))


def comparison_tables(comparison: dict[str, Any]) -> list[Table]:
    rows = comparison["rows"]
    seeds = "± is the standard deviation over training seeds." if any(row["seeds"] > 1 for row in rows) else ""
    common = [f"Brackets are 95% bootstrap intervals over documents. {seeds}".strip()]
    if not all(row["beats_frequency"] for row in rows):
        common.append("† has not beaten the frequency baseline, so it has learnt no context.")
    common += [
        f"‡ {row['name']} loses {row['text_lost']:.2g}% of the text, and is not ranked."
        for row in rows
        if row["text_lost"]
    ]

    test = "Δ is the paired difference from the first row. Significant: p < 0.05 over documents and, "
    test += "where both rows have several seeds, in Welch's test over seeds."
    if any(row["seeds"] == 1 for row in rows):
        test += " With one seed, the noise of training is not measured."
    words = Table(
        "Word protocol: the same hidden words for every tokenizer",
        ["Rank", "Run", "Seeds", "Word BPC", "Δ", "Significant", "Count cost", "Word acc. %"],
        [
            [
                str(row["rank"] or ""),
                _name(row),
                str(row["seeds"]),
                _estimate(row, "word_bpc", 3),
                "{difference:+.3f} [{low:+.3f}, {high:+.3f}]".format(**gap).replace("-", "−") if gap else "",
                ("yes" if gap["significant"] else "no") if gap else "",
                f"{row['word_count_bpc']:.3f}",
                _estimate(row, "word_accuracy", 1),
            ]
            for row, gap in _with_gaps(comparison)
        ],
        [*common, test, "Count cost is the part of word BPC spent on the number of pieces.", *comparison["warnings"]],
        text_columns=2,
    )
    tokens = Table(
        "Token protocol: each tokenizer's own tokens masked",
        ["Run", "BPC", "Token acc. %", "Frequency BPC", "Frequency acc. %"],
        [
            [
                _name(row),
                _estimate(row, "bpc", 3),
                _estimate(row, "token_accuracy", 1),
                f"{row['frequency_bpc']:.3f}",
                f"{row['frequency_accuracy']:.1f}",
            ]
            for row in rows
        ],
        ["These figures depend on how a tokenizer cuts the text, so they do not rank tokenizers."],
    )
    shown = {key: column for key, column in _SIZES.items() if any(row[key] is not None for row in rows)}
    sizes = Table(
        "Tokenizers and training",
        ["Run", *(heading for heading, _ in shown.values())],
        [
            [_name(row), *("" if row[key] is None else form.format(row[key]) for key, (_, form) in shown.items())]
            for row in rows
        ],
        [f"Signature: {comparison['signature'].replace('|', ' | ')}"],
    )
    return [words, tokens, sizes]


def _with_gaps(comparison: dict[str, Any]) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Each row with its word BPC difference from the first. The first row's pairs open the list of differences."""
    gaps = iter(comparison["differences"])
    return [(row, next(gaps)["word_bpc"] if i and row["rank"] else {}) for i, row in enumerate(comparison["rows"])]


def _name(row: dict[str, Any]) -> str:
    return f"{row['name']}{'' if row['beats_frequency'] else ' †'}{' ‡' if row['text_lost'] else ''}"


def _estimate(row: dict[str, Any], metric: str, digits: int) -> str:
    mean, spread, low, high = (row[metric + part] for part in ("", "_sd", "_low", "_high"))
    return (
        f"{mean:.{digits}f}{'' if spread is None else f' ± {spread:.{digits}f}'} [{low:.{digits}f}, {high:.{digits}f}]"
    )
