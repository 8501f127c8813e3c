"""A run's folder: what it is a run of, who may write it, and what it holds when finished."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from morphlm_evaluation.results import Sums
from morphlm_tokenizers.corpus import Documents
from morphlm_tokenizers.errors import InputError
from morphlm_tokenizers.folders import (
    read_manifest,
    remove_partial,
    require_ours_or_empty,
    write_json,
    write_manifest,
    write_text,
)

METRICS, SUMS, HELD_OUT, LOSS_LOG = "metrics.json", "document_scores.npz", "held_out.jsonl", "loss.csv"
TOKEN_COUNTS = "token_counts.npy"
_WORK = ("tokenizer", "checkpoints", "model", METRICS)


@contextmanager
def locked(folder: Path, kind: str) -> Iterator[None]:
    """The sole right to write `folder`. The system frees it if the process dies."""
    require_ours_or_empty(folder, kind)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another process is writing {folder}; choose another --output_dir") from error
    try:
        remove_partial(folder)
        yield
    finally:
        lock.release()


def claim(folder: Path, identity: dict[str, Any], overwrite: bool) -> None:
    """Start a run in `folder`, or confirm that the run already there is this one."""
    if overwrite:
        # The result goes first, so that a half-cleared folder never passes for finished.
        for path in [folder / name for name in (METRICS, "model", "checkpoints", "tokenizer", SUMS, LOSS_LOG)]:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    if any((folder / name).exists() for name in _WORK):
        before = read_manifest(folder)["identity"]
        changed = [
            f"{key} ({before.get(key)} there, {identity.get(key)} here)"
            for key in identity | before
            if before.get(key) != identity.get(key)
        ]
        if changed:
            state = "a finished" if (folder / METRICS).exists() else "an unfinished"
            raise InputError(
                f"{folder} holds {state} run that differs in {', '.join(changed)}. "
                "Choose another --output_dir, or pass --overwrite"
            )
    write_manifest(folder, "run", {"identity": identity})


def write_held_out(folder: Path, documents: Documents) -> None:
    write_text(folder / HELD_OUT, "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in documents))


def write_result(folder: Path, metrics: dict[str, Any], sums: Sums) -> None:
    """`metrics.json` comes last, and marks the folder as finished."""
    np.savez_compressed(folder / SUMS, **sums)  # type: ignore[arg-type]
    write_json(folder / METRICS, metrics)
