"""Combine defaults, a YAML file and flags into checked settings."""

import dataclasses
import difflib
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, get_args, get_origin

import yaml
from jsonargparse import ArgumentError, ArgumentParser

from morphlm_tokenizers.errors import InputError, require
from morphlm_tokenizers.textfile import read_lines

MAX_CONFIG_CHARS = 1_000_000
_INSTALLED = Path(__file__).parent / "configs"
PRESETS = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[2] / "configs"


def resolve[Config](
    config_type: type[Config],
    config: str | PurePath | None,
    overrides: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
) -> Config:
    """Defaults, then the preset or file `config`, then `overrides`."""
    values = checked(config_type, read_config(config, PRESETS), f"{config}: ") if config else {}
    return config_type(**{**(defaults or {}), **values, **checked(config_type, overrides)})


def checked(config_type: type, values: Mapping[str, Any], where: str = "") -> dict[str, Any]:
    """Refuse unknown keys and wrong types."""
    fields = {spec.name: spec for spec in dataclasses.fields(config_type)}
    plain = {}
    parser = ArgumentParser(exit_on_error=False)
    for key, given in values.items():
        if key not in fields:
            close = difflib.get_close_matches(str(key), fields, 1)
            raise InputError(f"{where}unknown setting {key!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        kind, value = fields[key].type, _plain(given)
        if get_origin(kind) is list and not isinstance(value, list):
            value = [] if value is None else [value]
        require(value is not None or type(None) in get_args(kind), f"{where}{key} needs a value")
        if isinstance(value, str) and str in (kind, *get_args(kind)):
            plain[key] = value  # the parser would read `null` as None
            continue
        parser.add_argument(f"--{key}", type=kind)
        try:
            plain[key] = parser.parse_object({key: value})[key]
        except ArgumentError as error:
            expected = kind.__name__ if isinstance(kind, type) else str(kind).replace("typing.", "")
            raise InputError(f"{where}{key} must be {expected}, not {value!r:.80}") from error
    return plain


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [str(item) if isinstance(item, PurePath) else item for item in value]
    return str(value) if isinstance(value, PurePath) else value


def settings_of(config: object, group: type) -> dict[str, Any]:
    """The values of one group of settings."""
    return {spec.name: getattr(config, spec.name) for spec in dataclasses.fields(group)}


class _Loader(yaml.SafeLoader):
    """YAML keeps the last of two equal keys in silence, and a few nested aliases can fill any memory."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not supported", problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)


def read_config(name: str | PurePath, presets: Path) -> dict[str, Any]:
    """A YAML file, or the preset of that name."""
    path = Path(name).expanduser()
    if not path.is_file():
        known = {preset.stem: preset for preset in sorted(presets.glob("*.yaml"))}
        require(str(name) in known, f"{name}: no such config file or preset; the presets are {', '.join(known)}")
        path = known[str(name)]
    require(path.stat().st_size <= MAX_CONFIG_CHARS, f"{path}: a config may have at most {MAX_CONFIG_CHARS:,} bytes")
    try:
        values = yaml.load("".join(read_lines(path, "utf-8")), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML") from error
    require(values is None or isinstance(values, dict), f"{path}: expected lines of `setting: value`")
    return values or {}
