"""Holds what a relay says to the run that it was given, so that no host can damage the file or exhaust us."""

import numpy as np

from ...load.protocol import Plan, Reached, SetupSent
from ...load.replies.labels import AGE_ZERO
from ...model import limits
from ...model.run import reply_data
from ...model.run.records import (
    FIRST_LABELS,
    JOURNEY_HISTOGRAM,
    LEVELS,
    METRICS,
    TICK_NS,
    TICK_S,
    UNKNOWN,
    Outcome,
    Tally,
)
from ...store.run.parts import KINDS_OF_TIME, BinnedPart
from ...store.run.schema import MOST_TICKS
from ..collecting.host_reader import HostReport
from ..collecting.reply_labels import UNSETTLED
from ..collecting.standings import UNDER_WAY, News, Standing
from .messages import Assignment

_AHEAD_S, _DRIFT = 10.0, 0.01  # by which a host's clock may be ahead of ours
_EARLY_NS = -60 * 10**9  # a Stop may come before the start
_MOST = 2**40  # of anything that is counted
_MOST_NAMES = limits.SERVER_TIMING_NAMES + 50
_MOST_NEWS, _MOST_CHARS, _MOST_HEADERS = 10_000, 2**16, 50
_NAMED = (reply_data.STREAM, reply_data.SERVER_TIMING, "unexplained:")
_GAUGES = ("bytes_received", "in_flight", "backlog", "connections", "oldest_ms", "capped")


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} cannot be right")


def _within(values: np.ndarray, lowest: float, end: float) -> bool:
    return not len(values) or bool(lowest <= values.min() and values.max() < end)


