"""Runs made from given latencies, through the real recorder and run file."""

import numpy as np

from loadlens.engine.analysis.summary import headline_of
from loadlens.engine.model.run.records import blank_rows
from loadlens.engine.model.run.run import Run, RunInfo
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.store.library import Library
from loadlens.engine.store.run.recorder import record_requests


def rows_of(latencies_ms, rate_per_s=100.0, **columns):
    """Requests that were sent on time at a constant rate. `columns` sets others, such as outcome or label."""
    rows = blank_rows(len(latencies_ms))
    rows["due_ns"] = rows["sent_ns"] = np.rint(np.arange(len(rows)) * 1e9 / rate_per_s)
    rows["done_ns"] = rows["first_byte_ns"] = rows["due_ns"] + np.rint(np.asarray(latencies_ms) * 1e6)
    rows["status"], rows["bytes_sent"], rows["bytes_received"] = 200, 40, 150
    for name, values in columns.items():
        rows[name] = values
    return rows


def make_run(latencies_ms, rate_per_s=100.0, *, folder=None, warmup_s=0.0, columns=None, raw=False, **info):
    """A finished run: in the library at `folder`, else in memory. `info` sets fields of RunInfo."""
    end_s = len(latencies_ms) / rate_per_s
    load = Load(rate_per_s=rate_per_s, duration_s=max(end_s - warmup_s, 0.1), warmup_s=warmup_s)
    scenario = Scenario(requests=(Request(url="http://127.0.0.1:9/"),), load=load)
    described = RunInfo(
        **{"name": "run", "loop": "open", "scenario": scenario, "spans": lay_out(load), "end_s": end_s} | info
    )
    path = Library(folder).path_for(described) if folder else None
    file = record_requests(path, described, rows_of(latencies_ms, rate_per_s, **columns or {}), raw=raw)
    file.finish(status=info.get("status", "complete"), headline=headline_of(Run(file)))
    return Run(file)


def demo_runs(name, settings=None, folder=None):
    """As a demo plans them, without sending anything. Each variant is 10 ms slower than the last."""
    from loadlens.engine.runner.batches.demos import DemoRunner

    return [
        make_run(
            np.linspace(20, 22, 100) + 10 * batch.position,
            folder=folder,
            raw=single.engine.raw,
            name=name,
            scenario=single,
            loop=single.load.loop,
            variant=variant,
            batch=batch,
        )
        for single, variant, batch in DemoRunner(name, settings).planned
    ]
