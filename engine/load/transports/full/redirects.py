"""Follows a redirect as curl does."""

from typing import NamedTuple
from urllib.parse import quote

from yarl import URL

from ...replies.causes import BadReplyError, Cause
from ...replies.reply import Fields, Reply

MOST_REDIRECTS = 50
NOWHERE = "redirects lead nowhere"
_PRINTABLE = bytes(range(0x21, 0x7F))


class Hop(NamedTuple):
    method: str
    url: URL
    headers: list[tuple[str, str]]
    body: bytes


class RedirectedReply(Reply):
    """The last reply, with the cookies that were set on the way: a login often sets its own in a redirect."""

    __slots__ = ("_earlier", "_last")

    def __init__(self, last: Reply, earlier: tuple[bytes, ...]) -> None:
        self.status, self._last, self._earlier = last.status, last, earlier

    def line(self) -> str:
        return self._last.line()

    def fields(self) -> Fields:
        return self._last.fields()

    def header(self, name: bytes) -> tuple[bytes, ...]:
        return self._last.header(name)

    def cookies_set(self) -> tuple[bytes, ...]:
        return self._earlier + self._last.cookies_set()


def location_of(reply: Reply) -> bytes:
    """Empty unless the reply is a redirect."""
    locations = reply.header(b"location") if 300 <= reply.status < 400 and reply.status != 304 else ()
    return locations[0] if locations else b""


def next_hop(first: Hop, last: Hop, reply: Reply) -> Hop:
    """Raises BadReplyError. The Location is kept as it is, but for bytes that no request line can hold."""
    path, mark, query = location_of(reply).partition(b"#")[0].partition(b"?")
    try:
        url = last.url.join(URL(quote(path + mark + query.replace(b" ", b"+"), _PRINTABLE), encoded=True))
        if url.scheme not in ("http", "https") or not url.raw_host or not url.port:
            raise ValueError
    except ValueError as error:
        raise BadReplyError(Cause(NOWHERE, "a Location is not an HTTP address")) from error
    if "/." in url.raw_path:
        tidy = URL("/").join(URL(f".{url.raw_path}", encoded=True)).raw_path
        url = URL(
            f"{url.scheme}://{url.raw_authority}{tidy}{url.raw_path_qs[len(url.raw_path) :]}", encoded=True
        )
    method, body = last.method, last.body
    if (reply.status in (301, 302) and method == "POST") or (reply.status == 303 and method != "HEAD"):
        method, body = "GET", b""
    withheld: set[str] = set()
    if (url.raw_host or "").lower() != first.url.raw_host:
        withheld.add("host")
    if withheld or (url.scheme, url.port) != (first.url.scheme, first.url.port):
        withheld |= {"authorization", "cookie"}
    if url.raw_user:
        withheld.add("authorization")
    if not body and (first.body or method != first.method):
        withheld.add("content-type")
    return Hop(method, url, [pair for pair in first.headers if pair[0].lower() not in withheld], body)
