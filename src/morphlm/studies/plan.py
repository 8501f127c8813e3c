"""A study's YAML file, checked whole and expanded into the tokenizers to train on each corpus."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from morphlm.config import PretrainConfig, StudyOptions
from morphlm.resolving import PRESETS, checked, read_config, resolve
from morphlm_tokenizers.errors import InputError, require
from morphlm_tokenizers.loading import locate
from morphlm_tokenizers.methods import LEAVE_AS_IS, METHODS

ONLY_CORPUS = "corpus"  # the name of a corpus that the study file does not name
_SET_BY_STUDY = ("output_dir", "overwrite", "push_to_hub", "seed", "tokenizer")
_SHARED = (
    "corpus",
    "text_column",
    "normalization",
    "lowercase",
    "chars_per_source",
    "gold",
    "dev",
    "eval_seed",
    "eval_mask_rate",
    "window_chars",
)


@dataclass(frozen=True, kw_only=True)
class StudyFile:
    """docs/studies.md describes the keys."""

    title: str = ""
    tokenizers: list[Any] = field(default_factory=list)
    vocab_sizes: list[int] = field(default_factory=list)
    corpora: dict[str, Any] = field(default_factory=dict)
    seeds: list[int] = field(default_factory=lambda: [0])
    pretrain: bool = True
    by_source: bool = False
    config: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Arm:
    """One tokenizer at one size."""

    family: str  # shared by its sizes
    name: str
    config: PretrainConfig


@dataclass(frozen=True)
class Section:
    """One corpus, and all that is trained on it."""

    name: str
    config: PretrainConfig
    arms: list[Arm]


@dataclass(frozen=True)
class Plan:
    file: StudyFile
    sections: list[Section]
    folder: Path


def make_plan(name: str | Path, options: StudyOptions) -> Plan:
    where = f"{name}: "
    file = StudyFile(**checked(StudyFile, read_config(name, PRESETS / "studies"), where))
    file = replace(file, title=file.title or Path(name).stem)
    require(file.tokenizers, f"{where}`tokenizers` must list at least one")
    require(file.seeds and len(set(file.seeds)) == len(file.seeds), f"{where}`seeds` must list different numbers")
    try:
        corpora = {ONLY_CORPUS: options.corpus} if options.corpus else file.corpora or {ONLY_CORPUS: {}}
        sections = [_section(str(label), entry, file, options) for label, entry in corpora.items()]
        for seed in file.seeds:
            replace(sections[0].config, seed=seed)
    except InputError as error:
        raise InputError(f"{where}{error}") from error
    _require_distinct([section.name for section in sections], f"{where}two corpora")
    return Plan(file, sections, Path(options.output_dir or f"runs/{Path(name).stem}").expanduser())


def slug(name: str) -> str:
    """A name that is safe as a folder's."""
    return re.sub(r"[^\w.=+-]+", "_", name).strip(".")[:100] or "_"


def _section(name: str, entry: Any, file: StudyFile, options: StudyOptions) -> Section:
    settings = file.settings | (entry if isinstance(entry, dict) else {"corpus": entry})
    settings |= {"gold": options.gold} if options.gold else {}
    _forbid(settings, _SET_BY_STUDY, "is set by the study, not under `settings` or `corpora`")
    config = resolve(PretrainConfig, file.config, settings | {"seed": file.seeds[0]})
    require(file.pretrain or config.gold, "a study without pretraining needs gold: pass --gold")
    require(config.gold or not file.by_source, "`by_source` needs gold: pass --gold")
    arms = [arm for entry in file.tokenizers for arm in _arms(entry, config, file.vocab_sizes)]
    _require_distinct([arm.name for arm in arms], "two tokenizers")
    return Section(name, config, arms)


def _arms(entry: Any, base: PretrainConfig, sizes: list[int]) -> list[Arm]:
    own = dict(entry) if isinstance(entry, dict) else {"tokenizer": entry}
    tokenizer = own.pop("tokenizer", None)
    require(
        isinstance(tokenizer, str),
        f"each entry of `tokenizers` is a name, or has a `tokenizer` key; found {entry!r:.60}",
    )
    family = str(own.pop("name", Path(tokenizer).name))
    _forbid(own, _SET_BY_STUDY + _SHARED, "must be the same for all tokenizers")
    config = replace(base, tokenizer=tokenizer, **checked(PretrainConfig, own))
    if tokenizer not in (*METHODS, LEAVE_AS_IS):
        locate(tokenizer, "method")
    if tokenizer not in METHODS or not METHODS[tokenizer].sized or "vocab_size" in own or not sizes:
        return [Arm(family, family, config)]
    # Largest first, since BPE's longest list of merges serves every smaller size.
    return [
        Arm(family, f"{family}-{size}" if len(sizes) > 1 else family, replace(config, vocab_size=size))
        for size in sorted(sizes, reverse=True)
    ]


def _forbid(settings: dict[str, Any], keys: tuple[str, ...], reason: str) -> None:
    for key in keys:
        require(key not in settings, f"`{key}` {reason}")


def _require_distinct(names: list[str], what: str) -> None:
    folders = [slug(name).lower() for name in names]
    repeated = [name for name, folder in zip(names, folders, strict=True) if folders.count(folder) > 1]
    require(not repeated, f"{what} are named {''.join(repeated[:1])!r}; give each its own `name`")
