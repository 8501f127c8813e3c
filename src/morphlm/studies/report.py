"""A study's tables, figures and self-contained HTML report."""

import base64
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from morphlm.run_folder import LOSS_LOG
from morphlm.studies.plan import ONLY_CORPUS, slug
from morphlm_evaluation import plots
from morphlm_evaluation.comparison_tables import comparison_tables, render
from morphlm_evaluation.segmentation_tables import systems_table
from morphlm_evaluation.tables import Table, to_csv, to_latex, to_markdown
from morphlm_tokenizers.folders import write_text


def write_report(results: dict[str, Any], folder: Path) -> Path:
    sections = [_section(corpus, folder / "report" / slug(corpus["name"])) for corpus in results["corpora"]]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    page = environment.get_template("report.html").render(
        title=results["title"], sections=sections, failures=results["failures"]
    )
    write_text(folder / "report.html", page)
    return folder / "report.html"


def study_tables(corpus: dict[str, Any]) -> list[Table]:
    tables = comparison_tables(corpus["comparison"]) if "comparison" in corpus else []
    chosen = [facts for facts in corpus["tokenizers"] if facts["chosen"] and "test" in facts]
    if chosen:
        title = "Morpheme segmentation" + ("" if corpus["name"] == ONLY_CORPUS else f": {corpus['name']}")
        tables.append(systems_table(title, chosen, corpus["gold_note"]))
    return tables


def _section(corpus: dict[str, Any], folder: Path) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    tables, figures = study_tables(corpus), []
    write_text(folder / "tables.md", "\n\n".join(map(to_markdown, tables)) + "\n")
    write_text(folder / "tables.tex", "\n\n".join(map(to_latex, tables)) + "\n")

    def draw(name: str, plot: Callable[[Path, Any], None], data: Any, caption: str) -> None:
        plot(folder / name, data)
        figures.append({"png": base64.b64encode((folder / f"{name}.png").read_bytes()).decode(), "caption": caption})

    if "comparison" in corpus:
        write_text(folder / "comparison.csv", render(corpus["comparison"], "csv") + "\n")
        rows = corpus["comparison"]["rows"]
        if ranked := [row for row in rows if row["rank"]]:
            draw("bpc", plots.plot_bpc, ranked, "Both protocols, with 95% intervals over documents.")
        caption = "Loss on the training batches, a line for each seed. Each tokenizer predicts its own tokens."
        draw("learning-curves", plots.plot_learning_curves, _curves(corpus["runs"], rows), caption)
        if scored := [row for row in ranked if row["morpheme_f"] is not None]:
            draw("f-against-bpc", plots.plot_f_against_bpc, scored, "Do truer morphemes give a better language model?")

    families = defaultdict(list)
    for facts in corpus["tokenizers"]:
        families[facts["tokenizer"]].append(facts)
    if scored := [facts for facts in corpus["tokenizers"] + corpus["by_source"] if "test" in facts]:
        write_text(folder / "segmentation.csv", to_csv([_flat(facts) for facts in scored]) + "\n")
    if any("dev_f_measure" in facts for facts in corpus["tokenizers"]):
        draw(
            "f-by-size",
            plots.plot_f_by_size,
            families,
            "F against vocabulary size. A ring marks the size chosen on the dev words.",
        )
    if corpus["by_source"]:
        draw(
            "f-by-source",
            plots.plot_f_by_source,
            _by_source(corpus),
            "F by training source, at each tokenizer's chosen size.",
        )
    examples = [facts for facts in corpus["tokenizers"] if facts["chosen"]]
    return {"name": corpus["name"], "tables": tables, "figures": figures, "examples": examples}


def _curves(runs: list[dict[str, Any]], rows: list[dict[str, Any]]) -> dict[str, list[plots.Curve]]:
    """In the table's order, so that a tokenizer has one colour in all figures."""
    curves: dict[str, list[plots.Curve]] = {row["name"]: [] for row in rows}
    for run in runs:
        _, tokens, chars, nats = np.loadtxt(Path(run["folder"]) / LOSS_LOG, delimiter=",", skiprows=1, ndmin=2).T
        curves[run["name"]].append((chars, nats / np.log(2) * tokens[-1] / chars[-1]))
    return curves


def _flat(facts: dict[str, Any]) -> dict[str, Any]:
    about = {key: facts.get(key) for key in ("tokenizer", "vocab_size", "corpus", "chosen", "dev_f_measure")}
    return about | {key: value for key, value in facts["test"].items() if not isinstance(value, dict)}


def _by_source(corpus: dict[str, Any]) -> dict[str, dict[str, float]]:
    sources = {facts["corpus"] for facts in corpus["by_source"]}
    short = {source: Path(source).name.partition(".")[0] for source in sources}
    mixed = {facts["name"]: facts["test"]["f_measure"] for facts in corpus["tokenizers"]}
    scores: dict[str, dict[str, float]] = {}
    for facts in corpus["by_source"]:
        label = short[facts["corpus"]] if len(set(short.values())) == len(sources) else facts["corpus"]
        scores.setdefault(facts["name"], {"all sources": mixed[facts["name"]]})[label] = facts["test"]["f_measure"]
    return scores
