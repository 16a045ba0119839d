"""A short, printable start of what a server sent, fit to be stored."""

import re
import unicodedata
from collections.abc import Sequence

from .scrubber import REMOVED, Scrubber

# Known by their shape alone, whatever name they stand under.
_TOKENS = re.compile(
    r"\beyJ[\w-]{8,}(?:\.[\w-]*){1,4}|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?",
    re.ASCII,
)
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_MOST_UNREADABLE = 0.2


def excerpt(text: str, most_chars: int, scrub: Scrubber, secrets: Sequence[str] = ()) -> str:
    """One line, without what `scrub` knows, these further secrets, or any value beside a secret's name."""
    if len(text) >= 8 and len(re.findall(r"[\ufffd\x01-\x08\x0e-\x1a]", text)) > _MOST_UNREADABLE * len(text):
        return "(not text)"
    own = Scrubber(secrets)
    if _printable(text) != text:  # a secret may hold such characters, or be joined by their removal
        text = _printable(own(scrub(text)))
    text = own(scrub.reply(text))
    text = " ".join(_TOKENS.sub(REMOVED, text).split())
    return text if len(text) <= most_chars else text[: most_chars - 1] + "…"


def _printable(text: str) -> str:
    """Without control characters, nor those that turn the direction of writing."""
    kept = (
        c
        for c in _COLOURS.sub("", text)
        if c in "\t\n\r" or unicodedata.category(c) not in ("Cc", "Cf", "Cs")
    )
    return "".join(kept)
