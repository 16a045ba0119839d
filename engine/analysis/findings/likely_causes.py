"""Why requests fail, where one example and the request that drew it support an answer. Otherwise nothing."""

import html
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from ...model.run.example_reply import (
    CLOSED,
    REDIRECTS,
    RESET,
    SPEAKS_HTTP2,
    SPEAKS_TLS,
    TIMED_OUT,
    ExampleReply,
)
from ...model.units import format_ms, format_seconds

_QUOTED_CHARS = 160
_STILL_SENDING_S = 2.0
# As nginx, Go, Apache and Tomcat put it.
_WANTS_TLS = re.compile(
    r"plain HTTP request was sent to HTTPS|HTTP request to an HTTPS|SSL-enabled server|requires TLS"
)
_WANTS_CERTIFICATE = re.compile(r"No required SSL certificate|certificate required")
_WRONG_HOST = re.compile(
    r"Invalid host header|DisallowedHost|Invalid Hostname|Blocked hosts?:", re.IGNORECASE
)
_EXPIRED = re.compile(r"(?<!or )expired(?! or)", re.IGNORECASE)
_LOGIN = re.compile(r"\b(?:log[-_]?in|sign[-_]?in|sso|authorize)\b", re.IGNORECASE)
_LOCATIONS = re.compile(r'"loc": ?\[([^\]]*)\]')  # of pydantic's errors
_RENEWING = {
    "setup": "give its set-up step `every`, to log in again during the run",
    "journey": "see how long the server keeps it",
}


class Evidence(NamedTuple):
    example: ExampleReply
    ever_ok: bool  # whether that kind of request has ever succeeded in this run
    ever_answered: bool  # whether any request has had a reply
    since_s: float | None  # if the run went well at first, and has been failing since then
    started_at: float | None  # in Unix time


def likely_cause(evidence: Evidence) -> str:
    """A sentence with the cause and the next step; empty if the data supports none."""
    return next(filter(None, (rule(evidence) for rule in _RULES)), "")


def words_of(body: str, *, is_page: bool = False) -> str:
    """The start of a reply's text, without a page's markup."""
    if is_page or re.match(r"(?i)\s*<(?:!doctype html|html)", body):
        words = re.sub(r"(?is)<(style|script)\b.*?(?:</\1>|\Z)|<[^>]*(?:>|\Z)", " ", body)
        body = " ".join(re.sub(r"[^\w -~]", " ", html.unescape(words)).split())
    return body if len(body) <= _QUOTED_CHARS else body[: _QUOTED_CHARS - 1] + "…"


def quoted_reply(example: ExampleReply) -> str:
    text = words_of(example.body or "", is_page="html" in example.headers.get("content-type", ""))
    return f"The reply: {text}" if text and example.events is None else ""


def redirect_advice(example: ExampleReply) -> str:
    where = example.headers.get("location", "")
    if _LOGIN.search(where):
        return f"The server redirects to {where}, so the request is probably not logged in; log in with a set-up step."
    return (
        f"The server redirects{f' to {where}' if where else ''}, and redirects are not followed;"
        " use that URL, or turn on follow_redirects."
    )


def _protocol(evidence: Evidence) -> str:
    example = evidence.example
    said = f"{example.detail} {example.body or ''}"
    if example.detail == SPEAKS_TLS or (not example.sent.secure and _WANTS_TLS.search(said)):
        return "This port expects TLS; start the URL with https://."
    if example.detail == SPEAKS_HTTP2:
        return "This port speaks only HTTP/2; turn on http2."
    if example.sent.secure and _WANTS_CERTIFICATE.search(said):
        return "The server wants a client certificate; give cert and key."
    if example.cause in (CLOSED, RESET) and not (example.sent.secure or evidence.ever_answered):
        return (
            "No request has had a reply. A port that expects TLS hangs up like this, so try https://;"
            " so does a forwarded port with no server behind it."
        )
    return ""


