"""A text as it reads with its escapes undone, such as JSON within a form, and the way back to the original."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

_MOST_LAYERS = 3
_LETTER_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


def _character(lead: str) -> str:
    """One UTF-8 character as bytes in hexadecimal, each after `lead`; else one byte."""
    more = f"(?:{lead}[89ab][0-9a-f])"
    return f"{lead}(?:[cd][0-9a-f]{more}|e[0-9a-f]{more}{{2}}|f[0-7]{more}{{3}}|[0-9a-f]{{2}})"


@lru_cache(maxsize=1024)
def _from_bytes(escape: str) -> str:
    data = bytes.fromhex(re.sub(r"%|\\[xX]", "", escape))
    return data.decode("latin-1") if len(data) == 1 else data.decode(errors="replace")


@lru_cache(maxsize=1024)
def _from_backslash(escape: str) -> str:
    if len(escape) == 2:
        return _LETTER_ESCAPES.get(escape[1], escape[1])
    if escape[1] in "xX":
        return _from_bytes(escape)
    units = "utf-32-be" if len(escape) == len(r"\U0001f600") else "utf-16-be"
    return bytes.fromhex(re.sub(r"\\[uU]", "", escape)).decode(units, "replace")


class _Encoding(NamedTuple):
    escape: re.Pattern[str]
    decode: Callable[[str], str]


_PERCENT = _Encoding(re.compile(_character("%"), re.IGNORECASE), _from_bytes)
_BACKSLASH = _Encoding(
    re.compile(
        _character(r"\\x")
        + r"|(?-i:\\U)00[0-9a-f]{6}|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\u[0-9a-f]{4}|\\[\"'\\/nrtbf]",
        re.IGNORECASE,
    ),
    _from_backslash,
)
_ENTITY = _Encoding(re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"), html.unescape)


class Decoding:
    def __init__(self, text: str, source: "tuple[Decoding, _Encoding] | None" = None) -> None:
        self.text, self._source = text, source

    def original(self, position: int) -> int:
        """Where this edge between two characters is in the text that was given."""
        if not self._source:
            return position
        ends, shifts = self._shifts
        return self._source[0].original(position + shifts[bisect_right(ends, position)])

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        assert self._source
        source, encoding = self._source
        ends, shifts = [], [0]
        for match in encoding.escape.finditer(source.text):
            shifts.append(shifts[-1] + len(match[0]) - len(encoding.decode(match[0])))
            ends.append(match.end() - shifts[-1])
        return ends, shifts


def decodings(text: str) -> Iterator[Decoding]:
    """The text itself, then each that percent, backslash and XML escapes stand for, fewest layers first."""
    layer, seen = [Decoding(text)], {text}
    yield layer[0]
    for _ in range(_MOST_LAYERS if re.search(r"[%\\&]", text) else 0):
        sources, layer = layer, []
        for source in sources:
            for encoding in (_PERCENT, _BACKSLASH, _ENTITY):
                if not encoding.escape.search(source.text):
                    continue
                encoded = source.text.replace("+", " ") if encoding is _PERCENT else source.text
                decoded = encoding.escape.sub(lambda match, decode=encoding.decode: decode(match[0]), encoded)
                if decoded not in seen:
                    seen.add(decoded)
                    layer.append(Decoding(decoded, (source, encoding)))
                    yield layer[-1]
