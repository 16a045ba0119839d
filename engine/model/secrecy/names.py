"""The names of headers, parameters and variables that are taken to hold a secret."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

_STEMS = (
    "authorization|cookie|pass(?:word|wd|phrase|code)?|pwd|secret|token|bearer|jwt|signature|credentials?"
    "|(?:api|access|secret|private|subscription)[-_ ]?key|sess(?:ion)?[-_ ]?id"
)
_WORDS = "auth|otp|sig|pw"  # too short to count within another word
# What follows the stem in `password_confirmation`, `password2` or `auth_code`.
_QUALIFIERS = r"confirm(?:ation)?|again|repeat|retype|verify|check|new|old|current|hash|value|code|\d"
_SECRET_NAME = re.compile(
    rf"(?:{_STEMS}|(?<![a-z])(?:{_WORDS}))(?<!bypass)(?<!compass)(?:[-_. ]?(?:{_QUALIFIERS}))*$",
    re.IGNORECASE,
)
# Part of every such name, to find the candidates in a long text. Bytes in lower case are the quickest to search.
_STEM = re.compile(rf"(?:{_STEMS}|{_WORDS})(?=(?:{_QUALIFIERS}){{0,4}}(?![a-z]))".encode())


def stems_in(text: str) -> Iterator[tuple[int, int]]:
    """Where the text may have a secret's name."""
    return (match.span() for match in _STEM.finditer(text.encode("ascii", "replace").lower()))


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """In `user[password][first]`, any part counts."""
    parts = re.split(r"[\[\]]", unquote(name[-200:]))
    spellings = (*parts, *(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", part) for part in parts))
    return any(_SECRET_NAME.search(spelling) for spelling in spellings)


def is_switch(value: str) -> bool:
    """Under a secret's name, as in `jwt=off`, such a value is a setting."""
    return value.lower() in ("", "0", "1", "true", "false", "on", "off", "yes", "no", "none")
