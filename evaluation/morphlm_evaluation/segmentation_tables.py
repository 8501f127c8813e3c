"""Segmentation scores as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from morphlm_evaluation.tables import Table

_MEASURES = {
    "precision": "Precision",
    "recall": "Recall",
    "f_measure": "F",
    "word_accuracy": "Word acc.",
    "distance": "Distance",
    "boundary_precision": "Boundary P",
    "boundary_recall": "Boundary R",
    "boundary_f_measure": "Boundary F",
}


def score_tables(scores: Mapping[str, Any]) -> list[Table]:
    """One system: all rows, then each part of them, then its errors."""
    parts = [("all", scores), *((name, scores[name]) for name in ("seen", "unseen") if name in scores)]
    parts += [(f"category {name}", part) for name, part in scores.get("categories", {}).items()]
    intervals = ", ".join(
        f"{_MEASURES[key]} {low:.2f} to {high:.2f}" for key, (low, high) in scores["intervals"].items()
    )
    notes = [f"95% bootstrap intervals over all rows: {intervals}."]
    if other := scores.get("against"):
        low, high = other["interval"]
        notes.append(
            f"Against the other system's F of {other['f_measure']:.2f}: {other['difference']:+.2f}, "
            f"paired 95% interval {low:+.2f} to {high:+.2f}, p = {other['p_value']:.3f}."
        )
    tables = [
        Table(
            "Segmentation scores",
            ["Rows", "Count", *_MEASURES.values()],
            [[name, f"{part['rows']:,}", *(f"{part[key]:.2f}" for key in _MEASURES)] for name, part in parts],
            notes,
        )
    ]
    if scores.get("errors"):
        rows = [[error["word"], " @@".join(error["gold"]), " @@".join(error["guess"])] for error in scores["errors"]]
        tables.append(Table("Errors", ["Word", "Gold", "Guess"], rows, text_columns=3))
    return tables


def systems_table(title: str, systems: Sequence[Mapping[str, Any]], note: str) -> Table:
    """Several systems on one gold set, with F by category as in MorSeD's Table 3."""
    categories = list(systems[0]["test"].get("categories", {}))
    rows = []
    for system in systems:
        test = system["test"]
        low, high = test["intervals"]["f_measure"]
        rows.append(
            [
                system["tokenizer"],
                f"{system['vocab_size']:,}" if system["vocab_size"] else "",
                *(f"{test['categories'][name]['f_measure']:.2f}" for name in categories),
                *(f"{test[key]:.2f}" for key in ("precision", "recall")),
                f"{test['f_measure']:.2f} [{low:.1f}, {high:.1f}]",
                *(f"{test[key]:.2f}" for key in ("word_accuracy", "boundary_f_measure")),
            ]
        )
    header = [
        "Tokenizer",
        "Vocabulary",
        *(f"F: {name}" for name in categories),
        "Precision",
        "Recall",
        "F",
        "Word acc.",
        "Boundary F",
    ]
    return Table(title, header, rows, [note, "Brackets are 95% bootstrap intervals over words."])
