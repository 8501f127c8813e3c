"""The command line: a thin shell over the functions that `morphlm` exports."""

import io
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import morphlm
from morphlm.flags import parse_command
from morphlm_tokenizers.errors import InputError, TrainingError
lazy from morphlm import printing
lazy from morphlm_tokenizers.gold import MAX_ROW_CHARS
lazy from morphlm_tokenizers.loading import load_segmenter
lazy from morphlm_tokenizers.runtime.align import Morphs, surface_morphs
lazy from morphlm_tokenizers.segmenter import segment_sentences
lazy from morphlm_tokenizers.textfile import read_lines

SEGMENT_BATCH = 50_000
log = logging.getLogger("morphlm")


def main(argv: list[str] | None = None) -> None:
    is_main = os.environ.get("RANK", "0") == "0"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as input is read, whatever the locale
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO if is_main else logging.CRITICAL)
    try:
        command, flags = parse_command(sys.argv[1:] if argv is None else argv)
        for text in _run(command, flags):
            if is_main:
                print(text, flush=True)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, TrainingError, OSError) as error:
        log.error(f"morphlm: error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt as stop:
        log.error(f"morphlm: interrupted{f': {stop}' if stop.args else ''}")
        sys.exit(130)
    finally:
        log.removeHandler(handler)


def _run(command: str, flags: dict[str, Any]) -> Iterator[str]:
    if command == "segment":
        yield from _segment(**flags)
        return
    formats: dict[str, Callable[[Any], str]] = {
        "train-tokenizer": printing.format_tokenizer,
        "score": printing.format_scores,
        "pretrain": printing.format_metrics,
        "evaluate": printing.format_metrics,
        "study": printing.format_study,
    }
    as_json = flags.pop("json", False)
    result = getattr(morphlm, command.replace("-", "_"))(**flags)
    yield json.dumps(result, ensure_ascii=False) if as_json else formats.get(command, str)(result)
    if command == "study" and result["failures"]:
        raise TrainingError(f"these cells failed: {'; '.join(failure['cell'] for failure in result['failures'])}")


def _segment(
    tokenizer: str,
    input: str | None = None,
    encoding: str = "utf-8",
    surface: bool = False,
    trust_remote_code: bool = False,
) -> Iterator[str]:
    segmenter = load_segmenter(tokenizer, trust_remote_code=trust_remote_code)
    lines = read_lines(Path(input).expanduser() if input and input != "-" else None, encoding, MAX_ROW_CHARS)
    rows = (row for line in lines if (row := line.strip().partition("\t")[0].strip()))
    while batch := list(islice(rows, 1 if not input and sys.stdin.isatty() else SEGMENT_BATCH)):
        sentences = [row.split() for row in batch]
        analyses: Iterable[Iterable[Morphs]] = segment_sentences(segmenter, sentences)
        if surface:
            analyses = map(partial(map, cache(surface_morphs)), sentences, analyses, strict=True)
        yield "\n".join(f"{row}\t{' '.join(map(' @@'.join, cut))}" for row, cut in zip(batch, analyses, strict=True))