def _stream(evidence: Evidence) -> str:
    example = evidence.example
    if example.cause != TIMED_OUT:
        return ""
    if example.events is None:
        kind = example.headers.get("content-type")
        other = f"The reply is {kind}, and listen ends only text/event-stream and application/x-ndjson."
        return other if kind and example.sent.listens else ""
    events = f"{example.events:,} event{'s' * (example.events != 1)}"
    remedy = "give it listen (--listen 5s), which ends it as ok"
    if example.quiet_s is None:
        return f"The reply is a stream that began and sent no event. If it is meant to stay open, {remedy}."
    if example.quiet_s > _STILL_SENDING_S:
        quiet = format_ms(example.quiet_s * 1000)
        return f"The reply is a stream that sent {events} and then none for {quiet}. If it is meant to stay open, {remedy}."
    return f"The reply is a stream that was still open after {events}. If it is endless, {remedy}; else raise the timeout."


def _content_type(evidence: Evidence) -> str:
    example, sent = evidence.example, evidence.example.sent
    if example.status not in (400, 415, 422) or not sent.body or evidence.ever_ok:
        return ""
    # An error about the query, or about one field of a JSON body, shows that the type was not what stopped it.
    places = _LOCATIONS.findall(example.body or "")
    whole = (place == '"body"' or (place.startswith('"body"') and sent.body == "form") for place in places)
    if places and not any(whole):
        return ""
    wanted = {"json": "application/json", "form": "application/x-www-form-urlencoded"}.get(sent.body)
    if sent.content_type is None and wanted:
        return f"The request has a body and no Content-Type; add the header Content-Type: {wanted}."
    if sent.body == "json" and "json" not in (sent.content_type or "").lower():
        return f"The body is JSON, but its Content-Type is {sent.content_type}; make that {wanted}."
    if example.status != 415:
        return ""
    if sent.content_type is None:
        return "The request has a body and no Content-Type; add the one that the server takes."
    return f"The server does not take {sent.content_type} here; see which Content-Type it wants."


def _credentials(evidence: Evidence) -> str:
    example, sent = evidence.example, evidence.example.sent
    if example.status not in (401, 403):
        return ""
    challenge = example.headers.get("www-authenticate", "")
    remedy = _RENEWING.get(sent.credentials, "get a fresh one with a set-up step that logs in")
    if sent.expires_at and evidence.started_at and 0 < sent.expires_at < evidence.started_at + example.last_s:
        return f"The token expired at {datetime.fromtimestamp(sent.expires_at, UTC):%Y-%m-%d %H:%M:%S} UTC; {remedy}."
    if sent.credentials and _EXPIRED.search(f"{challenge} {example.body or ''}"):
        return f"The server says that the token has expired; {remedy}."
    if example.status == 403:
        forged = re.search("[cx]srf", example.body or "", re.IGNORECASE)
        return "The server wants a CSRF token; capture one in a set-up step." if forged else ""
    if not sent.credentials:
        scheme = re.match(r"[A-Za-z]{1,20}", challenge)
        wanted = f"{scheme[0]} authentication" if scheme else "a token"
        return f"The request has no Authorization header or cookie; give it {wanted}, or log in with a set-up step."
    if not evidence.ever_ok and sent.credentials in _RENEWING:
        return "The server refuses the captured token; check the capture and its header with --once."
    if not evidence.ever_ok and sent.credentials == "typed":
        return (
            f"The server refuses the token or password. If it has expired, or died with a restart, {remedy}."
        )
    if evidence.ever_ok and evidence.since_s:
        return f"It worked until {format_seconds(evidence.since_s)}, so the token has probably expired; {remedy}."
    return ""


def _status(evidence: Evidence) -> str:
    example = evidence.example
    if example.status in REDIRECTS:
        return redirect_advice(example)
    if example.status == 405:
        allowed = example.headers.get("allow")
        return f"This URL does not take {example.sent.method}{f', only {allowed}' if allowed else ''}; change the method."
    if example.status in (400, 403, 421) and _WRONG_HOST.search(example.body or ""):
        return "The server does not accept this host name; send a Host header that it does."
    return {
        413: "The body is larger than the server or its proxy allows; raise that limit, or send less.",
        429: "The server limits the rate; lift its limit for this test, or lower the rate.",
        502: "A proxy got no valid reply from the server behind it; see whether that is running, and its log.",
        504: "A proxy gave up waiting for the server behind it; see that server's log.",
    }.get(example.status, "")


_RULES: tuple[Callable[[Evidence], str], ...] = (_protocol, _stream, _status, _content_type, _credentials)
