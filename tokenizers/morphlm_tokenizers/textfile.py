"""Lines of a user's text file."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from morphlm_tokenizers.errors import InputError

MAX_LINE_CHARS = 250_000_000
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def read_lines(path: Path | None, encoding: str, max_chars: int = MAX_LINE_CHARS) -> Iterator[str]:
    """Yield each line with a plain newline and no byte order mark. A `.gz` is decompressed; None is standard input."""
    name = path or "standard input"
    opener: Any = gzip.open if path and path.suffix.lower() == ".gz" else open
    advice = f"not {encoding} text. If it is text, name its encoding with --encoding (such as latin-1 or utf-16)"
    try:
        # Bad bytes are escaped, not raised, so that the message can give their line.
        with opener(path or os.dup(sys.stdin.fileno()), "rt", encoding=encoding, errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(max_chars + 1), ""), 1):
                if len(line) > max_chars:
                    raise InputError(f"{name}, line {number}: longer than the limit of {max_chars:,} characters")
                if bad := _NOT_TEXT.search(line):
                    raise InputError(f"{name}, line {number}: {'a NUL character, so ' * (bad[0] == chr(0))}{advice}")
                yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(f"{name}: {advice}") from error
    except LookupError as error:
        raise InputError(f"--encoding: {error}") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error
