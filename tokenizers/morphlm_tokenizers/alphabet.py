"""The symbols that every vocabulary holds.

A symbol is a character, or a space with the character after it. Trainers that see ` t` as one symbol cannot learn a
stand-alone space token, which would be trivial to predict and so inflate token accuracy.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from morphlm_tokenizers.errors import require
from morphlm_tokenizers.frontend import RESERVED

ALWAYS_KEPT = 256
COVERAGE = 0.9999  # rarer symbols are spelt in bytes, or a web corpus's emoji would fill the vocabulary
_FIRST_CODE = 0x10000  # no trainer treats characters from here on specially


@dataclass(frozen=True)
class Alphabet:
    symbols: tuple[str, ...]

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> Alphabet:
        seen: Counter[str] = Counter()
        by_count: dict[int, list[str]] = {}
        for word, count in counts.items():
            first = 2 if word[0] == " " else 1
            seen[word[:first]] += count
            by_count.setdefault(count, []).append(word[first:])
        for count, rests in by_count.items():
            seen.update({char: count * times for char, times in Counter("".join(rests)).items()})
        ranked = sorted(seen, key=lambda symbol: (-seen[symbol], symbol))
        covered = np.cumsum([seen[symbol] for symbol in ranked])
        kept = ranked[: max(ALWAYS_KEPT, int(np.searchsorted(covered, COVERAGE * covered[-1])) + 1)]
        return cls(tuple(sorted({" ", *kept, *(symbol[-1] for symbol in kept)})))

    @property
    def min_vocab_size(self) -> int:
        return len(RESERVED) + len(self.symbols)

    def encode(self, counts: Mapping[str, int]) -> dict[str, int]:
        """Respell words with one character for each symbol, in a fixed order. Rare characters break a word."""
        codes = {symbol: chr(_FIRST_CODE + i) for i, symbol in enumerate(self.symbols)}
        table = {ord(char): codes.get(char, " ") for char in set("".join(counts))}
        encoded: Counter[str] = Counter()
        for word, count in counts.items():
            first = 2 if word[0] == " " else 1
            head = codes.get(word[:first]) or codes.get(word[first - 1], " ")
            for part in (head + word[first:].translate(table)).split():
                encoded[part] += count
        return dict(sorted(encoded.items()))

    def decode(self, piece: str) -> str:
        return "".join(self.symbols[ord(code) - _FIRST_CODE] for code in piece)


def require_room(vocab_size: int | None, minimum: int) -> None:
    require(
        vocab_size is None or vocab_size >= minimum,
        f"--vocab_size {vocab_size} is too small: the minimum for this corpus is {minimum} "
        f"({len(RESERVED)} special and byte tokens, and the alphabet)",
    )
