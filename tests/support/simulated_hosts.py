"""A made-up run from several hosts, through the real recorder."""

import string

import numpy as np

from loadlens.engine.model.run.environment import Environment
from loadlens.engine.model.run.hosts import HostRecord, host_histogram
from loadlens.engine.model.run.records import TICK_NS, TICK_S, Group, Outcome, Tally
from loadlens.engine.model.run.run import Run, RunInfo
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.stats.histogram import Histogram
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_writer import RunWriter
from support.simulated import rows_of

_RATE_EACH, _SECONDS = 100, 4


def simulate_hosts(
    medians_ms,
    *,
    busy=None,
    waiting=None,
    draw_ms=None,
    own_requests=False,
    address="10.0.0.9:80",
    pacing="precise",
    seed=0,
    names=string.ascii_lowercase,
    path=None,
    **info,
):
    """Hosts a, b… with a worker each. `draw_ms(host, random, size)` gives latencies in place of the medians."""
    count, random = len(medians_ms), np.random.default_rng(seed)
    load = {"rate": _RATE_EACH * count, "duration": _SECONDS}
    scenario = from_data(
        {
            "request": {"url": "http://127.0.0.1:9/"},
            "load": load,
            "engine": {"ssh": [f"h{n}" for n in range(count)], "pacing": pacing},
        }
    )
    alike = {"workers": 1, "cores": 4, "addresses": (address,), "clock_error_ms": 0.1}
    described = RunInfo(
        name="run",
        transport="fast",
        loop="open",
        scenario=scenario,
        spans=lay_out(scenario.load),
        end_s=_SECONDS,
        workers=count,
        request_names=tuple(map(str, range(count))) if own_requests else ("",),
        environment=Environment(host="here", facts={"threads": "1"}),
        hosts=tuple(
            HostRecord(name=names[n], first_worker=n, clock_offset_ms=250.0 * n, **alike)
            for n in range(count)
        ),
        **info,
    )
    recorder, size = Recorder(RunWriter(path, described)), _RATE_EACH * _SECONDS
    for host, median_ms in enumerate(medians_ms):
        due_s = (np.arange(size) + host / count) / _RATE_EACH
        taken_ms = draw_ms(host, random, size) if draw_ms else median_ms * random.lognormal(0, 0.1, size)
        rows = rows_of(due_s, due_s, due_s + taken_ms / 1000, [Outcome.OK] * size, [False] * size)
        rows["request"] = request = host * own_requests
        recorder.add(rows)
        recorder.count_sent(rows["sent_ns"])
        for tick in range(round(_SECONDS / TICK_S)):
            own = rows[rows["due_ns"] // TICK_NS == tick]
            taken = Histogram.of(own["done_ns"] - own["due_ns"])
            histograms = {host_histogram(host, metric): taken for metric in ("response", "service")}
            recorder.add_tally(tick, Tally.of_histograms(Group(0, request, Outcome.OK, 200, 0), histograms))
            used = busy[host] if busy else 5
            recorder.add_gauge(
                "workers", ((tick + 1) * TICK_S, host, used, used, waiting[host] if waiting else 0)
            )
    recorder.write_all()
    recorder.file.finish(status="complete")
    return Run(recorder.file)
