"""Text from a user, server or file, made safe to show. Whatever we write may end up on a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    """Without control characters, other than tabs and line feeds."""
    return _CONTROL.sub("\ufffd", text)


def spelled_out(line: str) -> str:
    """For one that is to be accepted: a line break, an escape code or a reversed run of text could hide part of it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
