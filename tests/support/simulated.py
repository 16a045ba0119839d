"""Runs against a simulated server, through the real recorder. Unlike real ones, they are the same on any machine."""

import heapq

import numpy as np

from loadlens.engine.model.run.records import SERVER, TICK_NS, TICK_S, UNKNOWN, Outcome, blank_rows
from loadlens.engine.model.run.run import Run, RunInfo
from loadlens.engine.model.scenario.scenario import Load
from loadlens.engine.model.scenario.schedule import Schedule
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.batches.capacity import CapacitySearch
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_writer import RunWriter


def simulate(
    work_s,
    *,
    slots=10_000,
    cap=10_000,
    timeout_s=30.0,
    busy=5.0,
    waiting=0.0,
    edit=None,
    info=None,
    cpu_percent=None,
    **load,
):
    """The server works on `slots` requests at once and queues the rest. `work_s` takes the time when one starts.

    `busy` and `waiting` are the worker's, in percent. `edit` may change the rows, and `info` sets RunInfo's fields.
    `cpu_percent` is that of each watched process, by the name of its series.
    """
    load = Load(**{"duration_s": 4.0} | load)
    spans, info = lay_out(load), info or {}
    free_slots_s = [0.0] * slots

    def exchange(due_s, ready_s):
        """Due, sent and done times, and the outcome."""
        sent_s = max(due_s, ready_s)
        for pause in info.get("pauses", ()):
            if pause.start_s < sent_s < pause.start_s + pause.duration_s:
                sent_s = pause.start_s + pause.duration_s
        if sent_s - due_s > timeout_s:
            return due_s, None, due_s + timeout_s, Outcome.UNSENT
        start_s = max(free_slots_s[0], sent_s)
        heapq.heapreplace(free_slots_s, done_s := start_s + work_s(start_s))
        if done_s > sent_s + timeout_s:
            return due_s, sent_s, sent_s + timeout_s, Outcome.TIMEOUT
        return due_s, sent_s, done_s, Outcome.OK

    made, free_s = [], [0.0] * (load.concurrency or cap)
    schedule = None if load.concurrency else Schedule(spans, load.seed)
    if schedule:
        for due_s in (schedule.due_ns(np.arange(schedule.total)) / 1e9).tolist():
            made.append((*exchange(due_s, free_s[0]), free_s[0] > due_s))
            if made[-1][1] is not None:
                heapq.heapreplace(free_s, made[-1][2])
    while not schedule and free_s[0] < spans[-1].end_s:
        made.append((*exchange(free_s[0], free_s[0]), False))
        heapq.heapreplace(free_s, made[-1][2])
    rows = rows_of(*zip(*made, strict=True))
    if edit:
        edit(rows)
    fixed = {"name": "run", "transport": "fast", "connection_cap": cap, "local_target": True}
    described = RunInfo(**fixed | info, loop=load.loop, spans=spans, end_s=spans[-1].end_s)
    return recorded(described, rows, schedule, (busy, busy, waiting), cpu_percent=cpu_percent)


def simulated_search(per_s, name="search", stall_s=None, require="p99<100ms", start=100, **options):
    """A finished capacity search of a server that does `per_s`, and freezes for 1 s at `stall_s` into the search."""

    class Simulated(CapacitySearch):
        clock_s = 0.0

        def _recovery_s(self, last):
            self.clock_s += super()._recovery_s(last)
            return 0

        def _run(self, single, variant, batch, out=None):
            def work_s(at_s):
                frozen_s = -1 if stall_s is None else self.clock_s + at_s - stall_s
                return 1 / per_s + (1 - frozen_s if 0 <= frozen_s < 1 else 0)

            info = {"name": name, "variant": variant, "batch": batch, "scenario": single}
            run = simulate(
                work_s, slots=1, rate_per_s=single.load.rate_per_s, duration_s=2.0, info=info, **options
            )
            self.clock_s += 2.0
            self.runs.append(run)
            return run

    tables = {"require": require, "request": {"url": "http://127.0.0.1:9/"}, "experiment": {"cooldown": 0}}
    search = Simulated(from_data(tables | {"name": name, "load": {"rate": start, "duration": 2}}))
    search.execute()
    return search


def rows_of(due_s, sent_s, done_s, outcomes, queued):
    rows = blank_rows(len(due_s))
    rows["due_ns"], rows["done_ns"] = (np.rint(np.array(each) * 1e9) for each in (due_s, done_s))
    rows["sent_ns"] = [UNKNOWN if each is None else round(each * 1e9) for each in sent_s]
    rows["outcome"], rows["queued"] = outcomes, queued
    ok = rows["outcome"] == Outcome.OK
    rows["status"], rows["first_byte_ns"] = 200 * ok, np.where(ok, rows["done_ns"], UNKNOWN)
    return rows


def recorded(info, rows, schedule, usage, journeys=None, cpu_percent=None):
    recorder = Recorder(RunWriter(None, info))
    recorder.add(rows)
    if journeys is not None:
        recorder.add_journeys(journeys)
    sent = rows["sent_ns"] >= 0
    recorder.count_sent(rows["sent_ns"][sent])
    ticks = recorder.ticks(0, round(info.end_s / TICK_S))
    for tick in range(len(ticks)):
        row, end_ns = ticks[tick : tick + 1], (tick + 1) * TICK_NS
        pending = (rows["due_ns"] < end_ns) & (rows["done_ns"] >= end_ns)
        in_flight = (pending & sent & (rows["sent_ns"] < end_ns)).sum()
        row["in_flight"], row["backlog"] = in_flight, pending.sum() - in_flight
        row["capped"] = in_flight >= info.connection_cap and pending.sum() > in_flight
        row["oldest_ms"] = (end_ns - rows["due_ns"][pending].min(initial=end_ns)) / 1e6
        if schedule:
            row["target_per_s"] = schedule.mean_rate_per_s(tick * TICK_S, (tick + 1) * TICK_S)
        recorder.add_gauge("workers", ((tick + 1) * TICK_S, 0, *usage))
    for series, percent in (cpu_percent or {}).items():
        readings = [(at_s, percent, 1e6, 1) for at_s in np.arange(0.5, info.end_s + 0.1, 0.5)]
        if series == "server":
            for reading in readings:
                recorder.add_gauge("server", reading)
        else:
            recorder.file.add_rows(series, np.array(readings, SERVER))
    recorder.write_all()
    recorder.file.finish(status="complete")
    return Run(recorder.file)


def messages(result):
    """Of a summary or a comparison, without the note that a short run has few samples."""
    return {
        each.code: each.message
        for each in result.findings
        if (each.code, each.severity) != ("few_samples", "info")
    }
