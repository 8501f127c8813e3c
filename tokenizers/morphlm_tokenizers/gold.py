"""One reader for gold segmentations and predictions, in the forms in which people keep them.

cats<TAB>cat @@s<TAB>100      cats<TAB>cat-s      cats,cat+s      cats;cat/s      cats cat s      cat|s
"""

import csv
import logging
import re
import unicodedata
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from morphlm_tokenizers.collector import collector_paused
from morphlm_tokenizers.errors import InputError, require
from morphlm_tokenizers.segmenter import Morphs
from morphlm_tokenizers.settings import GoldSettings
from morphlm_tokenizers.textfile import read_lines

MAX_ROW_CHARS = 100_000
_DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ","}
_EMPTY_ROW = re.compile(r'([,;])\1*\n?|""([,;\t]"")+\n?')
_MARKS = "-/+|"
_WORD_HEADINGS = {"word", "words", "token", "form", "wordform", "surface", "input", "source", "sentence", "text", "ord"}
_MORPH_HEADINGS = {"segmentation", "segments", "segmented", "morphemes", "morphs", "analysis", "gold", "morfemer"}
_MAX_HEADING_ROWS, _MAX_COLUMNS, _SAMPLE = 5, 50, 500
log = logging.getLogger("morphlm")

_Table = list[tuple[int, list[str]]]  # line numbers and cells


class GoldRow(NamedTuple):
    word: str  # or a sentence
    morphs: Morphs
    category: str = ""
    lengths: tuple[int, ...] = ()  # morphs in each word of a sentence

    def word_by_word(self) -> list[tuple[str, Morphs]]:
        """Empty if the analysis has another number of words than the sentence."""
        words, morphs = self.word.split(), iter(self.morphs)
        lengths = self.lengths if len(words) > 1 else [len(self.morphs)]
        return (
            [(w, tuple(islice(morphs, n))) for w, n in zip(words, lengths, strict=True)]
            if len(words) == len(lengths)
            else []
        )


