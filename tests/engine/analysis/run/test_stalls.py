import numpy as np
import pytest

from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.run.stalls import search
from loadlens.engine.analysis.run.stalls.search import stalls_of
from loadlens.engine.analysis.run.stalls.stall import Stall, describe_stalls, figures_of, rhythm_of
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.formats.results.importing import import_results
from loadlens.engine.model.run.run import EnginePause
from support.live import LiveRun
from support.stalling import NOT_PAUSING, PAUSING, Server, around, every
from support.synthetic import make_run, rows_of


def held_ms(pauses_s, end_s, rate_per_s=200):
    due_s = np.arange(round(end_s * rate_per_s)) / rate_per_s
    return 2 + sum(
        1000 * (stop_s - due_s) * ((due_s >= at_s) & (due_s < stop_s)) for at_s, stop_s in pauses_s
    )


@pytest.mark.parametrize(
    "name", [name for name in PAUSING if not any(word in name for word in ("2,000/s", "4 of 16", "900 ms"))]
)
def test_pauses_are_found_and_timed(name):
    run, pauses_s = PAUSING[name].run(seed=1)
    figures = figures_of(stalls_of(run))
    assert len(pauses_s) * 0.85 <= figures.count <= len(pauses_s)
    assert figures.duration_ms == pytest.approx(1000 * (pauses_s[0][1] - pauses_s[0][0]), rel=0.15)
    assert all(any(a < end_s and start_s < b for a, b in pauses_s) for start_s, end_s in figures.windows_s)
    gaps_s = np.diff([start_s for start_s, _ in pauses_s])
    regular = len(gaps_s) > 1 and np.ptp(gaps_s) < 1e-6
    assert figures.period_s == (pytest.approx(gaps_s[0], rel=0.05) if regular else None)


@pytest.mark.parametrize("name", [name for name in NOT_PAUSING if "2,000/s" not in name])
def test_nothing_else_is_a_stall(name):
    assert stalls_of(NOT_PAUSING[name].run(seed=1)[0]) == ()


@pytest.mark.parametrize("load", [{"rate_per_s": 200}, {"concurrency": 8}])
def test_few_samples_are_enough_as_after_the_first_five_minutes(load):
    run, pauses_s = Server(around(4), every(2, 0.05, 10)).run_late(duration_s=10.0, **load)
    assert np.array([stall[:2] for stall in stalls_of(run)]) == pytest.approx(np.array(pauses_s), abs=0.01)


@pytest.mark.parametrize("name", ["long tail", "long tail, 2,000/s", "300 ms, long tail"])
def test_late_requests_elsewhere_in_the_same_second_make_no_stall(name):
    run, pauses_s = (PAUSING | NOT_PAUSING)[name].run_late(seed=7003)
    assert [stall.start_s for stall in stalls_of(run)] == pytest.approx(
        [at_s for at_s, _ in pauses_s], abs=0.05
    )


@pytest.mark.parametrize(
    ("crawl_s", "connect_ns", "stalls"),
    [(0, 100_000, 2), (0.055, 100_000, 0), (0, 10**9, 0)],
    ids=["a pause", "each is slow to start", "dropped SYNs"],
)
def test_a_crowd_on_new_connections_is_a_stall_only_if_they_do_not_explain_it(crawl_s, connect_ns, stalls):
    def connect_the_slow(rows):
        rows["connect_ns"] = np.where(rows["done_ns"] - rows["sent_ns"] > 10**7, connect_ns, -1)

    server = Server(around(5), [(3, 3.06), (7, 7.06)], crawl_s=crawl_s)
    run, _ = server.run(rate_per_s=300, duration_s=10.0, edit=connect_the_slow)
    assert len(stalls_of(run)) == stalls


def test_a_short_pause_of_the_engine_that_only_its_send_lag_shows_is_no_stall():
    latencies_ms = held_ms(every(1, 0.05, 6), 6) + 30
    late_ns = np.rint((latencies_ms - 32) * 1e6)
    due_ns = rows_of(latencies_ms, 200)["due_ns"]
    # What was in flight is read late as well.
    latencies_ms += 50 * ((np.roll(late_ns, -6) > 0) & (late_ns == 0))
    run = make_run(latencies_ms, 200, columns={"sent_ns": due_ns + late_ns}, transport="fast")
    assert stalls_of(run) == ()


