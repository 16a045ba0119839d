"""Adds up the workers' failures by cause, and keeps an example of each, without its secrets."""

import base64
import re
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ...load.protocol import Example, Plan, RequestPlan, Text
from ...model import limits
from ...model.run.example_reply import ExampleReply, RequestFacts
from ...model.run.run import ErrorCause
from ...model.secrecy.excerpts import excerpt
from ...model.secrecy.names import is_secret_name
from ...model.secrecy.places import in_text
from ...model.secrecy.scrubber import Scrubber
from .standings import News

_MOST_CAUSES = 100
_HEADER_CHARS = 200
_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[-\d"\[\]{tfn])')
_FORM = re.compile(rb"[\w.%\[\]-]+=[^\s&]*(?:&[\w.%\[\]-]+=[^\s&]*)*")
_JWT_CLAIMS = re.compile(rb"eyJ[\w-]+\.(eyJ[\w-]+)\.")


class _Claims(msgspec.Struct):
    exp: float


class Failures:
    def __init__(self, plan: Plan, scrub: Scrubber) -> None:
        self._plan, self._scrub = plan, scrub
        self._errors: dict[str, ErrorCause] = {}
        self._examples: dict[tuple[str, int, int], ExampleReply] = {}
        self._last_s: dict[str, float] = {}

    @property
    def errors(self) -> tuple[ErrorCause, ...]:
        bodies = {e.cause: e.body for e in reversed(self._examples.values()) if e.body is not None}
        return tuple(replace(error, example_body=bodies.get(error.cause)) for error in self._errors.values())

    @property
    def examples(self) -> tuple[ExampleReply, ...]:
        return tuple(replace(e, last_s=self._last_s.get(e.cause, 0.0)) for e in self._examples.values())

    def take(self, news: News, at_s: float) -> bool:
        """Whether there is a new cause."""
        causes = len(self._errors)
        for error in news.errors:
            if known := self._errors.get(error.cause):
                self._errors[error.cause] = replace(known, count=known.count + error.count)
            elif len(self._errors) < _MOST_CAUSES:
                self._errors[error.cause] = replace(error, example=self._scrub(error.example))
            self._last_s[error.cause] = round(at_s, 1)
        for example in news.examples:
            self._take_example(example)
        return len(self._errors) > causes

    def _take_example(self, example: Example) -> None:
        reply = example.reply
        key = reply.cause, reply.request, reply.status
        first = all(cause != reply.cause for cause, _, _ in self._examples)
        if key in self._examples or (reply.cause and reply.cause not in self._errors):
            return
        if not first and len(self._examples) >= limits.EXAMPLE_REPLIES:
            return

        def clean(text: str, most_chars: int = _HEADER_CHARS) -> str:
            return excerpt(text, most_chars, self._scrub, example.secrets)

        headers = dict(reply.headers)
        if "location" in headers:  # a login's redirect carries one-time codes under any name
            headers["location"] = re.sub(r"([?#]).+", r"\1…", headers["location"], count=1, flags=re.DOTALL)
        facts = facts_of(self._plan, self._plan.requests[reply.request])
        self._examples[key] = replace(
            reply,
            detail=clean(reply.detail),
            body=reply.body and clean(reply.body, limits.EXAMPLE_BODY_CHARS),
            headers={name: clean(value) for name, value in headers.items()},
            sent=replace(facts, content_type=facts.content_type and clean(facts.content_type)),
        )


def facts_of(plan: Plan, request: RequestPlan) -> RequestFacts:
    body = _sample(request.body)
    types = [_sample(value) for name, value in request.headers if name.lower() == "content-type"]
    secret = [
        value for name, value in request.headers if is_secret_name(name) or name.lower().endswith("-key")
    ]
    if in_text(_sample(request.path).decode(errors="replace")):
        secret.append(request.path)
    sources = {slot.kind for value in secret for slot in value.slots}
    elsewhere = plan.connection.cookie_jar or plan.connection.cert or in_text(body.decode(errors="replace"))
    typed = "typed" if secret else "unknown" if elsewhere else ""
    return RequestFacts(
        method=request.method,
        secure=plan.targets[request.target].origin.scheme == "https",
        body="json" if _JSON.match(body) else "form" if _FORM.fullmatch(body) else "other" if body else "",
        content_type=types[0].decode(errors="replace") if types else None,
        credentials="journey" if "captured" in sources else "setup" if "shared" in sources else typed,
        expires_at=_expiry(secret),
        listens=bool(request.listen_s),
    )


def _sample(text: Text) -> bytes:
    """Its start, with a long number for each template field."""
    return b"1234".join(piece[:4096] for piece in text.pieces[:100])


def _expiry(values: list[Text]) -> float | None:
    """Only if there is one JWT: of two, either may be the one that counts."""
    found = [claims for value in values for claims in _JWT_CLAIMS.findall(_sample(value))]
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        [claims] = found
        return msgspec.json.decode(base64.urlsafe_b64decode(claims + b"=="), type=_Claims).exp
    return None