@collector_paused()
def read_gold(
    path: Path, settings: GoldSettings, *, first_word: str | None = None, official: bool = False
) -> list[GoldRow]:
    """`first_word` marks the file as predictions, which may be as wrong as they like, for gold that begins so.

    Text is composed (NFC). The `official` scorer does not do that, and one Mongolian test row shows it, so to match
    it only a file that was saved wholly decomposed is composed.
    """
    lines = [
        (number, line.removesuffix("\n"))
        for number, line in enumerate(read_lines(path, settings.encoding, MAX_ROW_CHARS), 1)
        if line.strip(" \t\n") and not _EMPTY_ROW.fullmatch(line)
    ]
    require(lines, f"{path}: the file is empty")
    if not official or all(unicodedata.is_normalized("NFD", line) for _, line in lines):
        lines = [(number, unicodedata.normalize("NFC", line)) for number, line in lines]
    delimiter = settings.delimiter or _find_delimiter(path, [line for _, line in lines])
    table = _drop_headings(path, _split_columns(path, lines, delimiter), settings.header, first_word)
    require(table, f"{path}: no rows below the header")
    if first_word is None:
        require(
            _mostly_related(table[:: max(1, len(table) // _SAMPLE)]),
            f"{path} does not hold words with their morphemes, such as `cats<TAB>cat @@s`. "
            "If it is running text, pass it as --corpus",
        )
    separator = settings.separator or _find_separator(path, table)
    rows = []
    for number, cells in table:
        if first_word is not None and len(cells) == 1 and delimiter != "space":
            cells = [cells[0], ""]  # a system may have had no answer
        elif len(cells) < 2 or not cells[0] or not (cells[1] or first_word):
            raise InputError(f"{path}, line {number}: expected a word and its morphemes, found {cells[0][:60]!r}")
        # As in the SIGMORPHON scorer, a space or `|` is always a boundary, and empty pieces count.
        marked = _mark_boundaries(cells[0], cells[1], separator)
        lengths = tuple(word.count("|") + 1 for word in marked.split(" ")) if " " in cells[0] else ()
        morphs = tuple(marked.replace(" ", "|").split("|"))
        rows.append(GoldRow(cells[0], morphs, cells[2] if len(cells) > 2 else "", lengths))
    return rows


def looks_like_gold(lines: Sequence[str]) -> bool:
    """Whether most lines are a word and then much the same letters, some of them cut."""
    rows = [line.strip() for line in lines if line.strip()]
    alike = cut = 0
    for row in rows:
        cells = re.split(
            "\t" if "\t" in row else "[,;]" if re.match(r"[^ ]+[,;][^ ]", row) else " ", row[:2000], maxsplit=1
        )
        if len(cells) == 2:
            word, analysis = cells[0].replace(" ", ""), re.split("\t" if "\t" in row else "[,;]", cells[1])[0]
            spelt = re.sub(r"[-/+|@ ]", "", analysis)
            if LCSseq.normalized_similarity(word, spelt) >= 0.7:
                alike += 1
                cut += spelt != analysis
    return cut > 0 and alike >= 0.7 * len(rows)


def _related(word: str, analysis: str) -> bool:
    word, spelt = word.lower().replace(" ", ""), re.sub(r"[-/+|@ ]", "", analysis.lower())
    return word == analysis or LCSseq.normalized_similarity(word, spelt) > 0.45


def _mostly_related(table: _Table) -> bool:
    return 2 * sum(len(cells) > 1 and _related(cells[0], cells[1]) for _, cells in table) >= len(table)


def _find_delimiter(path: Path, lines: list[str]) -> str:
    # The last rows, since titles and headers come first.
    sample = lines[-_SAMPLE:]
    common = [name for name, mark in _DELIMITERS.items() if 2 * sum(mark in line for line in sample) > len(sample)]
    if "tab" in common:
        return "tab"
    require(len(common) < 2, f"{path}: columns could be parted by commas or semicolons; say which with --delimiter")
    if common:
        return common[0]
    return "space" if 2 * sum(" " in line.strip() for line in sample) > len(sample) else "none"


def _split_columns(path: Path, lines: list[tuple[int, str]], delimiter: str) -> _Table:
    if delimiter == "none":  # one column, such as `cat|s`
        require(
            any("|" in line for _, line in lines),
            f"{path} has one column and no `|`; expected words with their morphemes, such as `cats<TAB>cat @@s`",
        )
        return [(number, [line.strip().replace("|", ""), line.strip()]) for number, line in lines]
    if delimiter == "space":
        return [
            (number, [word, " ".join(rest)] if rest else [word])
            for number, (word, *rest) in ((n, x.split()) for n, x in lines)
        ]
    mark = _DELIMITERS[delimiter]
    table = []
    for number, line in lines:
        cells = line.split(mark)
        # In a tab-separated file a quote is text, unless a spreadsheet has wrapped the first cell in them.
        if '"' in line and (mark != "\t" or re.fullmatch(r'"(?![ \t])(?:[^"]|"")+"', cells[0])):
            try:
                cells = next(csv.reader([line], delimiter=mark, strict=True, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"{path}, line {number}: broken quoting ({error})") from error
        table.append((number, [cell.strip(" \xa0") for cell in cells]))
    return _word_column_first(table)


def _word_column_first(table: _Table) -> _Table:
    """Drop a spreadsheet's empty columns, and put columns that have known headings in our order."""
    width = max(len(cells) for _, cells in table)
    order = [i for i in range(min(width, _MAX_COLUMNS)) if any(i < len(cells) and cells[i] for _, cells in table)]
    for _, cells in table[:_MAX_HEADING_ROWS]:
        named = [
            [i for i in order if i < len(cells) and cells[i].lower() in names]
            for names in (_WORD_HEADINGS, _MORPH_HEADINGS)
        ]
        if all(named):
            first = [named[0][0], named[1][0]]
            order = first + [i for i in order if i not in first]
            break
    if order == list(range(width)):
        return table
    return [(number, [cells[i] if i < len(cells) else "" for i in order] or [""]) for number, cells in table]


def _drop_headings(path: Path, table: _Table, header: bool | None, first_word: str | None) -> _Table:
    """Remove title rows and the header, never a word in silence."""
    if header is False or table[0][1][0] == first_word:
        return table
    start = 0
    while start < min(_MAX_HEADING_ROWS, len(table) - 1) and not any(table[start][1][1:]):
        start += 1
    number, (word, *rest) = table[start]
    analysis = rest[0] if rest else ""
    odd = word != first_word and not _related(word, analysis) and " @@" not in analysis
    if word != first_word and (header or (odd and word.lower() in _WORD_HEADINGS)):
        start += 1
    elif odd and not any(mark in analysis for mark in _MARKS) and _mostly_related(table[:20]):
        raise InputError(
            f"{path}, line {number}: {word[:60]!r} may be a heading or a word; pass --header or --no-header"
        )
    elif not all(" " in cells[0] for _, cells in table[:start]):
        return table  # one word alone, with no header below, is a row that lacks its morphemes
    for number, cells in table[:start]:
        log.info(f"{path}, line {number}: skipped as a heading: {' '.join(cells).strip()[:60]}")
    return table[start:]


def _find_separator(path: Path, table: _Table) -> str:
    pairs = [(cells[0], cells[1]) for _, cells in table if len(cells) > 1]
    # Without a header, only the marks can show that the columns are the other way round.
    swapped = sum(word != analysis == re.sub(r" @@|[-/+|]", "", word) for word, analysis in pairs[:_SAMPLE])
    require(
        4 * swapped <= len(pairs[:_SAMPLE]),
        f"{path}: the morphemes seem to be in the first column; put the words there",
    )
    if any(" @@" in analysis and "@@" not in word for word, analysis in pairs):
        return "@@"
    # A mark is a separator where the analysis has more of them than the word.
    used = [mark for mark in "-/+" if any(analysis.count(mark) > word.count(mark) for word, analysis in pairs)]
    require(len(used) < 2, f"{path}: morphemes could be parted by {' or '.join(used)}; say which with --separator")
    return used[0] if used else "space"


def _mark_boundaries(word: str, analysis: str, mark: str) -> str:
    """Turn `mark` into `|`, except where it is the word's own: `e-mails` as `e-mail-s` is `e-mail|s`."""
    if mark not in ("-", "/", "+"):
        return analysis.replace(" @@", "|")
    analysis = analysis.replace(f" {mark} ", mark)
    if mark not in word:
        return analysis.replace(mark, "|")
    blocks = LCSseq.opcodes(analysis, word).as_list()
    own = {i for tag, start, end, _, _ in blocks if tag == "equal" for i in range(start, end)}
    marked = "".join("|" if char == mark and i not in own else char for i, char in enumerate(analysis))
    return marked.replace(f"{mark}||", f"|{mark}|").replace(f"||{mark}", f"|{mark}|")
