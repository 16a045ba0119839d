"""One failed request and its reply, from which the cause of many can be told."""

from typing import Literal

from msgspec import Struct

REDIRECTS = (301, 302, 303, 307, 308)
# Causes, and details of one, that the analysis has something to say about.
TIMED_OUT, CLOSED, RESET = "timeout", "connection closed before a reply", "connection reset"
SPEAKS_TLS, SPEAKS_HTTP2 = "it is a TLS record", "it is an HTTP/2 frame"


class RequestFacts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the request was like, as far as that explains a refusal."""

    method: str = ""
    secure: bool = False
    body: Literal["", "json", "form", "other"] = ""  # what it looks like
    content_type: str | None = None
    credentials: Literal["", "unknown", "typed", "setup", "journey"] = ""  # where they came from
    expires_at: float | None = None  # in Unix time, if they are a JWT that says so
    listens: bool = False


class ExampleReply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`cause` is that of an `ErrorCause`, or empty for a redirect that counted as ok."""

    cause: str
    request: int  # indexes `RunInfo.request_names`
    status: int = 0
    detail: str = ""
    body: str | None = None  # its start; None if nothing came
    headers: dict[str, str] = {}  # the few that say why, by names in lower case
    events: int | None = None  # of a stream that broke off
    quiet_s: float | None = None  # since its last event
    sent: RequestFacts = RequestFacts()
    last_s: float = 0.0  # when a request last failed with this cause
