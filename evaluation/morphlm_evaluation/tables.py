"""Tables in Markdown, LaTeX and CSV. Whatever a user has named something, it stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tabulate import tabulate

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, a bracket or star would be read as its argument
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "Δ": r"$\Delta$",
    "−": "$-$",
    "é": r"\'e",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1  # the first ones, which are aligned left


def to_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_<>|&$~]|\](?=[(\[:])", r"\\\g<0>", _one_line(text))

    body = _lay_out(table, escape, "pipe")
    return "\n\n".join(
        [f"**{escape(table.title)}**", body, *([" ".join(map(escape, table.notes))] if table.notes else [])]
    )


def to_latex(table: Table) -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX.get(char, char) for char in _one_line(text))

    lines = _lay_out(table, escape, "latex_raw").splitlines()
    rules = iter((r"\toprule", r"\midrule", r"\bottomrule"))
    body = [next(rules) if line == r"\hline" else line for line in lines]
    caption = escape(" ".join([table.title + ".", *table.notes]))
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            *body,
            rf"\caption{{{caption}}}",
            r"\end{table*}",
        ]
    )


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    def escape(value: Any) -> Any:
        # A spreadsheet would run these as formulas.
        return "'" + value if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value

    output = io.StringIO()
    writer = csv.DictWriter(output, list({key: None for row in rows for key in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: escape(value) for key, value in row.items()} for row in rows)
    return output.getvalue().removesuffix("\n")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _lay_out(table: Table, escape: Any, style: str) -> str:
    align = ["left"] * table.text_columns + ["right"] * (len(table.header) - table.text_columns)
    rows = [[escape(cell) for cell in row] for row in table.rows]
    return tabulate(rows, [escape(name) for name in table.header], style, colalign=align, disable_numparse=True)
