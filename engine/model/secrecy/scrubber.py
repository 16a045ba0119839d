"""Removes known secrets from text that a server sent or printed.

The text is decoded, where encoding the secrets would have to guess each server's way. The time that it takes
grows with the text and hardly with the number of secrets, of which a data file may hold a million.
"""

import base64
import re
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from .decodings import decodings
from .places import Place, in_text, joined

REMOVED = "[secret]"

_SHORT_CHARS = 4  # a shorter secret would also match inside ordinary words and numbers
_TELLING_CHARS = 16  # this much of a secret's start gives it away, whatever follows
_CUT_CHARS = 50  # a text this long may have been cut, as examples and labels are
_FEW = 100
_has_one_form = re.compile(r"[A-Za-z0-9_.~/=@:-]+").fullmatch
_WORD = re.compile(r"[\w.]")
_REST_OF_TOKEN = re.compile(r"[\w.~+/=%-]*")
_CUT_END = re.compile(r"(?:[%\\&\ufffd][\w#%\\]{0,10})?(?=…|\Z)")
_BASE64 = re.compile(r"(?P<basic>\bBasic +)?(?P<data>[A-Za-z0-9+/]{4,})={0,2}", re.IGNORECASE)


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets: set[str] = set()
        self._sorted: list[str] = []
        self._starts: set[str] = set()
        self._short_sizes: set[int] = set()
        self._longest = 0
        self.add(secrets)

    @property
    def is_empty(self) -> bool:
        return not self._secrets

    def add(self, secrets: Iterable[str]) -> None:
        """Quick for a few, however many it has."""
        new = set(secrets)
        odd = list(filterfalse(_has_one_form, new))
        new.difference_update(odd)
        new.update(form for secret in odd if secret for form in _forms(secret))
        new -= self._secrets
        if len(new) > _FEW:
            self._sorted = sorted([*self._sorted, *new])
        else:
            for form in new:
                insort(self._sorted, form)
        self._secrets |= new
        self._starts |= (starts := {form[:_SHORT_CHARS] for form in new})
        self._short_sizes |= {len(start) for start in starts} - {_SHORT_CHARS}
        self._longest = max(self._longest, max(map(len, new), default=0))

    def reply(self, text: str) -> str:
        """Also takes out what stands under a secret's name, such as a token that the server has just made."""
        return self(_without(text, in_text(text)))

    def __call__(self, text: str) -> str:
        places = [
            Place(decoding.original(start), decoding.original(end), "")
            for decoding in decodings(text)
            for found in (self._plain(decoding.text), self._in_base64(decoding.text))
            for start, end in found
        ]
        return _without(text, places)

    def _plain(self, text: str) -> Iterator[tuple[int, int]]:
        spaced = text.replace("+", " ")
        for at in range(len(text) if self._secrets else 0):
            if spaced[at : at + _SHORT_CHARS] in self._starts and (end := self._end(text, spaced, at)):
                yield at, end
            for size in self._short_sizes:
                if spaced[at : at + size] in self._secrets and _stands_alone(text, at, at + size):
                    yield at, min(at + size, len(text))

    def _end(self, text: str, spaced: str, at: int) -> int | None:
        """Of the secret that starts here, or of as much of it as is there."""
        rest = spaced[at : at + self._longest]
        index = bisect_left(self._sorted, rest)
        size = max(_shared(rest, near) for near in self._sorted[max(index - 1, 0) : index + 1])
        if size < _SHORT_CHARS:
            return None
        if rest[:size] in self._secrets:
            return at + size
        if size >= _TELLING_CHARS and (token := _REST_OF_TOKEN.match(text, at + size)):
            return token.end()
        if len(text) >= _CUT_CHARS and (cut := _CUT_END.match(text, at + size)):
            return cut.end()
        return next((at + n for n in range(size, _SHORT_CHARS - 1, -1) if rest[:n] in self._secrets), None)

    def _in_base64(self, text: str) -> Iterator[tuple[int, int]]:
        """After "Basic", NAME: gives away a password however it was put together; "authentication" is none."""
        for match in _BASE64.finditer(text):
            data = match["data"]
            decoded = base64.b64decode(data[: len(data) - (len(data) % 4 == 1)] + "==")
            if re.match(rb"[^\x00-\x1f]*:", decoded) and (
                match["basic"]
                or any(
                    end - start >= _SHORT_CHARS
                    for start, end in self._plain(decoded.decode(errors="replace"))
                )
            ):
                yield match.start("data"), match.end()


def _without(text: str, places: Iterable[Place]) -> str:
    pieces, position = [], 0
    for start, end, _ in joined(places):
        pieces.append(text[position:start])
        position = end
    return REMOVED.join([*pieces, text[position:]])


def _forms(secret: str) -> Iterator[str]:
    """A secret may have been typed encoded. In a form, and so to some servers anywhere, `+` is a space."""
    plain = [each.text for each in decodings(secret)] if re.search(r"[%\\&]", secret) else [secret]
    for text in plain:
        if text.strip():
            yield text.replace("+", " ")
        if not text.isascii():  # many servers read bytes as Latin-1
            yield text.encode(errors="replace").decode("latin-1").replace("+", " ")


def _shared(one: str, other: str) -> int:
    """The length of the start that they have in common."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _stands_alone(text: str, start: int, end: int) -> bool:
    return not _WORD.search(text[max(start - 1, 0) : start] + text[end : end + 1])
