"""A list with a URL on each line, perhaps after a method."""

import re
from collections.abc import Iterator
from itertools import islice

from ....model.errors import InputError
from ....model.scenario.scenario import Request
from ....model.scenario.syntax.address import parse_url

_METHOD = "(?i:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)|[A-Z]{3,10}"
# Without a scheme, a port or a path, a name with dots could as well be a file's.
_BARE_START = (
    r"(?:localhost|\d+(?:\.\d+){3}|\[[\da-f:]+\])(?![\w.-])|[a-z][\w.-]*+:\d|(?>[\w-]++\.)++[a-z]++/"
)
_LINE = re.compile(
    rf'[\s,;]*+(?:"?({_METHOD})"?[\s,;]++)?"?((?i:https?://|{_BARE_START})[^\s"]*?)"?(?<![,;])[\s,;]*+'
)
# Above the first URL, any other line is a title.
_NO_TITLE = re.compile(
    rf'[\s,;"]*+(?:(?:{_METHOD})[\s,;"]++)?(?:\w*:?/|(?i:{_BARE_START})|[\w-]++\.[\w.-]++[\s,;"]*+$)'
)
_SEPARATOR = re.compile(r"[,;](?=[\w\"])")
_MOST_TITLE_LINES = 10


def listed_requests(text: str, name: str) -> Iterator[Request]:
    """Titles, empty lines and # comments are skipped. No line that may be a URL is."""
    begun, separators = False, set[str]()
    for index, (number, line) in enumerate(_lines(text)):
        if match := _LINE.fullmatch(line):
            begun = True
            if separators.intersection(match[2]):
                raise InputError(
                    f"line {number} of {name} has several columns; keep only the method and the URL"
                )
            try:
                parse_url(match[2])
            except InputError as error:
                raise InputError(f"line {number} of {name}: {error.reason}") from error
            yield Request(url=match[2], method=(match[1] or "GET").upper())
        elif begun or index >= _MOST_TITLE_LINES or "://" in line or _NO_TITLE.match(line):
            raise InputError(
                f"line {number} of {name} should be one URL, such as http://127.0.0.1:8000/, or start with a #"
            )
        else:
            separators = set(_SEPARATOR.findall(line))


def starts_like_list(text: str) -> bool:
    lines = [line for _, line in islice(_lines(text), _MOST_TITLE_LINES + 1)]
    addresses = [line for line in lines if "://" in line or _NO_TITLE.match(line)]
    titles = lines[: lines.index(addresses[0])] if addresses else []
    is_table = any(
        len(_SEPARATOR.findall(title)) > 1 for title in titles
    )  # results may have a column of URLs
    return not is_table and any(map(_LINE.fullmatch, addresses[:2]))


def is_several_urls(text: str) -> bool:
    return sum("://" in line or bool(_LINE.fullmatch(line)) for _, line in _lines(text)) > 1


def _lines(text: str) -> Iterator[tuple[int, str]]:
    numbered = enumerate((line.strip() for line in text.splitlines()), 1)
    return (
        (number, line)
        for number, line in numbered
        if line.strip(",;\t ") and not line.startswith(("#", "```"))
    )
