"""The URL as curl requests it."""

import os
import re
from urllib.parse import quote

from ....model.errors import InputError
from ..tool_options import Options, without_dot_segments
from .body import url_encoded

# What curl would refuse as a pattern, such as filter[name], is sent as it stands.
_GLOB = re.compile(
    r"\\[][{}]|(?P<glob>(?<!\{)\{[^{}]+\}(?!\})|\[(?:\d+-\s*\d+|[A-Za-z]-[A-Za-z])(?::\d+)?\])"
)
_PARTS = re.compile(r"((?:\w+://)?[^/?#]*)([^?#]*)(\?[^#]*)?.*", re.DOTALL)


def url_of(options: Options, data: str) -> str:
    """`data` is what -G moves into the query."""
    url = options.url(*options.all("--url"))
    if "-g" not in options:
        url = _GLOB.sub(_without_glob, url)
    match = _PARTS.fullmatch(url if "--path-as-is" in options else without_dot_segments(url))
    assert match
    start, path, query = match.groups("")
    if "-T" in options and (path.endswith("/") or not path):
        path = (path or "/") + quote(os.path.basename(options.path("-T") or ""), safe="")
    # Data from -G takes the place of --url-query.
    added = data or "&".join(
        value[1:] if value.startswith("+") else url_encoded(value, "--url-query")
        for value in options.all("--url-query")
    )
    if added:
        query += ("?" if not query else "" if query == "?" or query.endswith("&") else "&") + added
    return start + path + query


def _without_glob(match: re.Match[str]) -> str:
    if match["glob"]:
        raise InputError(
            f"curl would take {match[0][:40]!a} in the URL for a set of URLs; add -g to send it as it is, or leave it "
            "out and then type a template such as {{random 1 9}}"
        )
    return match[0][1:]
