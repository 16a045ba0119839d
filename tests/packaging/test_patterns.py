"""Before 3.11.5, and so on Debian 12, Python matches `(?:…)*+` wrongly. `(?>…)*+` means the same, and is safe."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
_PARTS = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<opens>\((?:\?[>:])?)|(?P<closes>\)(?:(?:[*+?]|\{[\d,]+\})\+)?)"
)


def unsafe_groups(line):
    opened = []
    for part in _PARTS.finditer(line):
        if part["opens"]:
            opened.append(part)
        elif part["closes"] and opened and (start := opened.pop())[0] != "(?>" and part[0] != ")":
            yield start.start()


def test_what_counts_as_unsafe():
    assert list(unsafe_groups(r"(?:a[)]\))*+ (?>b)++ (?:c)* (d(?:e){0,9}+)")) == [0, 30]


def test_possessive_groups_are_atomic():
    files = [path for folder in ("app", "engine", "ui") for path in (ROOT / folder).rglob("*.py")]
    lines = [line for path in files for line in path.read_text().splitlines()]
    assert [line for line in lines if list(unsafe_groups(line))] == []
