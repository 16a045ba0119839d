"""The tables behind a run's headline figures."""

from collections.abc import Callable, Sequence
from http import HTTPStatus

from PySide6.QtWidgets import QSizePolicy

from ....engine.analysis.findings.likely_causes import words_of
from ....engine.analysis.plots.run_view import RunView
from ....engine.analysis.run.figures import Distribution
from ....engine.analysis.run.hosts import describe_clock, describe_use
from ....engine.analysis.run.requirements import describe_measured
from ....engine.analysis.run.server_timing import breakdown_of
from ....engine.analysis.summary import Part
from ....engine.host.canaries import CANARIES
from ....engine.model.run.records import Outcome
from ....engine.model.run.run import MOSTLY_FAILED, describe_commit
from ....engine.model.units import format_bytes, format_ms, format_rate, format_share
from ...widgets.card import Card
from ...widgets.controls import code_view
from ...widgets.picker import Picker
from ...widgets.table import Cell, FigureTable, Row, Table

_OUTPUT = "Server output"
_CLOCK = (
    "How far its clock is from this machine's, which does no harm, ± how far its schedule can have been off."
)
_PHRASES = {str(status.value): status.phrase for status in HTTPStatus}


class RunDetails(Card):
    def __init__(self) -> None:
        super().__init__("Details")
        self._view: RunView | None = None
        self.topics: list[str] = []
        self.topic = Picker("Details to show")
        self.table = FigureTable("Details")
        self.output = code_view("", _OUTPUT)
        self.header.insertWidget(self.header.count() - 1, self.topic)
        for widget in (self.table, self.output):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self.body.addWidget(widget, 1)
        self._wanted: str | None = None  # the user's choice, which holds from one run to the next
        self.topic.activated.connect(self._choose)
        self.show_view(None)

    def show_view(self, view: RunView | None) -> None:
        self._view = view
        self.topics = topics = [name for name, make in _TABLES.items() if view and make(view)[1]]
        topics += [_OUTPUT] if view and view.info.server_output else []
        self.topic.set_choices(
            [(name, name) for name in topics], self._wanted or (view and _first_topic(view))
        )
        self._fill()

    def _choose(self) -> None:
        self._wanted = self.topic.value
        self._fill()

    def _fill(self) -> None:
        view, topic = self._view, self.topic.value
        self.output.setVisible(topic == _OUTPUT)
        self.table.setVisible(topic != _OUTPUT)
        if not view or not topic:
            self.table.set_rows([""], [[Cell("Outcomes, statuses and timings appear here.", "faint")]])
        elif topic != _OUTPUT:
            self.table.set_rows(*_TABLES[topic](view))
        elif self.output.toPlainText() != view.info.server_output:
            self.output.setPlainText(view.info.server_output)


def _first_topic(view: RunView) -> str:
    """Until the user chooses one."""
    if view.summary.errors and (view.summary.requests.error_share or 0) >= MOSTLY_FAILED:
        return "Error causes"
    return "Server-Timing" if view.summary.server_timing_ms else "Outcomes"


def _outcomes(view: RunView) -> Table:
    summary, total = view.summary, view.summary.requests.scheduled

    def counted(name: str, count: int, bad: bool, tip: str = "") -> Row:
        share = format_share(count / total) if total else ""
        return [Cell(name, "failure" if bad else "text", tip=tip), f"{count:,}", Cell(share, "muted")]

    rows = [
        counted(outcome_name(outcome), count, outcome not in (Outcome.OK, Outcome.UNFINISHED))
        for outcome in Outcome
        if (count := getattr(summary.requests, outcome.key))
    ]
    rows += [
        counted(f"Status {code} {_PHRASES.get(code, '')}".strip(), count, int(code) >= 400)
        for code, count in summary.status_codes.items()
    ]
    if summary.cache:
        rows.append(
            [
                "Cache hits",
                f"{summary.cache.hit_ms.count:,}",
                Cell(format_share(summary.cache.hit_ratio), "muted"),
            ]
        )
    size = summary.bytes
    if size.received:
        per_s = f"{format_bytes(size.received_per_s)}/s" if size.received_per_s else ""
        rows.append(["Received", format_bytes(size.received), Cell(per_s, "muted")])
        rows.append(["Each reply", format_bytes(size.per_reply), ""])
    if size.sent:
        rows.append(["Sent", format_bytes(size.sent), ""])
    return ("", "", ""), rows, 1


def outcome_name(outcome: Outcome) -> str:
    return outcome.key.replace("_", " ").capitalize().replace("Ok", "OK").replace("Http", "HTTP")


def _figures(distribution: Distribution, names: Sequence[str]) -> list[str]:
    return ["≥ " * (name in distribution.at_least) + format_ms(distribution.figure(name)) for name in names]


def _timings(view: RunView) -> Table:
    summary, names = view.summary, ("mean", "p50", "p99", "max")
    found = {"Response": summary.response_ms, "Service": summary.service_ms, "Send lag": summary.send_lag_ms}
    found |= {"TLS" if name == "tls" else name.title(): phase for name, phase in summary.phases_ms.items()}
    if summary.stream:
        found |= {"First event": summary.stream.first_event_ms, "Event gap": summary.stream.gap_ms}
    if summary.cache:
        found |= {"Hits": summary.cache.hit_ms, "Misses": summary.cache.miss_ms}
    known = {name: each for name, each in found.items() if any(each.figure(n) is not None for n in names)}
    return ("", *names), [[name, *_figures(each, names)] for name, each in known.items()], 1


