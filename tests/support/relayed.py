"""Made-up workers' reports, and the whole way of a host's report to the recorder but for the link."""

import numpy as np
from msgspec.structs import replace

from loadlens.engine.load.protocol import Report, UnderWay, framed
from loadlens.engine.model.run.hosts import HostRecord
from loadlens.engine.model.run.records import FIRST_LABELS, TICK_NS, blank_rows
from loadlens.engine.model.run.run import JourneyRange, RunInfo
from loadlens.engine.model.scenario.naming import request_names
from loadlens.engine.model.secrecy.scrubber import Scrubber
from loadlens.engine.runner.collecting.collector import Collector
from loadlens.engine.runner.collecting.host_reader import HostReader
from loadlens.engine.runner.collecting.worker_reader import WorkerReader
from loadlens.engine.runner.hosts.assigning import assignments_for
from loadlens.engine.runner.hosts.checking import HostChecker
from loadlens.engine.runner.hosts.messages import FROM_RELAY
from loadlens.engine.runner.hosts.packing import pack, unpack
from loadlens.engine.runner.planning.run_plan import make_plan
from loadlens.engine.runner.relay.binner import HostBinner
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_writer import RunWriter


def reports_of(rows, ticks, start_ns, dress=lambda tick, ended: {}):
    """What a worker that sent these rows would report. `dress` gives more fields, from the rows of a report."""
    rows = rows.copy()
    for name in ("due_ns", "sent_ns", "first_byte_ns", "done_ns"):
        rows[name] += start_ns
    for tick in range(1, ticks + 1):
        at_ns, last = start_ns + tick * TICK_NS + 1000, tick == ticks
        has_ended = (rows["done_ns"] <= at_ns) | last
        ended, rows = rows[has_ended], rows[~has_ended]
        busy = rows[rows["sent_ns"] <= at_ns]
        fields = {
            "at_ns": at_ns,
            "rows": ended.tobytes(),
            "under_way": UnderWay(*(busy[name].tolist() for name in ("due_ns", "sent_ns", "request"))),
            "queued": 0,
            "positions": (0,),
            "oldest_due_ns": int(rows["due_ns"].min(initial=at_ns)),
            "connections": len(busy) + 1,
            "capped": False,
            "streams_per_connection": None,
            "resent": 0,
            "cpu_percent": 50.0,
            "busy_percent": 40.0,
            "waiting_percent": float("nan"),
            "pauses": [],
            "errors": [],
            "labels": list(FIRST_LABELS),
            "split_header": "",
            "end_ns": at_ns if last else None,
        }
        yield Report(**fields | dress(tick, ended))


def rows_at(due_ns, generator, median_ms=2.0, spread=0.6):
    """Replies whose times are all spread out, as a real server's are."""
    rows = blank_rows(len(due_ns))

    def times_ns(median_ns):
        return (median_ns * generator.lognormal(0, spread, len(rows))).astype(np.int64) + 1

    rows["due_ns"], rows["sent_ns"] = due_ns, due_ns + times_ns(20_000)
    rows["first_byte_ns"] = rows["sent_ns"] + times_ns(median_ms * 1e6)
    rows["done_ns"] = rows["first_byte_ns"] + times_ns(5000)
    rows["status"], rows["bytes_sent"], rows["bytes_received"] = 200, 60, 150
    return rows


class Relayed:
    """The recording side of a run on this many hosts, or with `local` of the same workers on this machine."""

    def __init__(self, scenario, hosts, *, local=False, path=None, secrets=()):
        plan = make_plan(scenario, {}, {}, for_hosts=True)
        self.given = assignments_for(plan, scenario.engine, [8] * hosts)
        self.plan = plan = replace(plan, workers=sum(each.workers for each in self.given))
        records = [
            HostRecord(name=f"h{n}", first_worker=each.first_worker, workers=each.workers, cores=8)
            for n, each in enumerate(self.given)
        ]
        info = RunInfo(
            name="relayed",
            loop="open",
            transport="fast",
            scenario=scenario,
            spans=plan.spans,
            request_names=request_names(scenario),
            journeys=tuple(JourneyRange(each.name, each.steps[0], each.steps[-1]) for each in plan.journeys),
            workers=plan.workers,
            hosts=() if local else tuple(records),
        )
        self.file, scrub = RunWriter(path, info), Scrubber(secrets)
        recorder = Recorder(self.file, raw=scenario.engine.raw)
        reader = WorkerReader(plan, recorder, 0, scrub) if local else HostReader(recorder, scrub)
        self.collector = Collector(plan, recorder, reader, scrub)
        self.checkers = [HostChecker(plan, each) for each in self.given]

    def messages(self, host, reports_by_worker, start_ns):
        """What this host's relay would send."""
        binner, first = HostBinner(self.plan, self.given[host], start_ns), self.given[host].first_worker
        for reports in zip(*reports_by_worker, strict=True):
            for worker, report in enumerate(reports, first):
                if cut := binner.take(worker, report):
                    yield framed(pack(cut))

    def take(self, host, message, elapsed_s=60.0):
        report = unpack(FROM_RELAY.decode(memoryview(message)[4:]))
        self.checkers[host].check_report(report, elapsed_s)
        self.collector.take(host, report)

    def finish(self):
        self.collector.close()
        self.file.finish(status="complete", end_s=self.collector.end_s)
        return self.file
