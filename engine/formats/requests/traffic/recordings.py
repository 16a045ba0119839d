"""A HAR file or a list of URLs: each request by itself, or grouped as those of a log are."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from msgspec import structs

from ....model.errors import InputError
from ....model.scenario.scenario import Request, Scenario
from ....model.scenario.secrets import secret_values
from ....model.scenario.syntax import template
from ....model.scenario.syntax.address import parse_url
from ..listing import ListedRequest, RequestListing, RequestSource, split_base
from .grouping import Traffic
from .har import har_requests
from .url_list import listed_requests

MOST_LIST_BYTES = 32 * 2**20
_ASSET = re.compile(
    r"\.(css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|otf|mp4|webm)$", re.IGNORECASE
)


def har_source(text: str, name: str) -> RequestSource:
    return _source(har_requests(text, name), name, has_assets=True)


def list_source(text: str, name: str = "the list") -> RequestSource:
    if len(text) > MOST_LIST_BYTES:
        raise InputError(f"{name} is larger than the limit of {MOST_LIST_BYTES // 2**20} MiB")
    return _source(((request, 0) for request in listed_requests(text, name)), name, has_assets=False)


def _source(recorded: Iterable[tuple[Request, int]], name: str, *, has_assets: bool) -> RequestSource:
    """Here a request's texts are not yet escaped, and its name is a remark to put after its path."""
    found: dict[tuple[str, str, str], ListedRequest] = {}
    for request, status in recorded:
        key = (request.method, request.url, request.body)
        if seen := found.get(key):
            found[key] = replace(seen, count=seen.count + 1)
            continue
        url = parse_url(request.url)
        is_asset = has_assets and bool(_ASSET.search(url.target.partition("?")[0]))
        origin, relative = split_base(request.url.strip())[0], structs.replace(request, url=url.target)
        found[key] = ListedRequest(relative, origin, "", url.origin.authority, 1, status, is_asset)
    if not found:
        raise InputError(f"{name} holds no HTTP requests")

    def listed(_: Mapping[str, str], group: bool) -> RequestListing:
        return (
            _grouped(list(found.values())) if group else RequestListing(list(map(_by_itself, found.values())))
        )

    return RequestSource(name, listed, is_recording=True)


def _by_itself(entry: ListedRequest) -> ListedRequest:
    request = entry.request
    # The query is left out of the name, as it may hold a secret.
    name = f"{request.method} {request.url.partition('?')[0]}"[:80] + request.name
    return _escaped(replace(entry, request=structs.replace(request, name=name)))


def _grouped(entries: list[ListedRequest]) -> RequestListing:
    """Each host by itself, so that one's paths never crowd out another's."""
    listing = RequestListing()
    hosts: dict[str, list[ListedRequest]] = {}
    for entry in entries:
        hosts.setdefault(entry.host, []).append(entry)
    for own in map(_grouped_on_one_host, hosts.values()):
        listing.entries += own.entries
        listing.notes += [note for note in own.notes if note not in listing.notes]
    return listing


def _grouped_on_one_host(entries: list[ListedRequest]) -> RequestListing:
    """A group has the headers of its first request."""
    traffic, recorded, hits = Traffic(), {}, []
    for entry in entries:
        request = entry.request
        kind = (entry.origin, request.method, request.body, entry.is_asset)
        recorded.setdefault((kind, request.url), entry)
        hits += [(kind, request.url, entry.status < 400)] * entry.count
    traffic.add(*zip(*hits, strict=True))
    lines = dict.fromkeys(line for entry in entries for line in entry.request.headers)
    known = secret_values(Scenario(requests=(Request(headers=tuple(map(template.escape, lines))),)))
    return traffic.listed(lambda kind, target: _escaped(recorded[kind, target]), known)


def _escaped(entry: ListedRequest) -> ListedRequest:
    request = entry.request
    origin, url, body, *headers = map(
        template.escape, (entry.origin, request.url, request.body, *request.headers)
    )
    return replace(
        entry, origin=origin, request=structs.replace(request, url=url, body=body, headers=tuple(headers))
    )