class HostChecker:
    """For one host. Each method raises ValueError."""

    def __init__(self, plan: Plan, given: Assignment) -> None:
        self._plan, self._given = plan, given
        self._running = set(given.own_workers)
        self._names: set[str] = set(METRICS) | {JOURNEY_HISTOGRAM}
        self._labels = list(FIRST_LABELS)
        self._settled = self._end = 0  # ticks
        self._reports = 0

    @property
    def done(self) -> bool:
        return not self._running

    def check_reached(self, reached: Reached) -> None:
        fits = all(
            len(a.host) <= 300 and a.host.isprintable() and 0 <= a.port < 2**16 for a in reached.addresses
        )
        _require(fits and len(reached.addresses) == len(self._plan.targets), "the addresses")

    def check_setup(self, sent: SetupSent) -> None:
        _require(
            not self._given.first_worker and 0 <= sent.step < len(self._plan.setup), "the step of set-up"
        )
        _require(0 <= sent.elapsed_ms < _MOST and len(sent.cause) <= _MOST_CHARS, "the reply to set-up")

    def check_report(self, report: HostReport, elapsed_s: float) -> None:
        _require(self._running, "a report after the last")
        self._end = min(int((elapsed_s * (1 + _DRIFT) + _AHEAD_S) / TICK_S), MOST_TICKS)
        self._reports += 1
        _require(self._reports <= self._end + self._given.workers, "so many reports")
        _require(report.labels[: len(self._labels)] == self._labels, "the labels")
        self._labels = report.labels
        self._check_part(report.part)
        self._check_unsettled(report.unsettled, report.part)
        self._check_news(report.news)
        _require(0 <= report.doubtful_misses < _MOST, "the count of misses")
        _require(all(len(each) <= limits.CAPTURED_BYTES for each in report.secrets), "a captured value")
        _require(self._settled * TICK_NS <= report.settled_ns < self._end * TICK_NS, "the time")
        heard = {each.worker for each in report.standings}
        _require(heard | set(report.lost) == set(self._given.own_workers), "the workers")
        for standing in report.standings:
            self._check_standing(standing)
        self._running -= {
            *report.lost,
            *(each.worker for each in report.standings if each.end_ns is not None),
        }
        self._settled = report.settled_ns // TICK_NS

    def _check_part(self, part: BinnedPart) -> None:
        _require(0 <= part.first_tick <= self._end - len(part.ticks), "the ticks")
        gauges = np.array([part.ticks[name] for name in _GAUGES])
        _require(not ((gauges < 0) | (gauges > _MOST)).any(), "a gauge")
        _require(
            all(self._settled <= t < self._end and kind < KINDS_OF_TIME for t, kind in part.times), "a tick"
        )
        for tick, tally in part.tallies:
            first = self._settled - (0 if tick < self._given.fine_ticks else self._settled % LEVELS[1])
            _require(first <= tick < self._end, "the time of a histogram")
            self._check_tally(tally)
        self._check_rows(part.rows)
        labels = part.rows["label"]
        _require(((labels < len(self._labels)) | (labels == UNSETTLED)).all(), "a label")
        for name, rows in part.series.items():
            _require(_within(rows["at_s"], (self._settled - 1) * TICK_S, self._end * TICK_S), "a time")
            if name == "workers":
                own = self._given.own_workers
                usage = np.array([rows[f"{kind}_percent"] for kind in ("cpu", "busy", "waiting")])
                _require(
                    _within(rows["worker"], own.start, own.stop) and not np.isinf(usage).any(), "a worker"
                )
            else:
                _require(_within(rows["span"], 0, len(self._plan.spans)), "a stage")
                _require(_within(rows["request"], 0, len(self._plan.requests)), "a request")

    def _check_tally(self, tally: Tally) -> None:
        span, request, _, status, label = tally.group
        _require(0 <= span < len(self._plan.spans) and 0 <= request < len(self._plan.requests), "a request")
        _require(0 <= status < 2**16 and (0 <= label < len(self._labels) or label == UNSETTLED), "a label")
        _require(0 <= tally.sent <= tally.count == tally.histogram("response").count < _MOST, "a count")
        _require(0 <= tally.bytes_sent < _MOST and 0 <= tally.bytes_received < _MOST, "a count of bytes")
        times_ns = (tally.last_done_ns, tally.last_sent_ns, tally.first_done_ns if tally.count else 0)
        _require(
            min(*times_ns, tally.first_done_ns) >= UNKNOWN and max(times_ns) < self._end * TICK_NS, "a time"
        )
        for name in tally.histograms.keys() - self._names:
            _require(name.startswith(_NAMED) and len(self._names) < _MOST_NAMES, "the name of a histogram")
            self._names.add(name)

    def _check_rows(self, rows: np.ndarray) -> None:
        if not len(rows):
            return
        end_ns = self._end * TICK_NS
        _require(_within(rows["due_ns"], self._settled * TICK_NS, end_ns), "a due time")
        times_ns = np.array([rows[f"{name}_ns"] for name in ("sent", "first_byte", "done")])
        _require(_within(times_ns, UNKNOWN, end_ns), "a time")
        _require(rows["request"].max() < len(self._plan.requests), "a request")
        _require(rows["outcome"].max() < len(Outcome), "an outcome")

    def _check_unsettled(self, rows: np.ndarray, part: BinnedPart) -> None:
        if len(rows):
            self._check_rows(rows)
            ticks = rows["due_ns"] // TICK_NS - part.first_tick
            _require(_within(ticks, 0, len(part.ticks)) and (rows["label"] == AGE_ZERO).all(), "a label")

    def _check_standing(self, standing: Standing) -> None:
        end_ns = self._end * TICK_NS
        times_ns = (standing.at_ns, standing.oldest_due_ns, standing.end_ns or 0)
        _require(min(times_ns) > _EARLY_NS and max(times_ns) < end_ns, "a worker's time")
        counts = (standing.queued, standing.pending, standing.thinking, standing.resent, *standing.positions)
        _require(
            all(0 <= each < _MOST for each in (*counts, standing.streams_per_connection or 0)), "a count"
        )
        _require(len(standing.positions) <= len(self._plan.targets), "a worker's queues")
        _require(len(standing.split_header) <= _MOST_CHARS, "a header's name")
        if len(rows := np.frombuffer(standing.under_way, UNDER_WAY)):
            _require(_within(rows["due_ns"], 0, end_ns) and rows["sent_ns"].max() < end_ns, "a due time")
            _require(rows["request"].max() < len(self._plan.requests), "a request")

    def _check_news(self, news: News) -> None:
        _require(max(map(len, (news.errors, news.examples, news.pauses))) <= _MOST_NEWS, "so much news")
        for error in news.errors:
            fits = len(error.cause) <= _MOST_CHARS and len(error.example) <= _MOST_CHARS
            _require(fits and 0 <= error.count < _MOST and error.example_body is None, "an error")
        for example in news.examples:
            reply = example.reply
            texts = (reply.detail, reply.body or "", *reply.headers.values(), *example.secrets)
            fits = len(reply.headers) <= _MOST_HEADERS and all(
                len(name) <= _MOST_CHARS for name in reply.headers
            )
            _require(fits and all(len(text) <= limits.REPLY_HEAD_BYTES for text in texts), "an example")
            _require(
                0 <= reply.request < len(self._plan.requests) and 0 <= (reply.quiet_s or 0) < _MOST,
                "a request",
            )
        for pause in news.pauses:
            fits = 0 <= pause.start_s < self._end * TICK_S and 0 <= pause.duration_s < _MOST
            _require(fits and pause.worker in self._given.own_workers and pause.in_flight >= 0, "a pause")
