"""Compare finished runs."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from morphlm.config import CompareConfig
from morphlm.resolving import resolve
from morphlm.run_folder import METRICS, SUMS
from morphlm_evaluation.comparison import Result, compare_results
from morphlm_evaluation.comparison_tables import render
from morphlm_pretrain.settings import ModelSettings, TrainSettings
from morphlm_tokenizers.errors import InputError, require
from morphlm_tokenizers.folders import read_json, read_manifest

_RECIPE = [spec.name for group in (ModelSettings, TrainSettings) for spec in fields(group)]


def compare(runs: Sequence[str | Path], **settings: Any) -> str:
    """The table of some run folders, or of all runs under a folder, in the given `format`."""
    config = resolve(CompareConfig, None, settings)
    return render(compare_results(load_results([runs] if isinstance(runs, str | Path) else runs)), config.format)


def load_results(runs: Sequence[str | Path]) -> list[Result]:
    require(runs, "name at least one run")
    folders = [folder for run in runs for folder in _finished(Path(run).expanduser())]
    names = [folder.name for folder in folders]
    if len(set(names)) < len(set(folders)):
        root = os.path.commonpath(folders)
        names = [folder.relative_to(root).as_posix() for folder in folders]
    return [_load(name, folder) for name, folder in zip(names, folders, strict=True)]


def _finished(folder: Path) -> list[Path]:
    require(folder.is_dir(), f"{folder}: no such run folder")
    found = [folder] if (folder / METRICS).is_file() else sorted(path.parent for path in folder.rglob(METRICS))
    require(found, f"{folder} holds no finished run: it has no {METRICS}")
    return [path.resolve() for path in found]


def _load(name: str, folder: Path) -> Result:
    manifest = read_manifest(folder)
    require(manifest, f"{folder} is not a morphlm run")
    identity = manifest.get("identity")
    recipe = {key: identity.get(key) for key in _RECIPE} if identity else {}
    try:
        with np.load(folder / SUMS) as sums:
            return Result(name, read_json(folder / METRICS), dict(sums), recipe)
    except (OSError, BadZipFile) as error:
        raise InputError(f"{folder / SUMS}: cannot be read, and intervals need it") from error
