"""Each tick's counts and plotted percentiles, against plain numpy, however late and in whatever pieces rows come."""

import numpy as np
import pytest

from loadlens.engine.model.run.records import HIT, TICK_NS, UNKNOWN, Outcome, blank_rows
from loadlens.engine.model.run.run import RunInfo
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_writer import RunWriter


@pytest.mark.parametrize("seed", range(3))
def test_late_and_weighted_rows_give_the_figures_of_all_at_once(seed):
    draw, rows = np.random.default_rng(seed), blank_rows(3000)
    rows["due_ns"] = draw.choice([0, 1, 2, 5, 6, 9], len(rows)) * TICK_NS + draw.integers(
        0, TICK_NS, len(rows)
    )
    rows["sent_ns"] = rows["due_ns"] + draw.integers(0, 5000, len(rows))
    rows["done_ns"] = rows["sent_ns"] + draw.lognormal(17, 1.5, len(rows)).astype(int)
    rows["count"], rows["label"] = draw.choice([1, 1, 70], len(rows)), draw.integers(0, 3, len(rows))
    rows["outcome"] = draw.choice([Outcome.OK, Outcome.CONNECTION_ERROR, Outcome.UNSENT], len(rows))
    rows["label"][rows["outcome"] != Outcome.OK] = 0
    rows["sent_ns"][(rows["outcome"] == Outcome.UNSENT) | (rows["due_ns"] // TICK_NS == 5)] = UNKNOWN
    recorder = Recorder(RunWriter(None, RunInfo(name="late")))
    for number, part in enumerate(np.array_split(rows[rows["done_ns"].argsort()], 20)):
        recorder.add(part)
        if number % 3 == 0:
            recorder.write(0)
    recorder.write_all()
    ticks, each = recorder.file.series("ticks"), np.repeat(rows, rows["count"])
    for column, outcome in (
        ("ok", Outcome.OK),
        ("failed", Outcome.CONNECTION_ERROR),
        ("unsent", Outcome.UNSENT),
    ):
        ended = each["done_ns"][each["outcome"] == outcome] // TICK_NS
        assert ticks[column].tolist() == np.bincount(ended, minlength=len(ticks)).tolist()
    for tick in range(10):
        own = each[(each["due_ns"] // TICK_NS == tick) & (each["outcome"] != Outcome.CONNECTION_ERROR)]
        assert (ticks["count"][tick], ticks["hits"][tick]) == (len(own), (own["label"] == HIT).sum())
        sent = own[own["sent_ns"] >= 0]
        for column, times_ns, percent in (
            ("p50_ms", own["done_ns"] - own["due_ns"], 50),
            ("max_ms", own["done_ns"] - own["due_ns"], 100),
            ("service_p99_ms", sent["done_ns"] - sent["sent_ns"], 99),
            ("lag_p50_ms", sent["sent_ns"] - sent["due_ns"], 50),
        ):
            exact = np.percentile(times_ns / 1e6, percent, method="inverted_cdf") if len(times_ns) else np.nan
            assert ticks[column][tick] == pytest.approx(exact, rel=0.001, nan_ok=True)