def _server_timing(view: RunView) -> Table:
    breakdown = breakdown_of(view.summary.server_timing_ms, view.summary.unexplained_ms)
    rows: list[Row] = [
        [
            Cell(
                row.name,
                "text" if row.is_entry else "muted",
                tip=row.name if row.is_entry else f"{row.name}. {breakdown.note}",
            ),
            Cell(format_share(row.share), "muted", bar=(row.share or 0, 0 if row.is_entry else "faint")),
            *_figures(row.figures, ("p50", "p99")),
        ]
        for row in breakdown.rows
    ]
    return ("", "of response", "p50", "p99"), rows, 2


def _causes(view: RunView) -> Table:
    rows: list[Row] = [
        [
            Cell(error.cause, tip=f"{error.cause}: {error.example}"),
            Cell(words_of(error.example_body or "") or error.example, "muted", tip=error.example_body or ""),
            Cell(f"{error.count:,}", tip="In the whole run, with its warm-up"),
        ]
        for error in view.summary.errors
    ]
    return ("Cause", "Example", "In all"), rows, 2


def _parts(parts: Sequence[Part]) -> Table:
    rows: list[Row] = [
        [
            part.name,
            format_rate(part.rate.completed),
            *_figures(part.response_ms, ("p50", "p99")),
            Cell(format_share(part.requests.error_share), "failure" if part.requests.failed else "muted"),
        ]
        for part in parts
    ]
    return ("", "ok", "p50", "p99", "errors"), rows, 1


def _journeys(view: RunView) -> Table:
    rows: list[Row] = [
        [
            Cell(each.name, tip=f"{each.name}: from its due time to its last reply, less thinking"),
            f"{each.started:,}",
            Cell(f"{each.completed:,}", "failure" if each.failed else "text", tip=f"{each.failed:,} failed"),
            *_figures(each.response_ms, ("p50", "p99")),
        ]
        for each in view.summary.journeys
    ]
    return ("", "started", "completed", "p50", "p99"), rows, 1


def _setup(view: RunView) -> Table:
    rows: list[Row] = [
        [
            Cell(step.name, tip=f"{step.name}: counted apart from the load"),
            Cell(", ".join(step.captures), "muted"),
            f"{step.requests:,}",
            Cell(f"{step.failed:,}", "failure" if step.failed else "muted", tip=step.error),
            format_ms(step.max_ms),
        ]
        for step in view.info.setup
    ]
    return ("", "captures", "sent", "failed", "max"), rows, 2


def _host_engines(view: RunView) -> Table:
    rows: list[Row] = [
        [
            Cell(
                host.name,
                "failure" if record.failure else "text",
                tip=record.failure or f"{host.name}: {record.system}",
            ),
            str(host.workers),
            describe_use(host)[1],
            Cell(describe_clock(host.clock_offset_ms, host.clock_error_ms), "muted", tip=_CLOCK),
        ]
        for host, record in zip(view.summary.engine.hosts, view.info.hosts, strict=False)
    ]
    return ("", "workers", "busy", "clock"), rows, 1


def _processes(view: RunView) -> Table:
    use, rows = view.summary.server, list[Row]()
    for each in use.processes if use else ():
        cpu = f"{each.cpu_percent:.0f}%", format_ms(each.cpu_ms_per_request)
        rows.append([each.name, *cpu, format_bytes(each.memory_bytes)])
    if use and len(rows) > 1:
        rows.append(
            [Cell("Together", "muted"), f"{use.cpu_percent:.0f}%", format_ms(use.cpu_ms_per_request), ""]
        )
    return ("", "CPU", "a request", "memory"), rows, 1


def _requirements(view: RunView) -> Table:
    rows: list[Row] = [
        [
            each.expression,
            describe_measured(each),
            Cell("met", "good") if each.met else Cell("not met", "failure"),
        ]
        for each in view.summary.requirements
    ]
    return ("", "", ""), rows, 1


def _environment(view: RunView) -> Table:
    info, machine = view.info, view.info.environment
    facts = {
        "Started": info.started and f"{info.started.astimezone():%Y-%m-%d %H:%M:%S}",
        "Made by": f"{info.source} {info.version}",
        "Transport": info.transport,
        "Workers": info.workers,
        "Addresses": ", ".join(info.addresses),
        "Server": info.server_name,
        "Commit": describe_commit(info.commit, info.branch),
        "Limited by": view.summary.limited_by,
        "Note": info.note,
        "File": view.summary.file,
    }
    if machine:
        facts |= (
            {"Sent from": info.sent_from, "Followed on": machine.host}
            if info.hosts
            else {"Host": machine.host}
        )
        facts |= {
            key.replace("_", " ").capitalize().replace("Cpu", "CPU"): text
            for key, text in machine.facts.items()
        }
        facts |= {
            CANARIES[k][0]: f"{v:,.4g} {CANARIES[k][1]}" for k, v in machine.canaries.items() if k in CANARIES
        }
    return ("", ""), [[Cell(name, "muted"), str(fact)] for name, fact in facts.items() if fact], 2


_TABLES: dict[str, Callable[[RunView], Table]] = {
    "Outcomes": _outcomes,
    "Timings": _timings,
    "Server-Timing": _server_timing,
    "Error causes": _causes,
    "Requirements": _requirements,
    "Stages": lambda view: _parts(view.summary.stages),
    "Requests": lambda view: _parts(view.summary.by_request),
    "Journeys": _journeys,
    "Set-up": _setup,
    "Header values": lambda view: _parts(view.summary.by_header),
    "Hosts": lambda view: _parts(view.summary.by_host),
    "Host engines": _host_engines,
    "Server CPU": _processes,
    "Environment": _environment,
}
