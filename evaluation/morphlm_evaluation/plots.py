"""The figures of a study."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle, product
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

# Okabe and Ito's palette, which survives colour blindness.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_STYLE: Any = {
    "text.parse_math": False,  # names are text, dollars and all
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # venues refuse Type 3 fonts
}

Row = Mapping[str, Any]
Curve = tuple[NDArray[np.float64], NDArray[np.float64]]


@contextmanager
def _figure(stem: Path, panels: int = 1, height: float = 3.8) -> Iterator[list[Axes]]:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(7.5, height), layout="constrained")
        yield list(figure.subplots(1, panels, sharey=True, squeeze=False)[0])
        figure.savefig(f"{stem}.png", dpi=140)
        figure.savefig(f"{stem}.pdf")


def _looks() -> Iterator[dict[str, Any]]:
    return cycle({"linestyle": dash, "color": colour} for dash, colour in product(("-", "--", ":"), _COLOURS))


def _legend(axes: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1))


def _error(rows: Sequence[Row], metric: str) -> NDArray[np.float64]:
    return np.array([[row[metric] - row[f"{metric}_low"], row[f"{metric}_high"] - row[metric]] for row in rows]).T.clip(
        0
    )


def plot_learning_curves(stem: Path, curves: Mapping[str, Sequence[Curve]]) -> None:
    """Each name has a curve for each seed: characters seen, and bits per character on the training batches."""
    with _figure(stem) as (axes,):
        handles = []
        for seeds, look in zip(curves.values(), _looks(), strict=False):
            for chars, bits in seeds:
                parts = np.array_split(np.arange(len(chars)), min(40, len(chars)))
                (line,) = axes.plot([chars[p].mean() / 1e6 for p in parts], [bits[p].mean() for p in parts], **look)
            handles.append(line)
        axes.set(xlabel="Characters seen (millions)", ylabel="Training loss (bits per character)")
        _legend(axes, handles, list(curves))


def plot_bpc(stem: Path, rows: Sequence[Row]) -> None:
    with _figure(stem, panels=2, height=1.2 + 0.4 * len(rows)) as panels:
        for axes, metric, label in zip(panels, ("word_bpc", "bpc"), ("Word BPC", "BPC, token protocol"), strict=True):
            axes.errorbar(
                [row[metric] for row in rows],
                range(len(rows)),
                xerr=_error(rows, metric),
                fmt="o",
                capsize=3,
                color=_COLOURS[0],
            )
            axes.set_xlabel(f"{label} (lower is better)")
        panels[0].set_yticks(range(len(rows)), [row["name"] for row in rows])
        panels[0].set_ylim(len(rows) - 0.5, -0.5)


def plot_f_against_bpc(stem: Path, rows: Sequence[Row]) -> None:
    with _figure(stem) as (axes,):
        handles = [
            axes.errorbar(
                row["morpheme_f"], row["word_bpc"], _error([row], "word_bpc"), fmt="o", capsize=3, color=look["color"]
            )
            for row, look in zip(rows, _looks(), strict=False)
        ]
        axes.set(xlabel="Morpheme F", ylabel="Word BPC (lower is better)")
        _legend(axes, handles, [row["name"] for row in rows])


def plot_f_by_size(stem: Path, systems: Mapping[str, Sequence[Row]]) -> None:
    """Each tokenizer's sizes, with a ring on the one chosen on the dev words."""
    with _figure(stem) as (axes,):
        handles = []
        for sizes, look in zip(systems.values(), _looks(), strict=False):
            points = np.array(
                sorted((row["vocab_size"] or 0, row["test"]["f_measure"], row["chosen"]) for row in sizes)
            )
            if len(sizes) == 1:
                handles.append(axes.axhline(points[0, 1], color=look["color"], linestyle=":"))
                continue
            handles += axes.plot(points[:, 0] / 1000, points[:, 1], marker=".", **look)
            size, score, _ = points[points[:, 2].argmax()]
            axes.plot(size / 1000, score, "o", markersize=10, fillstyle="none", color=look["color"])
        axes.set(xlabel="Vocabulary (thousands of ids)", ylabel="Morpheme F on the test words")
        _legend(axes, handles, list(systems))


def plot_f_by_source(stem: Path, scores: Mapping[str, Mapping[str, float]]) -> None:
    """`scores[tokenizer][source]` is F."""
    sources = list({source: None for by_source in scores.values() for source in by_source})
    with _figure(stem, height=4.2) as (axes,):
        width = 0.8 / len(scores)
        handles = [
            axes.bar(
                np.arange(len(sources)) + (i + 0.5) * width - 0.4,
                [f.get(s, np.nan) for s in sources],
                width,
                color=look["color"],
            )
            for i, (f, look) in enumerate(zip(scores.values(), _looks(), strict=False))
        ]
        axes.set_xticks(range(len(sources)), sources, rotation=30, ha="right")
        axes.set(ylabel="Morpheme F on the test words")
        axes.grid(False, axis="x")
        _legend(axes, handles, list(scores))


def plot_certificates(stem: Path, systems: Mapping[str, Sequence[tuple[int, float, float]]]) -> None:
    """Each point is a beam size, the percent of the probability inside the beam, and the percent of words certified."""
    with _figure(stem, panels=2, height=3.2) as panels:
        for column, (axes, title) in enumerate(
            zip(panels, ("Probability in the beam", "Words certified"), strict=True), 1
        ):
            handles = [
                axes.plot(*np.array(points).T[[0, column]], marker=".", **look)[0]
                for points, look in zip(systems.values(), _looks(), strict=False)
            ]
            axes.set(xlabel="Beam size", title=title)
        panels[0].set_ylabel("%")
        _legend(panels[1], handles, list(systems))
