"""A HAR file or a list of URLs, as entries to pick from and then as a request mix."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from ...model import limits
from ...model.errors import InputError
from ...model.scenario import template
from ...model.scenario.address import parse_url
from ...model.scenario.scenario import Request, Scenario
from ...store.user_files import read_text
from .har import har_requests
from .url_list import listed_requests, starts_like_list

_MOST_HAR_BYTES = 256 * 2**20
_MOST_LIST_BYTES = 32 * 2**20
_HEAD_BYTES = 4096
_HAR = re.compile(r'\s*\{\s*"log"\s*:')
_ASSET = re.compile(
    r"\.(css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|otf|mp4|webm)$", re.IGNORECASE
)


@dataclass(frozen=True)
class ListedRequest:
    """`count` alike requests. `is_asset` marks a HAR file's images, styles, scripts and fonts.

    The request's text is not yet escaped, and its name is a remark to put after its path.
    """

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
    return bool(_HAR.match(head)) or starts_like_list(head)


def read_entries(path: Path) -> list[ListedRequest]:
    text = read_text(path, _MOST_HAR_BYTES)
    if _HAR.match(text):
        return _gathered((_captured(*found) for found in har_requests(text, str(path))), path)
    return parse_url_list(text, str(path))


def parse_url_list(text: str, name: str = "the list") -> list[ListedRequest]:
    if len(text) > _MOST_LIST_BYTES:
        raise InputError(f"{name} is larger than the limit of {_MOST_LIST_BYTES // 2**20} MiB")
    requests = listed_requests(text, name)
    return _gathered((ListedRequest(each, parse_url(each.url).origin.authority) for each in requests), name)


def mix_of(entries: Sequence[ListedRequest]) -> Scenario:
    """Each request is weighted by how often it came."""
    if not 1 <= len(entries) <= limits.REQUEST_KINDS:
        raise InputError(f"a mix has 1 to {limits.REQUEST_KINDS} requests, and {len(entries):,} are picked")
    requests: dict[str, Request] = {}
    several_hosts = len({entry.host for entry in entries}) > 1
    for entry in entries:
        # The query is left out of the name, as it may hold a secret.
        path = parse_url(entry.request.url).target.partition("?")[0]
        name = stem = f"{entry.request.method} {entry.host * several_hosts}{path}"[:80] + entry.request.name
        number = 1
        while name in requests:
            number += 1
            name = f"{stem} ({number})"
        weight = min(entry.count, limits.WEIGHT)
        requests[name] = structs.replace(_escaped(entry.request), name=name, weight=weight)
    return Scenario(requests=tuple(requests.values()))


def _escaped(request: Request) -> Request:
    url, body, *headers = map(template.escape, (request.url, request.body, *request.headers))
    return structs.replace(request, url=url, body=body, headers=tuple(headers))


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
