"""Collects what happened to each request until the next report. The parent does all the binning."""

import struct

from ...model.run.records import UNKNOWN, Outcome
from ...model.run.run import ErrorCause
from ..requests.requests import ROW_TAIL, RequestKind
from .causes import Cause
from .labels import Labeler
from .reply_body import decoded

# records.ROW: due, sent, first byte, done, bytes received, status, outcome, label, queued, and the tail.
ROW = struct.Struct(f"<qqqqqHBBB{ROW_TAIL.size}s")
# The same, with the four fields in its middle packed beforehand.
ROW_MIDDLE = struct.Struct("<qHBB")
SHORT_ROW = struct.Struct(f"<qqqq{ROW_MIDDLE.size}sB{ROW_TAIL.size}s")
NEVER_SENT = Cause("never sent", "waited a whole timeout in our queue")


class Ledger:
    keeps_bodies = False

    def __init__(self, split_header: str) -> None:
        self.rows = bytearray()  # always this object: channels hold it too
        self.labeler = Labeler(split_header)
        self._counts: dict[str, int] = {}
        self._examples: dict[str, tuple[str, bool]] = {}

    def judge(self, kind: RequestKind, status: int, reply: bytes, body: bytes) -> Outcome:
        """The outcome of a reply that has a check or an error status. An expected status is no error."""
        if status not in kind.expect_status:
            line = reply[:100].partition(b"\r")[0].decode(errors="replace")
            if status >= 400:
                self.blame(Cause(f"HTTP {status}", line), kind)
                return Outcome.HTTP_ERROR
            if kind.expect_status:
                self.blame(Cause("unexpected status", line), kind)
                return Outcome.CHECK_FAILED
        if kind.expect_body and kind.expect_body not in decoded(reply, body):
            self.blame(Cause("expected text not in the body", f"status {status}"), kind)
            return Outcome.CHECK_FAILED
        return Outcome.OK

    def blame(self, cause: Cause, kind: RequestKind, count: int = 1) -> None:
        self._counts[cause.name] = self._counts.get(cause.name, 0) + count
        if cause.name not in self._examples:
            self._examples[cause.name] = (": ".join(filter(None, (kind.title, cause.detail))), cause.local)

    def never_left(
        self, kind: RequestKind, due_ns: int, now_ns: int, outcome: Outcome, cause: Cause | None
    ) -> None:
        tail = ROW_TAIL.pack(0, kind.number, 1, UNKNOWN, UNKNOWN)
        self.rows += ROW.pack(due_ns, UNKNOWN, UNKNOWN, now_ns, 0, 0, outcome, 0, 1, tail)
        if cause:
            self.blame(cause, kind)

    def take_rows(self) -> bytes:
        rows = bytes(self.rows)
        self.rows.clear()
        return rows

    def take_errors(self) -> list[ErrorCause]:
        counts, self._counts = self._counts, {}
        return [ErrorCause(name, count, *self._examples[name]) for name, count in counts.items()]
