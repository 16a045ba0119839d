"""The same workers' reports give the same run, whether this machine bins them or relays do."""

import random
from collections import Counter

import msgspec
import numpy as np
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.load.protocol import (
    EVENTS,
    LEAST_EXPLAINED,
    MOST_EXPLAINED,
    TIMING,
    Details,
    Example,
    framed,
)
from loadlens.engine.load.replies.labels import AGE_ZERO, AGED_MISS
from loadlens.engine.model.run import reply_data
from loadlens.engine.model.run.example_reply import ExampleReply
from loadlens.engine.model.run.hosts import host_histogram
from loadlens.engine.model.run.records import ENDED_JOURNEY, FIRST_LABELS, METRICS, UNKNOWN, Outcome
from loadlens.engine.model.run.run import EnginePause, ErrorCause
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.hosts.messages import FROM_RELAY
from loadlens.engine.store.run.run_file import open_run
from support.relayed import Relayed, reports_of, rows_at

TICKS, RATE, SECRET = 22, 1000, "hunter2-hunter2"


def scenario_of(plain, raw=False, warmup_s=0.45):
    url = "http://127.0.0.1:1/"
    return from_data(
        {
            "request": [{"url": f"{url}{n}"} for n in range(plain)],
            "journey": [{"name": "visit", "step": [{"url": f"{url}in"}, {"url": f"{url}out"}]}],
            "load": {"rate": RATE, "duration": 2 - warmup_s, "warmup": warmup_s},
            "engine": {"workers": 2, "raw": raw},
        }
    )


