"""Morfessor's text model: a line `count morph + morph` for each word. Pickled models are never opened."""

import re
from collections.abc import Mapping
from pathlib import Path

from morphlm_tokenizers.errors import InputError, require
from morphlm_tokenizers.folders import write_text
from morphlm_tokenizers.segmenter import Morphs
from morphlm_tokenizers.textfile import read_lines

NAME = "morfessor.txt"
_LINE = re.compile(r"(\d{1,18})[ \t]+(\S+(?: \+ \S+)*)")


def write_model(folder: Path, words: Mapping[str, int], segmentations: Mapping[str, Morphs]) -> None:
    write_text(
        folder / NAME, "".join(f"{words[word]} {' + '.join(morphs)}\n" for word, morphs in segmentations.items())
    )


def read_model(source: Path, encoding: str) -> tuple[dict[str, int], dict[str, Morphs]]:
    """Word counts and segmentations from a text model, or from a tokenizer folder that holds one."""
    path = source / NAME if source.is_dir() else source
    require(path.is_file(), f"--segmenter {source}: not a Morfessor tokenizer folder or text model")
    with path.open("rb") as file:
        require(file.read(1) != b"\x80", f"{path} is a pickle, which can run code. Save it with `morfessor -S` instead")
    words: dict[str, int] = {}
    segmentations = {}
    for number, line in enumerate(read_lines(path, "utf-8" if source.is_dir() else encoding, 100_000), 1):
        if not line.strip() or line.startswith("#"):
            continue
        if not (match := _LINE.fullmatch(line.strip())) or not int(match[1]):
            raise InputError(f"{path}, line {number}: expected `count morph + morph`, as `morfessor -S` writes")
        morphs = tuple(match[2].split(" + "))
        word = "".join(morphs)
        words[word] = words.get(word, 0) + int(match[1])
        segmentations[word] = morphs
    require(words, f"{path}: the Morfessor model is empty")
    return words, segmentations
