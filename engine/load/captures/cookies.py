"""A cookie jar by RFC 6265, small enough that every journey can have its own."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from time import time
from typing import NamedTuple

from ...model import limits
from ...model.cookie import Cookie
from ...model.scenario.syntax.address import Origin
from ..replies.reply import Reply

_SPACE = b" \t"
_has_control = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]").search
_is_address = re.compile(r"[\d.]+|.*:.*").fullmatch
_MONTHS = (b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec")
_DATE_TOKEN = re.compile(rb"[^\x09\x20-\x2f\x3b-\x40\x5b-\x60\x7b-\x7e]+")
_DATE_PARTS = {
    "time": re.compile(rb"(\d\d?):(\d\d?):(\d\d?)(?!\d)"),
    "day": re.compile(rb"\d\d?(?!\d)"),
    "month": re.compile(b"|".join(_MONTHS), re.IGNORECASE),
    "year": re.compile(rb"\d{2,4}(?!\d)"),
}


class CookieJar:
    """A `target` is a request's path, with or without its query."""

    __slots__ = ("_cookies",)

    def __init__(self, cookies: Iterable[Cookie] = ()) -> None:
        # Oldest first. Never changed in place, so that jars can share it.
        self._cookies = tuple(cookies)

    def cookies(self) -> tuple[Cookie, ...]:
        return self._cookies

    def receive(self, reply: Reply, origin: Origin, target: bytes) -> None:
        for line in reply.header(b"set-cookie"):
            if cookie := _parsed(line, origin.host, target):
                self.store(cookie)

    def store(self, cookie: Cookie) -> None:
        """One that has expired deletes its namesake."""
        now, cookies = time(), list(self._cookies)
        for place, old in enumerate(cookies):
            if old.name == cookie.name and old.path == cookie.path and old.domain == cookie.domain:
                cookies[place] = cookie
                break
        else:
            cookies.append(cookie)
        self._cookies = tuple([each for each in cookies if each.expires_at > now][-limits.COOKIES :])

    def header(self, origin: Origin, target: bytes) -> bytes:
        """The value of the Cookie header; empty if no cookie applies."""
        if not self._cookies:
            return b""
        now, host, secure, path = time(), origin.host, origin.scheme == "https", target.partition(b"?")[0]
        sent = [
            cookie
            for cookie in self._cookies
            if (host == cookie.domain or (not cookie.host_only and _is_below(host, cookie.domain)))
            and (cookie.path == b"/" or _path_matches(path, cookie.path))
            and (secure or not cookie.secure)
            and cookie.expires_at > now
        ]
        if len(sent) > 1:
            sent.sort(key=lambda cookie: -len(cookie.path))
        return b"; ".join([b"%b=%b" % (cookie.name, cookie.value) for cookie in sent])


class _Attributes(NamedTuple):
    domain: str
    path: bytes
    secure: bool
    max_age_s: int | None
    expires_at: float


def name_and_value(line: bytes) -> tuple[bytes, bytes]:
    """Of a Set-Cookie line. The name is empty if it sets no cookie."""
    name, equals, value = line.partition(b";")[0].partition(b"=")
    return name.strip(_SPACE) if equals else b"", value.strip(_SPACE)


def beside_typed(kept: bytes, typed: bytes) -> bytes:
    """One Cookie header of both. A cookie that the server has set replaces a typed one of its name."""
    if not typed:
        return kept
    names = {name_and_value(pair)[0] for pair in kept.split(b";")}
    pairs = [pair.strip(_SPACE) for pair in typed.split(b";") if name_and_value(pair)[0] not in names]
    return b"; ".join(filter(None, [*pairs, kept]))


def _parsed(line: bytes, host: str, target: bytes) -> Cookie | None:
    name, value = name_and_value(line)
    if not name or len(line) > limits.COOKIE_BYTES or _has_control(line):
        return None
    domain, path, secure, max_age_s, expires_at = _attributes(line.partition(b";")[2])
    # There is no list of public suffixes here; a top-level domain at least is one.
    if domain and domain != host and not ("." in domain and _is_below(host, domain)):
        return None
    path = path or target.partition(b"?")[0].rpartition(b"/")[0] or b"/"
    if max_age_s is not None:
        expires_at = time() + max_age_s if max_age_s > 0 else 0
    return Cookie(name, value, domain or host, not domain, path, secure, expires_at)


@lru_cache(maxsize=256)  # a server repeats them for each session
def _attributes(text: bytes) -> _Attributes:
    domain, path, secure, max_age_s, expires_at = "", b"", False, None, math.inf
    for attribute in text.split(b";"):
        name, _, value = attribute.partition(b"=")
        name, value = name.strip(_SPACE).lower(), value.strip(_SPACE)
        if name == b"domain" and value:
            domain = value.removeprefix(b".").lower().decode("latin-1")
        elif name == b"path":
            path = value if value.startswith(b"/") else b""
        elif name == b"secure":
            secure = True
        elif name == b"max-age" and value.removeprefix(b"-").isdigit():
            max_age_s = int(max(min(float(value), 1e12), 0))
        elif name == b"expires" and (at := _date(value)) is not None:
            expires_at = at
    return _Attributes(domain, path, secure, max_age_s, expires_at)


def _date(text: bytes) -> float | None:
    """By section 5.1.1, which takes spellings that mail's dates do not."""
    found: dict[str, re.Match[bytes]] = {}
    for token in _DATE_TOKEN.findall(text):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(token)):
                found[part] = match
                break
    try:
        year, month = int(found["year"][0]), _MONTHS.index(found["month"][0].lower()) + 1
        year += 2000 if year < 70 else 1900 if year < 100 else 0
        hour, minute, second = map(int, found["time"].groups())
        at = datetime(year, month, int(found["day"][0]), hour, minute, second, tzinfo=UTC)
    except (KeyError, ValueError):
        return None
    return at.timestamp() if year > 1600 else None


def _is_below(host: str, domain: str) -> bool:
    return host.endswith(f".{domain}") and not _is_address(host)


def _path_matches(path: bytes, prefix: bytes) -> bool:
    return path.startswith(prefix) and (prefix.endswith(b"/") or path[len(prefix) :][:1] in (b"", b"/"))
