"""Names and errors of the Hugging Face Hub."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from morphlm_tokenizers.errors import InputError

_FILE_NAME = re.compile(r"\.(txt|gz|csv|tsv|jsonl?|ndjson|parquet)$", re.IGNORECASE)


def is_hub_id(name: str) -> bool:
    """Whether `name` is `owner/repo`, and not a path, mistyped or not."""
    match = re.fullmatch(r"(\w[\w.-]*)/[\w.-]+", name, re.ASCII)
    return bool(match and not _FILE_NAME.search(name) and not Path(match[1]).exists() and match[1] != "runs")


@contextmanager
def hub_errors(context: str) -> Iterator[None]:
    """Hugging Face's loaders raise many types, in many lines. Give the first line of the cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        lines = str(error).strip().splitlines() or [type(error).__name__]
        raise InputError(f"{context} ({lines[0]})") from error