def worker_reports(worker, plain, start_ns):
    """A bit of everything. Each worker has its own numbers for labels, and only the first sees a plain miss."""
    generator = np.random.default_rng(worker)
    rows = rows_at(np.arange(worker, 2 * RATE, 4) * (10**9 // RATE), generator, 30, 0.9)
    rows["request"] = generator.choice([0, plain, plain + 1], len(rows))
    rows["label"] = generator.choice([3, 4, AGE_ZERO, AGED_MISS], len(rows))
    if not worker:
        rows["request"][0], rows["label"][0] = 0, 0
        rows["done_ns"][0] = rows["first_byte_ns"][0] = rows["sent_ns"][0] + 1
    for outcome, status, first in ((Outcome.HTTP_ERROR, 503, 7), (Outcome.CONNECTION_ERROR, 0, 9)):
        rows["outcome"][first::50], rows["status"][first::50] = outcome, status
    labels = [*FIRST_LABELS, *(["east", SECRET] if worker < 2 else [SECRET, "west"])]

    def dress(tick, ended):
        begun = ended[(ended["request"] == plain) & (ended["outcome"] == Outcome.OK)]
        journeys = np.zeros(len(begun), ENDED_JOURNEY)
        journeys["due_ns"], journeys["request"] = begun["due_ns"], plain
        journeys["response_ns"] = begun["done_ns"] - begun["due_ns"]
        streams = ended[ended["request"] == 0][["due_ns", "first_byte_ns", "done_ns"]].tolist()
        events = [
            EVENTS.pack(due, first, UNKNOWN, 1, 0) + EVENTS.pack(due, done, first, 2, 0)
            for due, first, done in streams
        ]
        timings = [
            TIMING.pack(1000 * row, row, 3, name)
            for row in range(0, len(ended), 3)
            for name in (row % 2, LEAST_EXPLAINED, MOST_EXPLAINED)
        ]
        example = Example(ExampleReply(cause="HTTP 503", request=0, status=503, body=f"no {SECRET}"), ())
        names = ["db", SECRET] if worker % 3 else [SECRET, "cache"]
        return {
            "labels": labels,
            "split_header": "X-Zone",
            "journeys": journeys.tobytes(),
            "details": Details(b"".join(events), b"".join(timings), names, [example] * (tick == 2)),
            "errors": [ErrorCause("HTTP 503", int((ended["status"] == 503).sum()), SECRET)],
            "pauses": [EnginePause(1.0, 0.06, worker, 3)] * (tick == 11),
        }

    return list(reports_of(rows, TICKS, start_ns, dress))


def host_messages(side, plain):
    starts_ns = (5 * 10**12, 77)  # each on its own clock
    return [
        list(side.messages(host, [worker_reports(2 * host + n, plain, start_ns) for n in (0, 1)], start_ns))
        for host, start_ns in enumerate(starts_ns)
    ]


def named_tallies(file, start, end):
    names = [*METRICS, *(name for name in file.names("histograms") if not name.startswith("host:"))]
    return {
        tally.group._replace(label=file.info.labels[tally.group.label]): (
            *(tally.count, tally.sent, tally.bytes_sent, tally.bytes_received),
            *(tally.first_done_ns, tally.last_done_ns, tally.last_sent_ns),
            {name: (each.bins.tolist(), each.counts.tolist()) for name, each in tally.histograms.items()},
        )
        for tally in file.tallies(start, end, names)
    }


def named_rows(file, series):
    rows = file.series(series)
    others = rows[[name for name in rows.dtype.names if name != "label"]].tolist()
    return sorted(zip(others, (file.info.labels[label] for label in rows["label"]), strict=True))


@pytest.mark.parametrize(("plain", "raw"), [(2, False), (9, True)], ids=["by the tick", "by the second, raw"])
def test_relays_bin_exactly_as_this_machine_does(plain, raw):
    here, there = (
        Relayed(scenario_of(plain, raw), 2, local=local, secrets=[SECRET]) for local in (True, False)
    )
    for reports in zip(*(worker_reports(worker, plain, 0) for worker in range(4)), strict=True):
        for worker, report in enumerate(reports):
            here.collector.take(worker, report)
    for first, second in zip(*host_messages(there, plain), strict=True):
        there.take(1, second)  # its `Age: 0` comes before the miss that explains it
        there.take(0, first)
    ours, theirs = here.finish(), there.finish()

    for column in ours.series("ticks").dtype.names:
        np.testing.assert_array_equal(theirs.series("ticks")[column], ours.series("ticks")[column], column)
    for start, end in [(0, 100), (10, 20), *[(3, 4), (7, 16)] * bool(ours.info.fine_ticks)]:
        assert named_tallies(theirs, start, end) == named_tallies(ours, start, end) != {}
    assert named_rows(theirs, "samples") == named_rows(ours, "samples") != []
    assert named_rows(theirs, "raw") == named_rows(ours, "raw")
    assert len(theirs.series("raw")) == (2 * RATE if raw else 0)
    gauges = [
        sorted(file.series("workers")[["at_s", "worker", "cpu_percent"]].tolist()) for file in (theirs, ours)
    ]
    assert gauges[0] == gauges[1] != []
    events = [
        sorted(file.named_series(reply_data.EVENT_COUNTS, reply_data.EVENT_COUNT).tolist())
        for file in (theirs, ours)
    ]
    assert events[0] == events[1] != []
    for name in ("doubtful_misses", "errors", "examples", "split_header", "end_s"):
        assert getattr(theirs.info, name) == getattr(ours.info, name), name
    assert set(theirs.info.pauses) == set(ours.info.pauses)
    assert ours.info.doubtful_misses and "server_timing:[secret]" in theirs.names("histograms")
    assert SECRET not in repr((theirs.info, theirs.names("histograms")))
    for host in (0, 1):
        name = host_histogram(host, "response")
        assert sum(tally.histogram(name).count for tally in theirs.tallies(0, 100, [name])) == RATE


def test_what_a_host_sends_hardly_grows_with_the_rate():
    side = Relayed(from_data({"request": {"url": "http://127.0.0.1:1/"}, "load": {"duration": 0.3}}), 1)

    def size(rate):
        rows = rows_at(np.arange(0.3 * rate) * 1e9 // rate, np.random.default_rng(0))
        return sum(map(len, side.messages(0, [reports_of(rows, 4, 0)], 0)))

    assert size(1_000_000) < 2 * size(100_000) < 2 * 71 * 30_000 / 5


def test_a_damaged_report_is_refused_or_leaves_a_sound_run(tmp_path):
    scenario, chance, verdicts = scenario_of(2, warmup_s=0), random.Random(1), Counter()
    first, second = (messages[0] for messages in host_messages(Relayed(scenario, 2), 2))
    sound = FROM_RELAY.decode(first[4:])
    for trial, name in enumerate(3 * sound.__struct_fields__):
        data = bytearray(msgspec.msgpack.encode(getattr(sound, name)))
        for _ in range(1 + len(data) // 300):
            data[chance.randrange(len(data))] = chance.choice((0, 0x7F, 0xFF, chance.randrange(256)))
        side = Relayed(scenario, 2, path=tmp_path / f"{trial}.llrun")
        try:
            side.take(0, framed(msgspec.structs.replace(sound, **{name: msgspec.Raw(bytes(data))})), 0.1)
        except (ValueError, msgspec.DecodeError):
            verdicts["refused"] += 1
            continue
        side.take(1, second)
        side.finish()
        verdicts["taken"] += 1
        assert summarize(open_run(side.file.path)).requests.scheduled > 0
    assert verdicts["refused"] > 20 and verdicts["taken"] > 3
