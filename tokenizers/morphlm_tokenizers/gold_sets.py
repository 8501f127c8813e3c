"""Gold by file name, or public gold by name: `sigmorphon2022:ces`, `sigmorphon2022:mon.sentence.dev`."""

import os
import re
from pathlib import Path

lazy import pooch

from morphlm_tokenizers.errors import InputError, require
from morphlm_tokenizers.folders import cache_dir
from morphlm_tokenizers.gold import GoldRow, read_gold
from morphlm_tokenizers.settings import GoldSettings

PREFIX = "sigmorphon2022:"
COMMIT = "ac161e1107e423577e922b05f8c43c6ebad6722a"
URL = "https://raw.githubusercontent.com/sigmorphon/2022SegmentationST"
LANGUAGES = {"word": ["ces", "eng", "fra", "hun", "ita", "lat", "mon", "rus", "spa"], "sentence": ["ces", "eng", "mon"]}


def load_gold(name: str, settings: GoldSettings, split: str, *, official: bool = False) -> list[GoldRow]:
    """`split` is what a public name means when it gives none."""
    if name.startswith(PREFIX):
        return read_gold(
            fetch(name, split), GoldSettings(delimiter="tab", separator="@@", header=False), official=official
        )
    return read_gold(Path(name).expanduser(), settings, official=official)


def load_all(names: list[str], settings: GoldSettings, split: str) -> list[GoldRow]:
    return [row for name in names for row in load_gold(name, settings, split)]


def fetch(name: str, default_split: str) -> Path:
    match = re.fullmatch(r"(\w+)(?:\.(word|sentence))?(?:\.(train|dev|test))?", name.removeprefix(PREFIX))
    if not match:
        raise InputError(f"{name}: expected {PREFIX}LANGUAGE[.word|.sentence][.train|.dev|.test]")
    language, level, split = match[1], match[2] or "word", match[3] or default_split
    require(language in LANGUAGES[level], f"{name}: {level} gold exists for {', '.join(LANGUAGES[level])}")
    file = f"{language}.{level}.{'test.gold' if split == 'test' else split}.tsv"
    surprise = "surprise/" if (language, level) == ("mon", "word") and split != "test" else ""
    url = f"{os.environ.get('MORPHLM_SIGMORPHON_URL', URL)}/{COMMIT}/data/{surprise}{file}"
    path = cache_dir(f"sigmorphon2022-{COMMIT[:12]}") / file
    if not path.exists():
        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(url, known_hash=None, fname=file, path=path.parent)  # the commit pins the content
        except OSError as error:
            raise InputError(
                f"{name}: could not download {url} ({type(error).__name__}). Pass a copy of the file instead"
            ) from error
    return path
