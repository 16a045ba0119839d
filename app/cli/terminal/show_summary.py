"""A run's summary in the terminal."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from ....engine.analysis.findings.likely_causes import words_of
from ....engine.analysis.run.figures import Counts, Distribution
from ....engine.analysis.run.hosts import describe_clock, describe_use
from ....engine.analysis.run.journeys import JourneyFigures
from ....engine.analysis.run.patterns import describe_modes
from ....engine.analysis.run.requirements import describe_measured
from ....engine.analysis.run.server_timing import breakdown_of
from ....engine.analysis.run.server_use import describe_processes
from ....engine.analysis.run.stalls.stall import describe_stalls
from ....engine.analysis.summary import Part, Summary, describe_course
from ....engine.model.plain_text import plain
from ....engine.model.run.records import Outcome
from ....engine.model.units import NO_DATA, format_bytes, format_ms, format_rate, format_seconds, format_share
from .output import console
from .tables import print_facts, print_findings, print_table

_MOST_REPLIES = 5
_COLUMNS = ("mean", "p50", "p90", "p95", "p99", "p99.9", "max")


def print_summary(summary: Summary) -> None:
    title = f"{summary.name} / {summary.variant}" if summary.variant else summary.name
    console.print(Text.assemble((plain(title), "bold"), (f"  {plain(summary.id[:8])}", "dim")))
    print_facts(_facts(summary))
    _print_latencies(summary)
    _print_server_timing(summary)
    for heading, parts in (
        ("Stage", summary.stages),
        ("Request", summary.by_request),
        ("Header value", summary.by_header),
        ("Outcome", summary.by_outcome),
    ):
        if len(parts) > 1:
            _print_parts(heading, parts)
    if summary.by_host:
        _print_hosts(summary)
    if summary.journeys:
        _print_journeys(summary.journeys)
    if summary.requirements:
        console.print()
    for result in summary.requirements:
        state = ("met    ", "green") if result.met else ("NOT MET", "bold red")
        console.print(
            Text.assemble(state, f"  {plain(result.expression)} (measured: {describe_measured(result)})")
        )
    print_findings(summary.findings)
    _print_failed_replies(summary)
    if summary.file:
        console.print(f"\nFile: {plain(summary.file)}", style="dim", soft_wrap=True)


def _joined(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def _facts(summary: Summary) -> Iterable[tuple[str, str]]:
    rate, engine, size, cache = summary.rate, summary.engine, summary.bytes, summary.cache
    window = summary.window_s
    loop = {"open": "open loop", "closed": "closed loop (waits for replies, so it understates stalls)"}
    yield "Run", _joined(
        summary.status,
        loop.get(summary.loop or ""),
        window and f"{format_seconds(window[0])} to {format_seconds(window[1])}",
        summary.source != "loadlens" and f"imported from {summary.source}",
    )  # fmt: skip
    yield "Requests", _requests(summary.requests)
    yield "Set-up", summary.setup.text if summary.setup else ""
    yield "Statuses", _joined(*(f"{count:,} × {status}" for status, count in summary.status_codes.items()))
    rates = (("ok", rate.completed), ("sent", rate.sent), ("asked for", rate.target))
    yield (
        "Throughput",
        _joined(*(f"{format_rate(value)} {name}" for name, value in rates if value is not None)),
    )
    if stream := summary.stream:
        yield (
            "Events",
            _joined(f"{stream.events:,}", stream.events_per_s and format_rate(stream.events_per_s)),
        )
    if size.received is not None:
        per_reply = size.per_reply and f"{format_bytes(size.per_reply)} a reply"
        per_s = size.received_per_s and f"{format_bytes(size.received_per_s)}/s"
        yield "Received", _joined(format_bytes(size.received), per_reply, per_s)
    if engine.transport:
        workers = f"{engine.workers} {'worker' if engine.workers == 1 else 'workers'}"
        if names := [host.name for host in engine.hosts]:
            workers += f" on {len(names)} hosts" if len(names) > 1 else f" on {names[0]}"
        used = (
            engine.cpu_percent is not None
            and f"CPU {engine.cpu_percent:.0f}%, busy {engine.busy_percent:.0f}%"
        )
        resent = engine.resent and f"{engine.resent:,} unprocessed and sent again"
        yield "Engine", _joined(f"{engine.transport} transport", workers, used, resent, *engine.addresses)
    for number, line in enumerate(describe_processes(summary.server)):
        yield "" if number else "Server", line
    yield "Limited by", summary.limited_by or ""
    if cache:
        yield "Cache", f"{format_share(cache.hit_ratio)} hits, by {cache.header}"
    if summary.window_s and summary.by_outcome:
        yield "Modes", describe_modes(summary.modes) or "not enough data"
    yield "Stalls", describe_stalls(summary.stalls) if summary.stalls else ""
    yield "Trend", describe_course(summary)


def _requests(counts: Counts) -> str:
    if counts.scheduled is None:
        return ""
    outcomes = _joined(
        *(f"{n:,} {o.key.replace('_', ' ')}" for o in Outcome if (n := getattr(counts, o.key)))
    )
    return f"{counts.scheduled:,}" + (f": {outcomes}" if outcomes else "")


def _cell(distribution: Distribution, name: str) -> str:
    return ("≥" if name in distribution.at_least else "") + format_ms(distribution.figure(name))


def _print_latencies(summary: Summary) -> None:
    rows = {"Response": summary.response_ms, "Service": summary.service_ms, "Send lag": summary.send_lag_ms}
    rows |= {"TLS" if name == "tls" else name.title(): phase for name, phase in summary.phases_ms.items()}
    if summary.stream:
        rows |= {"First event": summary.stream.first_event_ms, "Event gap": summary.stream.gap_ms}
    if summary.cache:
        rows |= {"Hits": summary.cache.hit_ms, "Misses": summary.cache.miss_ms}
    cells = [[name, *(_cell(row, column) for column in _COLUMNS)] for name, row in rows.items()]
    cells = [row for row in cells if set(row[1:]) != {NO_DATA}]
    if not cells:
        return
    print_table(["", *(name + "*" * (name in summary.few_samples) for name in _COLUMNS)], cells)
    notes = [
        summary.few_samples and "* rests on fewer than ten requests",
        (summary.response_ms.at_least and "≥ at least: some requests got no reply")
        or (
            summary.stream
            and summary.stream.first_event_ms.at_least
            and "≥ at least: some streams sent no event"
        ),
    ]
    if any(notes):
        console.print("   ".join(str(note) for note in notes if note), style="dim")


def _print_server_timing(summary: Summary) -> None:
    breakdown, names = (
        breakdown_of(summary.server_timing_ms, summary.unexplained_ms),
        ("mean", "p50", "p99", "max"),
    )
    if breakdown.rows:
        print_table(
            ["Server-Timing", "share", *names],
            (
                [
                    Text(row.name, "" if row.is_entry else "italic"),
                    format_share(row.share),
                    *(_cell(row.figures, name) for name in names),
                ]
                for row in breakdown.rows
            ),
        )
        console.print(breakdown.note, style="dim")


def _print_failed_replies(summary: Summary) -> None:
    """The finding quotes that of the commonest cause, and these are the next."""
    told = " ".join(finding.message for finding in summary.findings)
    errors = sorted(summary.errors, key=lambda error: -error.count) if summary.requests.failed else []
    replies = [(error.cause, words_of(error.example_body or "")) for error in errors]
    if untold := [(cause, text) for cause, text in replies if text and f"The reply: {text}" not in told]:
        console.print("\nReplies that failed:", style="dim")
        print_facts(untold[:_MOST_REPLIES])


def _print_journeys(journeys: Sequence[JourneyFigures]) -> None:
    print_table(
        ["Journey", "started", "completed", "failed", "p50", "p99", "max"],
        (
            [
                each.name,
                *(f"{count:,}" for count in (each.started, each.completed, each.failed)),
                *(_cell(each.response_ms, name) for name in ("p50", "p99", "max")),
            ]
            for each in journeys
        ),
    )
    console.print("A journey's time runs from its due time to its last reply, less thinking.", style="dim")


def _print_hosts(summary: Summary) -> None:
    if len(summary.by_host) > 1:
        _print_parts("Host", summary.by_host)
    print_table(
        ["Host", "workers", "CPU", "busy", "clock"],
        (
            [
                host.name,
                str(host.workers),
                *describe_use(host),
                describe_clock(host.clock_offset_ms, host.clock_error_ms),
            ]
            for host in summary.engine.hosts
        ),
    )


def _print_parts(heading: str, parts: Sequence[Part]) -> None:
    print_table(
        [heading, "requests", "errors", "ok", "p50", "p99", "max"],
        (
            [
                part.name,
                f"{part.requests.scheduled:,}",
                format_share(part.requests.error_share),
                format_rate(part.rate.completed),
                *(_cell(part.response_ms, name) for name in ("p50", "p99", "max")),
            ]
            for part in parts
        ),
    )
