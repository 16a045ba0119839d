"""A HAR file or a list of URLs, as entries to pick from and then as a request mix."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from ...model import limits
from ...model.errors import InputError
from ...model.scenario.address import parse_url
from ...model.scenario.scenario import Request, Scenario
from ...store.user_files import read_text
from .har import har_requests

_MOST_HAR_BYTES = 256 * 2**20
_MOST_LIST_BYTES = 32 * 2**20
_HEAD_BYTES = 4096
_HAR = re.compile(r'\s*\{\s*"log"\s*:')
_LINE = re.compile(r'(?:([A-Za-z]{3,10})\s+)?"?(https?://[^\s"]++)"?[\s,;]*', re.IGNORECASE)
_ASSET = re.compile(
    r"\.(css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|otf|mp4|webm)$", re.IGNORECASE
)


@dataclass(frozen=True)
class ListedRequest:
    """`count` alike requests. `is_asset` marks a HAR file's images, styles, scripts and fonts."""

    request: Request
    host: str  # with its port, as in a Host header
    count: int = 1
    is_asset: bool = False
    status: int = 0  # 0: unknown


def is_request_list(path: Path) -> bool:
    """Judges by the start of the file."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        return False
    return bool(_HAR.match(head)) or any(_LINE.fullmatch(line) for _, line in _lines(head)[:2])


def read_entries(path: Path) -> list[ListedRequest]:
    text = read_text(path, _MOST_HAR_BYTES)
    if _HAR.match(text):
        return _gathered((_captured(*found) for found in har_requests(text, str(path))), path)
    return parse_url_list(text, str(path))


def parse_url_list(text: str, name: str = "the list") -> list[ListedRequest]:
    """One URL a line, perhaps after a method. A title, empty lines and # comments are skipped."""
    if len(text) > _MOST_LIST_BYTES:
        raise InputError(f"{name} is larger than the limit of {_MOST_LIST_BYTES // 2**20} MiB")
    entries = []
    for index, (number, line) in enumerate(_lines(text)):
        match = _LINE.fullmatch(line)
        if not match and (index or "://" in line):
            raise InputError(f"line {number} of {name} should be one URL that starts http:// or https://")
        if match:
            try:
                request = Request(url=match[2], method=(match[1] or "GET").upper())
                entries.append(ListedRequest(request, parse_url(request.url).origin.authority))
            except InputError as error:
                raise InputError(f"line {number} of {name}: {error.reason}") from error
    return _gathered(entries, name)


def mix_of(entries: Sequence[ListedRequest]) -> Scenario:
    """Each request is weighted by how often it came."""
    if not 1 <= len(entries) <= limits.REQUEST_KINDS:
        raise InputError(f"a mix has 1 to {limits.REQUEST_KINDS} requests, and {len(entries):,} are picked")
    requests: dict[str, Request] = {}
    several_hosts = len({entry.host for entry in entries}) > 1
    for entry in entries:
        # The query is left out of the name, as it may hold a secret.
        path = parse_url(entry.request.url).target.partition("?")[0]
        name = stem = f"{entry.request.method} {entry.host * several_hosts}{path}"[:80]
        number = 1
        while name in requests:
            number += 1
            name = f"{stem} ({number})"
        weight = min(entry.count, limits.WEIGHT)
        requests[name] = structs.replace(entry.request, name=name, weight=weight, templates=False)
    return Scenario(requests=tuple(requests.values()))


def _lines(text: str) -> list[tuple[int, str]]:
    numbered = enumerate((line.strip() for line in text.splitlines()), 1)
    return [(number, line) for number, line in numbered if line.strip(",;") and not line.startswith("#")]


def _captured(request: Request, status: int) -> ListedRequest:
    url = parse_url(request.url)
    return ListedRequest(
        request, url.origin.authority, 1, bool(_ASSET.search(url.target.partition("?")[0])), status
    )


def _gathered(entries: Iterable[ListedRequest], name: Path | str) -> list[ListedRequest]:
    found: dict[tuple[str, str, str], ListedRequest] = {}
    for entry in entries:
        key = (entry.request.method, entry.request.url, entry.request.body)
        found[key] = replace(found[key], count=found[key].count + 1) if key in found else entry
    if not found:
        raise InputError(f"{name} holds no HTTP requests")
    return list(found.values())