def test_on_a_crowded_machine_a_short_stall_counts_only_with_a_rhythm():
    def found(pauses_s, **machine):
        return len(stalls_of(Server(around(2), pauses_s).run(duration_s=8.0, **machine)[0]))

    once, jolted = [(3, 3.08)], {"pauses": (EnginePause(6, 0.06, 0, 0),)}
    assert (found(once), found(once, waiting=40.0), found(once, info=jolted)) == (1, 0, 0)
    assert (found(every(2, 0.08, 7), waiting=40.0), found([(3, 3.4)], waiting=40.0)) == (3, 1)


def test_stalls_at_and_across_the_edges_of_blocks_count_once():
    pauses_s = [(10, 10.2), (29.95, 30.15), (50, 72), (90, 90.2)]
    found = stalls_of(make_run(held_ms(pauses_s, 100, 50), 50))
    assert np.array([stall[:2] for stall in found]) == pytest.approx(np.array(pauses_s), abs=0.02)


def test_the_summary_has_the_stalls_of_its_window_on_the_runs_clock():
    run = make_run(held_ms(every(3, 0.3, 14, first_s=1), 14), 200, warmup_s=2)
    whole, part = summarize(run).stalls, summarize(run, Selection(from_s=6.5, to_s=8)).stalls
    assert (whole.count, whole.period_s, whole.duration_ms) == (4, 3, pytest.approx(300, abs=5))
    assert (part.count, part.period_s, part.windows_s) == (1, None, (pytest.approx((7, 7.3), abs=0.01),))
    assert summarize(run, Selection(from_s=5, to_s=6)).stalls is None


def test_a_live_run_gains_stalls_as_they_end_and_searches_no_settled_time_again(monkeypatch):
    live = LiveRun(rows_of(held_ms([(3, 3.5), (38, 38.5)], 42, 50), 50), duration_s=42)
    live.report(34)
    assert stalls_of(live.run) == ()
    live.report(340)
    assert len(stalls_of(live.run)) == 1
    searched, real = [], search._search
    monkeypatch.setattr(search, "_search", lambda *given: searched.append(given[-1]) or real(*given))
    live.report(30)
    assert ([round(stall.start_s) for stall in stalls_of(live.run)], searched) == ([3, 38], [300])


@pytest.mark.parametrize(("tool_pauses", "count"), [(False, 3), (True, 0)])
def test_an_imported_open_loop_shows_stalls_unless_its_tool_paused(tmp_path, tool_pauses, count):
    pauses_s, lines = every(2, 0.3, 7), []
    for number in range(1400):
        at_s = number / 200
        held_s = sum(end_s - at_s for start_s, end_s in pauses_s if start_s - 0.02 <= at_s < end_s)
        if not (tool_pauses and 0 < held_s < 0.3):
            lines.append(
                f"{1_700_000_000 * 10**9 + round(at_s * 1e9)},200,{round((0.02 + held_s) * 1e9)},0,2,,,,{number},GET,http://localhost/,"
            )
    (file := tmp_path / "vegeta.csv").write_text("\n".join(lines) + "\n")
    assert len(stalls_of(import_results(file))) == count


@pytest.mark.parametrize(
    ("starts_s", "period_s"),
    [
        ([1, 4.02, 6.99], 3),
        ([1, 4, 7, 13, 16, 19], 3),  # one was missed
        ([1, 4, 5.2, 7, 10, 13, 16], 3),  # one has another cause
        ([1, 4], 0),
        ([1, 4, 7.5], 0),
        ([1, 2, 3, 30, 31, 32], 0),
    ],
)
def test_a_rhythm(starts_s, period_s):
    assert rhythm_of(np.array(starts_s, float))[0] == pytest.approx(period_s, rel=0.01)


@pytest.mark.parametrize(
    ("windows_s", "words"),
    [
        ([(2, 2.3), (5, 7)], "300 ms at 2 s and 2 s at 5 s"),
        ([(2, 2.3), (5, 5.3)], "300 ms at 2 s and at 5 s"),
        ([(1, 1.1), (2, 2.1), (7, 9)], "100 ms, 3 times at irregular intervals, once for 2 s"),
    ],
)
def test_a_median_hides_no_long_stall(windows_s, words):
    assert describe_stalls(figures_of([Stall(*each, *each, True) for each in windows_s])) == words


@pytest.mark.parametrize(("first_s", "count"), [(0.3, 5), (0.0, 4), (0.06, 4), (0.6, 4)])
def test_a_pause_in_the_first_moments_counts_if_it_is_like_the_others(first_s, count):
    found = stalls_of(make_run(held_ms([(0, first_s), *every(2, 0.3, 10, first_s=2)], 10), 200))
    assert len(found) == count and found[0][:2] == pytest.approx((10 - 2 * count, 10.3 - 2 * count), abs=0.01)
