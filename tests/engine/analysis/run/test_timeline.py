from dataclasses import astuple

import numpy as np
import pytest

from loadlens.engine.analysis.run.selection import WHOLE, Selection
from loadlens.engine.analysis.run.timeline import GrowingTimeline, timeline
from loadlens.engine.model.run.records import HIT, MISS
from loadlens.engine.model.run.run import Run
from support.live import LiveRun
from support.synthetic import rows_of


def flat(line):
    parts = (line.latency, line.rates, line.pending, line.server, line.hit_ratio, *line.workers)
    return np.concatenate([np.atleast_1d(column) for part in parts for column in astuple(part)])


@pytest.mark.parametrize(
    ("selection", "view_s"), [(WHOLE, None), (WHOLE, (3.3, 9.0)), (Selection(label=HIT), None)]
)
def test_a_timeline_that_grew_equals_one_read_at_once_despite_late_replies(selection, view_s):
    rng = np.random.default_rng(1)
    latencies_ms = rng.lognormal(1, 0.5, 3200)
    latencies_ms[[300, 1700]] = 6000  # these change points long after they were drawn
    live = LiveRun(rows_of(latencies_ms, 200, label=rng.choice([HIT, MISS], 3200)), workers=2)
    growing = GrowingTimeline(live.run, selection, view_s, 40)
    for tick in range(1, 161):
        live.report()
        grown = growing.read()
        if tick % 5 == 1:
            np.testing.assert_array_equal(flat(grown), flat(timeline(live.run, selection, view_s, 40)))
    assert len(grown.workers) == 2 and len(grown.latency.time_s) > 5
    if selection == WHOLE:
        assert np.nanmax(grown.latency.max_ms) == pytest.approx(6000, rel=0.002)


def test_a_growing_timeline_reads_only_the_recent_past():
    live, starts_s = LiveRun(rows_of(np.full(3000, 5.0))), []

    class Watched:
        info = property(lambda _: live.run.info)
        names = staticmethod(live.run.data.names)

        def __getattr__(self, name):
            return getattr(live.run.data, name)

        def series(self, name, start_s=0.0, end_s=None):
            if name == "workers":
                starts_s.append(start_s)
            return live.run.data.series(name, start_s, end_s)

    growing = GrowingTimeline(Run(Watched()), WHOLE, None, 600)
    for count in (250, 5):
        live.report(count)
        growing.read()
    assert starts_s[0] == 0 and starts_s[1] > 22
