import numpy as np
import pytest

from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.records import DTYPES
from support.profiled import profiled_run, server_stacks, stack, with_profile
from support.simulated import messages
from support.stalling import Server, around, bimodal, every

PAUSES_S = every(3, 0.3, 10)


def stalling(work_s=None, pauses_s=PAUSES_S, **options):
    return Server(work_s or around(2), pauses_s).run(duration_s=10.0, **options)


def with_readings(monkeypatch, run, name, rows):
    real = run.data.series
    monkeypatch.setattr(run.data, "series", lambda each, *time: rows if each == name else real(each, *time))


def test_it_says_how_long_how_often_and_what_that_explains():
    [(code, message)] = messages(summarize(stalling()[0])).items()
    assert code == "stalls" and message.startswith(
        "The server paused for about 300 ms every 3.0 s, 3 times, which explains the p99 (100% of the slowest 1%)."
    )


def test_it_claims_no_tail_that_other_requests_make():
    said = messages(summarize(stalling(bimodal(0.02, 900), every(3, 0.3, 10))[0]))
    assert "explains the p99" not in said["stalls"] and "900 ms" not in said["stalls"]


def test_a_closed_loop_hides_them_from_the_p99():
    summary = summarize(stalling(around(5), every(3, 0.5, 10), concurrency=4)[0])
    assert list(messages(summary)) == ["stalls", "coordinated_omission"]
    assert "which explains the p99.9 (100% of the slowest 0.1%)" in summary.findings[0].message


@pytest.mark.parametrize(
    "options",
    [
        {"pauses_s": [(4, 7)]},  # as a step up and back
        {"pauses_s": [(0.6, 2.6)]},  # as a slow start
        {"pauses_s": [(8.4, 9.2)], "slots": 1, "work_s": around(2.5)},  # as overload
        {"pauses_s": every(2, 0.8, 10), "cap": 10},  # as too low a cap
    ],
)
def test_its_symptoms_raise_no_findings(options):
    summary = summarize(stalling(**options)[0])
    assert set(messages(summary)) - {"coordinated_omission"} == {"stalls"}
    assert (summary.findings[0].code, summary.limited_by, summary.step_changes) == ("stalls", None, ())


def test_it_comes_before_the_timeouts_that_it_caused():
    assert list(messages(summarize(stalling(pauses_s=[(3, 6)], timeout_s=1.0)[0]))) == ["stalls", "errors"]


def test_modes_and_contention_that_it_does_not_explain_stay(monkeypatch):
    run, pauses_s = stalling(bimodal(0.3, 40), waiting=30.0)
    assert list(messages(summarize(run))) == ["stalls", "cpu_contention", "multimodal"]
    rows = run.data.series("workers").copy()
    rows["waiting_percent"] = 100 * sum((a < rows["at_s"]) & (rows["at_s"] < b + 0.15) for a, b in pauses_s)
    with_readings(monkeypatch, run, "workers", rows)
    assert list(messages(summarize(run))) == ["stalls", "multimodal"]


@pytest.mark.parametrize(
    ("load", "usual", "stalled", "words"),
    [
        ({}, 0.1, 1.1, "It was using CPU then"),
        ({}, 0.1, 0.1, "It was waiting then"),  # the requests' own work is done afterwards
        ({"concurrency": 4}, 0.95, 1.0, "It was using CPU then"),
        ({"concurrency": 4}, 0.95, 0.0, "It was waiting then"),
        ({}, 0.1, 0.45, "Look for"),
    ],
)
def test_it_tells_work_from_waiting(monkeypatch, load, usual, stalled, words):
    run, pauses_s = stalling(around(5), **load)
    rows = np.zeros(20, DTYPES["server"])
    rows["at_s"] = ends_s = np.arange(1, 21) / 2
    share = 2 * sum(np.maximum(np.minimum(ends_s, b) - np.maximum(ends_s - 0.5, a), 0) for a, b in pauses_s)
    rows["cpu_percent"] = 100 * (usual + share * (stalled - usual))
    with_readings(monkeypatch, run, "server", rows)
    assert words in messages(summarize(run))["stalls"]


def test_it_names_the_function_of_all_stalls_and_of_a_selected_one():
    run = profiled_run()
    assert (
        "in refresh_prices (app.py:41), 99% of that time, against 0% otherwise"
        in messages(summarize(run))["stalls"]
    )
    one = messages(summarize(run, Selection(from_s=5.9, to_s=6.4)))
    assert (
        one["stalls"].startswith("The server paused for about 300 ms at 6 s")
        and "refresh_prices" in one["stalls"]
    )


@pytest.mark.parametrize(
    ("during", "words"),
    [
        (["main rebuild:7 <listcomp>:8 json.dumps"], "in rebuild (app.py:7)"),
        (["main handle:3 rebuild:7 lib.sleep"], "in rebuild (app.py:7)"),
        (["main handle:3 gc.collect"], "in handle (app.py:3)"),
        (["main rebuild:7", *["main handle:3"] * 20], "in rebuild (app.py:7)"),  # they wait for its lock
        (["main handle:3 query:9 db.recv"] * 20, "in query (app.py:9), 20 threads at a time"),
        (["v8.(garbage)"], "in (garbage) (v8.py:1)"),
        (["main lib.select"], "no function stands out in the profile"),
    ],
)
def test_the_function_that_stands_out(during, words):
    run, pauses_s = stalling()
    stacks = [stack(0, 10, "watcher:2 lib.sleep")]
    for at_s in np.arange(0, 10, 0.02).tolist():
        if any(start_s <= at_s + 0.01 < end_s for start_s, end_s in pauses_s):
            stacks += [stack(at_s, 0.02, path, idle="select" in path) for path in during]
        else:
            stacks += [
                stack(at_s, 0.002, "main handle:3"),
                stack(at_s + 0.002, 0.018, "main lib.select", idle=True),
            ]
    assert words in messages(summarize(with_profile(run, stacks)))["stalls"]


def test_a_function_is_named_although_it_also_ran_where_no_stall_was_found():
    run, pauses_s = stalling()
    missed_s = [(start_s + 1, start_s + 2.1) for start_s, _ in pauses_s]
    stacks = server_stacks(10, [*pauses_s, *missed_s])
    assert "in refresh_prices" in messages(summarize(with_profile(run, stacks)))["stalls"]
