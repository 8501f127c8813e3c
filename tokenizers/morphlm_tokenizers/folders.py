"""Folders that morphlm writes: their manifest, atomic replacement, and the cache."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from morphlm_tokenizers.errors import InputError, require

FORMAT_VERSION = 1
MANIFEST = "morphlm.json"
WORD_CACHE = "word_cache.json"


def cache_dir(name: str) -> Path:
    path = Path(os.environ.get("MORPHLM_CACHE") or platformdirs.user_cache_dir("morphlm")) / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def write_text(path: Path, text: str) -> None:
    """Write a file whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8", newline="\n")
    _sync(partial)
    partial.replace(path)


def write_json(path: Path, value: object, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error


def write_manifest(folder: Path, kind: str, facts: dict[str, Any]) -> None:
    write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, "kind": kind, **facts})


def read_manifest(folder: Path) -> dict[str, Any]:
    """What morphlm recorded about a folder; empty for a folder that it did not write."""
    if not (folder / MANIFEST).is_file():
        return {}
    manifest = read_json(folder / MANIFEST)
    version = manifest.get("format_version")
    require(version == FORMAT_VERSION, f"{folder} has format version {version}; upgrade morphlm to open it")
    return manifest


def require_ours_or_empty(folder: Path, kind: str) -> None:
    """Not even `--overwrite` may replace files that morphlm did not write."""
    require(folder.is_dir() or not folder.exists(), f"{folder} is a file; --output_dir must be a folder")
    if any(not path.name.startswith(".") for path in folder.glob("*")):
        require(
            read_manifest(folder).get("kind") == kind,
            f"{folder} is not empty and is not a morphlm {kind} folder; choose another --output_dir",
        )


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` if the block succeeds.

    If `folder` exists, the files move into it, the manifest last. What else it holds, such as `.git`, is left alone.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder if folder.exists() else folder.parent) as scratch:
        content = Path(scratch) / "content"  # made by mkdir, so it has the user's usual permissions
        content.mkdir()
        yield content
        for path in content.iterdir():
            _sync(path)
        if folder.exists():
            for path in sorted(content.iterdir(), key=lambda path: path.name == MANIFEST):
                path.replace(folder / path.name)
        else:
            content.rename(folder)


def remove_partial(parent: Path) -> None:
    """Delete what a killed `atomic_folder` left. The caller must hold the only right to write here."""
    for path in parent.glob(".partial-*"):
        shutil.rmtree(path)


def _sync(path: Path) -> None:
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
