"""Collects what happened to each request until the next report. The parent does all the binning."""

import struct

from ..model.run.records import UNKNOWN, Outcome
from ..model.run.run import ErrorCause
from .inspector import Inspected, Inspector
from .replies.causes import Cause
from .replies.labels import Labeler
from .replies.reply import Receiver
from .replies.reply_body import decoded
from .requests.requests import ROW_TAIL, RequestKind

# records.ROW: due, sent, first byte, done, bytes received, status, outcome, label, queued, and the tail.
ROW = struct.Struct(f"<qqqqqHBBB{ROW_TAIL.size}s")
_OUTCOME_AT = struct.calcsize("<qqqqqH") - ROW.size  # from a row's end
_OK = Outcome.OK  # looking up a member costs as much as a check


class Ledger:
    def __init__(self, split_header: str) -> None:
        self.rows = bytearray()  # always this object: channels hold it too
        self.labeler = Labeler(split_header)
        self.inspector = Inspector(self.rows)
        self.secrets: list[bytes] = []  # that journeys have captured
        self.resent = 0
        self.streams_per_connection: int | None = None
        self._last_cause = ""
        self._counts: dict[str, int] = {}
        self._examples: dict[str, tuple[str, bool]] = {}

    def judge(self, kind: RequestKind, status: int, receiver: Receiver) -> Outcome:
        """The outcome of a reply that has a check or an error status. An expected status is no error."""
        if status not in kind.expect_status and (status >= 400 or kind.expect_status):
            name = f"HTTP {status}" if status >= 400 else "unexpected status"
            self.blame(Cause(name, "" if name in self._examples else receiver.reply().line()), kind)
            return Outcome.HTTP_ERROR if status >= 400 else Outcome.CHECK_FAILED
        expected, exact, body = kind.expect_body, kind.exact_body, receiver.body
        if not (expected or exact):
            return _OK
        # Reading a header costs more than the check, and no compressed body is ASCII throughout.
        if (expected == body if exact else expected in body) and body.isascii():
            return _OK
        body = decoded(receiver.reply(), body)
        if expected == body if exact else expected in body:
            return _OK
        name = "the body is not the expected text" if exact else "expected text not in the body"
        self.blame(Cause(name, f"status {status}"), kind)
        return Outcome.CHECK_FAILED

    def inspect(self, channel: Inspected, status: int, outcome: int, now_ns: int) -> int:
        """Follows `judge`, and returns the outcome as it then stands."""
        problem = self.inspector.end(channel, status, now_ns, self._last_cause if outcome else "")
        if not problem:
            return outcome
        self.blame(problem, channel.kind)
        return Outcome.CHECK_FAILED

    def blame(self, cause: Cause, kind: RequestKind, count: int = 1) -> None:
        self._last_cause = cause.name
        self._counts[cause.name] = self._counts.get(cause.name, 0) + count
        if cause.name not in self._examples:
            self._examples[cause.name] = (": ".join(filter(None, (kind.title, cause.detail))), cause.local)

    def never_left(
        self, kind: RequestKind, due_ns: int, now_ns: int, outcome: Outcome, cause: Cause | None
    ) -> None:
        tail = kind.tail(0)
        self.rows += ROW.pack(due_ns, UNKNOWN, UNKNOWN, now_ns, 0, 0, outcome, 0, 1, tail)
        if cause:
            self.blame(cause, kind)

    def last_outcome(self) -> int:
        """In a pool's `on_done` or `on_refused`, that of the request that has just ended."""
        return self.rows[_OUTCOME_AT]

    def fail_last_check(self, cause: Cause, channel: Inspected, kind: RequestKind) -> None:
        """In `on_done`: the reply was ok, but lacks what was wanted of it."""
        self.rows[_OUTCOME_AT] = Outcome.CHECK_FAILED
        self.blame(cause, kind)
        self.inspector.show(channel, cause.name, channel.reply().status)

    def take_rows(self) -> bytes:
        rows = bytes(self.rows)
        self.rows.clear()
        return rows

    def take_secrets(self) -> list[bytes]:
        secrets, self.secrets = self.secrets, []
        return secrets

    def take_errors(self) -> list[ErrorCause]:
        counts, self._counts = self._counts, {}
        return [ErrorCause(name, count, *self._examples[name]) for name, count in counts.items()]
