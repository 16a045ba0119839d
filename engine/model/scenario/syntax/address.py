"""URLs and addresses, changed as little as HTTP allows."""

import ipaddress
import re
from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct

from ... import limits
from ...errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F)))
_HOST_PORT = r"(\[[^\]]*\]|[^:\[\]]*):(\d{0,5})"


class Origin(Struct, frozen=True):
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        """As in a Host header."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"


class Url(Struct, frozen=True):
    origin: Origin
    target: str  # path and query as typed, not yet encoded
    user: str  # NAME:PASSWORD, or empty


def parse_url(text: str, field: str = "url") -> Url:
    """Reads a URL as typed; without a scheme it is http. Messages leave it out, as it may hold a password."""
    typed = text.strip()
    if not typed:
        raise InputError("type an address, such as http://127.0.0.1:8000/", field)
    if len(typed) > limits.URL_CHARS:
        raise InputError(f"a URL may have {limits.URL_CHARS:,} characters at most", field)
    if re.search(r"[\x00-\x1f\x7f]", typed):
        raise InputError("a URL cannot hold a line break or another control character", field)
    if re.match(r"https?(:/?(?![/\d])|//)", typed, re.IGNORECASE):
        raise InputError("the scheme must be followed by ://", field)
    if not re.match(r"[^/?#]*://", typed):
        typed = "http://" + typed
    try:
        parts = urlsplit(typed)
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError as error:
        raise InputError("the URL's host is malformed", field) from error
    if parts.scheme not in _DEFAULT_PORTS:
        raise InputError(f"the scheme must be http or https, not {typed.partition(':')[0][:20]!r}", field)
    if not re.fullmatch(r"[\w.:%-]+", host):
        raise InputError(f"{host[:60]!r} is not a host name" if host else "the URL has no host", field)
    try:
        port = parts.port
    except ValueError:
        port = 0
    if port == 0:
        raise InputError("the URL's port must be a number from 1 to 65535", field)
    target = typed[len(parts.scheme) + 3 + len(parts.netloc) :].partition("#")[0]
    user = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}" if "@" in parts.netloc else ""
    origin = Origin(parts.scheme, host, port or _DEFAULT_PORTS[parts.scheme])
    return Url(origin, target if target.startswith("/") else "/" + target, user)


def encode_target(text: str) -> str:
    """Encodes spaces and non-ASCII. `%2F`, `..` and all else stay as typed."""
    return quote(text, safe=_PRINTABLE, errors="surrogateescape")


def redirected(origin: Origin, connect_to: str) -> tuple[str, int]:
    """The host and port to dial, by the first of the comma-separated rules that fits.

    A rule is HOST:PORT, or curl's HOST:PORT:HOST:PORT; any part may be empty.
    """
    rules = [_route(rule) for rule in connect_to.split(",")] if connect_to else []
    for from_host, from_port, host, port in rules:
        if from_host.lower() in ("", origin.host) and from_port in ("", str(origin.port)):
            return host or origin.host, int(port or origin.port)
    return origin.host, origin.port


def _route(rule: str) -> list[str]:
    match = re.fullmatch(f"(?:{_HOST_PORT}:)?{_HOST_PORT}", rule.strip())
    if not match or int(match[4] or 0) > 65535:
        raise InputError("write it as HOST:PORT or HOST:PORT:HOST:PORT", "connection.connect_to")
    return [part.strip("[]") for part in match.groups("")]


def is_loopback(host: str) -> bool:
    """Judges by the text alone and asks no resolver, so any other name counts as another machine."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".") == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
