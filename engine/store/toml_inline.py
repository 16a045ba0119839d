"""A TOML value on one line. The libraries give each table in it a heading of its own."""

import re
from typing import Any

import tomli_w

INLINE_KEYS = ("json", "capture")  # their tables are one value to a reader


def inline_toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (
            tomli_w.dumps({key: 0}).removesuffix("0\n") + inline_toml(item) for key, item in value.items()
        )
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline_toml, value))}]"
    if isinstance(value, str) and re.search(r'["\\]', value) and value.isprintable() and "'" not in value:
        return f"'{value}'"
    if (
        isinstance(value, str)
        and "\n" in value
        and value.replace("\n", "").isprintable()
        and "'''" not in f"{value}''"
    ):
        return f"'''\n{value}'''"  # JSON that has been laid out
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
