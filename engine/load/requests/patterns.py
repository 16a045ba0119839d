"""Bytes with fields in them, which are filled in for each request."""

from typing import NamedTuple

from .values import Source


class Pattern(NamedTuple):
    """Literal pieces, with a source between each two."""

    pieces: tuple[bytes, ...]
    sources: tuple[Source, ...] = ()

    def filler(self) -> Source:
        """Filling draws from the sources, so do it once for each request."""
        sources = self.sources
        if not sources:
            literal = self.pieces[0]
            return lambda _: literal
        form, first = b"%b".join(piece.replace(b"%", b"%%") for piece in self.pieces), sources[0]
        if len(sources) == 1:
            return lambda index: form % first(index)
        if len(sources) == 2:
            second = sources[1]
            return lambda index: form % (first(index), second(index))
        return lambda index: form % tuple([source(index) for source in sources])


def joined(*parts: bytes | Pattern) -> Pattern:
    pieces, sources = [b""], []
    for part in parts:
        pattern = Pattern((part,)) if isinstance(part, bytes) else part
        pieces[-1:] = pieces[-1] + pattern.pieces[0], *pattern.pieces[1:]
        sources += pattern.sources
    return Pattern(tuple(pieces), tuple(sources))
