"""Results as a person reads them in a terminal."""

from typing import Any

from morphlm_evaluation.segmentation_tables import score_tables
from morphlm_evaluation.tables import to_markdown
lazy from morphlm.studies.report import study_tables


def format_tokenizer(manifest: dict[str, Any]) -> str:
    dev = f", dev F {manifest['dev']['f_measure']:.2f}" if "dev" in manifest else ""
    line = f"Saved {manifest['method']} with {manifest['vocab_size']:,} ids in {manifest['output_dir']}{dev}"
    if (facts := manifest["training"]).get("agreement") is not None:
        line += "\nIt cuts {agreement:.1f}% of {held_out_words:,} held-out words as {teacher} does".format(**facts)
    return line


def format_metrics(metrics: dict[str, Any]) -> str:
    lines = [
        f"{example['text']!r}\n    {example['token']!r}, guessed {example['guess']!r}"
        for example in metrics["examples"]
    ]
    lines += [
        "",
        f"{'':20}{'BPC':>8}{'accuracy':>11}",
        *(
            f"{label:20}{metrics[bits]:8.3f}{metrics[accuracy]:10.1f}%"
            for label, bits, accuracy in (
                ("masked tokens", "bpc", "token_accuracy"),
                ("frequency baseline", "frequency_bpc", "frequency_accuracy"),
                ("hidden words", "word_bpc", "word_accuracy"),
            )
        ),
        "",
    ]
    if metrics["bpc"] >= metrics["frequency_bpc"]:
        lines.append("The model has not beaten the frequency baseline: it has learnt no context.")
    if metrics["text_lost"]:
        lines.append(
            f"The tokenizer loses {metrics['text_lost']:.2g}% of the text, so these are scores for an easier text."
        )
    if "morphemes" in metrics:
        lines.append(f"morpheme F {metrics['morphemes']['f_measure']:.2f}")
    return "\n".join([*lines, f"signature {metrics['signature']}"])


def format_scores(scores: dict[str, Any]) -> str:
    return "\n\n".join(map(to_markdown, score_tables(scores)))


def format_study(results: dict[str, Any]) -> str:
    tables = [to_markdown(table) for corpus in results["corpora"] for table in study_tables(corpus)]
    return "\n\n".join([*tables, f"Report: {results['report']}"])
