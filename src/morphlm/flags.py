"""Flags and their help, made from each command's settings."""

import argparse
import inspect
from importlib.metadata import version
from typing import Any, Literal, NoReturn, get_args, get_origin

from morphlm import config
from morphlm_tokenizers.errors import InputError

# command: (settings, {positional argument: help})
COMMANDS: dict[str, tuple[type, dict[str, str]]] = {
    "train-tokenizer": (config.TrainTokenizerConfig, {}),
    "segment": (config.SegmentConfig, {"tokenizer": "A tokenizer or run folder, or a Hub id."}),
    "score": (config.ScoreConfig, {}),
    "pretrain": (config.PretrainConfig, {}),
    "evaluate": (config.EvaluateConfig, {"model": "A run or model folder, or a Hub id."}),
    "compare": (config.CompareConfig, {"runs": "Run folders, or folders that hold them."}),
    "study": (config.StudyOptions, {"config": "A YAML file, or the name of a shipped study."}),
    "push": (config.PushConfig, {"folder": "A tokenizer or run folder.", "repo": "owner/name"}),
}
_WITH_CONFIG = ("train-tokenizer", "score", "pretrain", "evaluate")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def parse_command(argv: list[str]) -> tuple[str, dict[str, Any]]:
    """The command, and only the flags that were given, so that they beat `--config` wherever they stand.

    Values stay strings: the functions that take them check and convert them, as they do a YAML file's.
    """
    parser = _Parser(prog="morphlm", description="Does cutting words at morphemes give a better language model?")
    parser.add_argument("--version", action="version", version=version("morphlm"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (settings, positionals) in COMMANDS.items():
        summary = _documented(settings)[0]
        usage = " ".join(["%(prog)s", *map(str.upper, positionals), "[flags]"])
        command = commands.add_parser(
            name, help=summary, description=summary, usage=usage, argument_default=argparse.SUPPRESS, allow_abbrev=False
        )
        for argument, text in positionals.items():
            command.add_argument(
                argument, help=text, metavar=argument.upper(), nargs="+" if argument == "runs" else None
            )
        if name in _WITH_CONFIG:
            command.add_argument("--config", metavar="X", help="A YAML file of these settings, or a preset's name.")
        if name in (*_WITH_CONFIG, "study"):
            command.add_argument("--json", action="store_true", help="Print one JSON object.")
        if name == "compare":
            command.add_argument(
                "--json", action="store_const", dest="format", const="json", help="Short for --format json."
            )
        _add_flags(command, settings)
    flags = vars(parser.parse_args(argv))
    return flags.pop("command"), flags


def _documented(settings: type) -> tuple[str, dict[str, str]]:
    """A dataclass's summary, and the help for each field."""
    summary, _, entries = inspect.cleandoc(settings.__doc__ or "").partition("Attributes:")
    return summary.strip(), dict(line.strip().split(": ", 1) for line in entries.strip().splitlines())


def _add_flags(parser: argparse.ArgumentParser, settings: type) -> None:
    for owner in settings.__mro__:
        if not (annotations := inspect.get_annotations(owner)):
            continue
        title, helps = _documented(owner)
        group = parser if owner is settings else parser.add_argument_group(title.removesuffix("."))
        for name, kind in annotations.items():
            options: dict[str, Any] = {"metavar": "X"}
            if get_origin(kind) is list:
                options |= {"nargs": "+", "action": "extend"}
            elif kind is bool:
                options = {"action": argparse.BooleanOptionalAction}
            choices = [c for part in (kind, *get_args(kind)) if get_origin(part) is Literal for c in get_args(part)]
            if choices:
                options["metavar"] = "{" + ",".join(choices) + "}"
            default = getattr(owner, name, None)
            text = helps[name] + ("" if default in (None, "") or kind is bool else f" Default: {default}.")
            group.add_argument(f"--{name}", help=text.replace("%", "%%"), **options)
