"""Call trees and tables of functions, from stacks whose answer is known."""

import numpy as np
import pytest
from pytest import approx

from loadlens.engine.analysis.profile.difference import difference_of
from loadlens.engine.analysis.profile.profile import has_profile, profile_of, rest_of, window_of
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.run import stacks
from loadlens.engine.model.run.run import Run, RunInfo
from loadlens.engine.model.run.stacks import Profiling, StackFrame, TimedStack
from loadlens.engine.store.run.run_file import open_run
from loadlens.engine.store.run.run_writer import RunWriter
from loadlens.engine.store.run.stack_writer import StackWriter
from support.profiled import profiled_run, server_stacks, stack, varied_stacks, with_profile
from support.synthetic import make_run


def run_of(*timed, seconds=4, rate_per_s=100, **info):
    return with_profile(make_run([1.0] * seconds * rate_per_s, rate_per_s, **info), timed)


def table(profile):
    return {each.function.name: each for each in profile.functions}


def test_a_saved_run_has_the_stall_on_top_of_its_window(tmp_path):
    run = open_run(profiled_run(folder=tmp_path).path)
    stalled = profile_of(run, [(3.0, 3.3), (6.0, 6.3)])
    top = stalled.functions[0]
    assert (top.function, top.line) == (("refresh_prices", "/srv/shop/app.py", True), 41)
    assert (top.self_share, stalled.samples, stalled.requests) == approx((1, 60, 120), rel=0.01)
    rest = profile_of(run, rest_of(run, [(3.0, 3.3), (9.0, 9.3), (6.0, 6.3)]))
    assert rest.duration_s == approx(9.1)
    assert [each.function.name for each in rest.functions[:2]] == ["dumps", "handle"]
    assert table(rest)["render"].own_s == approx(table(rest)["dumps"].self_s)


def test_a_window_is_exact_and_overlapping_ones_count_once():
    run = run_of(stack(0, 1, "a"), stack(1, 1, "b"))
    profile = profile_of(run, [(0.97, 1.005), (0.98, 1.01), (0.99, 0.995)])
    assert {name: each.self_share for name, each in table(profile).items()} == approx({"a": 0.75, "b": 0.25})
    assert profile_of(run, [(3, 3.5)]).functions == profile_of(run, [(7, 9)]).root.children == []


def test_the_warm_up_is_left_out_unless_asked_for():
    run = run_of(stack(0, 1, "cold"), stack(1, 3, "warm"), warmup_s=1.0)
    assert list(table(profile_of(run))) == ["warm"]
    assert list(table(profile_of(run, [window_of(run, to_s=0.5)]))) == ["cold"]
    with pytest.raises(InputError, match="is empty"):
        window_of(run, 2, 1)


def test_idle_stacks_are_left_out_unless_asked_for():
    run = run_of(stack(0, 1, "main work"), stack(1, 3, "main lib.select", idle=True))
    assert table(profile_of(run))["work"].self_share == 1
    assert table(profile_of(run, idle=True))["work"].self_share == 0.25
    assert (profile_of(run).busy_s, profile_of(run).idle_s) == (1, 3)


def test_lines_share_a_box_and_recursion_counts_once():
    profile = profile_of(run_of(stack(0, 1, "main:1 walk:5"), stack(1, 3, "main:2 walk:7 lib.map walk:7")))
    [main] = profile.root.children
    [walk] = main.children
    assert (main.line, walk.line, walk.self_s, walk.total_s) == (2, 7, 1, 4)
    assert table(profile)["walk"].total_share == table(profile)["walk"].self_share == 1


def test_a_long_wait_is_found_from_its_middle():
    assert profile_of(run_of(stack(0, 40, "wait"), seconds=40, rate_per_s=5), [(33, 34)]).total_s == 1


def test_tree_and_table_agree_with_a_plain_count():
    timed = varied_stacks(4, paths=300)
    profile, inside = profile_of(run_of(*timed), [(1, 3)]), [each for each in timed if 1 <= each.at_s < 3]
    for each in profile.functions[::25]:
        count = sum(each.function.name in (frame.name for frame in one.frames) for one in inside)
        assert each.total_s == approx(count / 100, rel=0.02)
    calls = [profile.root]
    for call in calls:
        assert call.total_s == approx(call.self_s + sum(child.total_s for child in call.children))
        calls += call.children


def test_a_live_run_grows_and_is_cut_to_what_was_profiled():
    file = RunWriter(None, RunInfo(name="live"))
    run, writer = Run(file), StackWriter(file, Profiling(profiler="node", rate_per_s=100))
    assert not has_profile(run) and profile_of(run) is None
    for second, name in enumerate(("first", "second")):
        writer.add([stack(second - 0.5, 1, f"main {name}")], second - 0.5, second + 0.5)
        file.write((), (), 0)
        profile = profile_of(run, [(0, 9)])
        assert (profile.windows_s, profile.functions[0].function.name) == ([(0, second + 0.5)], name)


def test_deep_stacks_keep_both_ends_and_names_stay_on_one_line():
    deep = (StackFrame("main\n\x1b[2J"), *[StackFrame("again")] * 5000, StackFrame("leaf"))
    assert set(table(profile_of(run_of(TimedStack(0, 1, deep))))) == {
        "main??[2J",
        "again",
        "(deeper calls)",
        "leaf",
    }


def test_past_the_most_stacks_time_goes_to_the_caller(monkeypatch):
    monkeypatch.setattr(stacks, "MOST_STACKS", 2)
    profile = profile_of(run_of(stack(0, 1, "main a"), stack(1, 2, "main b"), stack(3, 1, "main a")))
    assert {name: each.self_s for name, each in table(profile).items()} == {"main": 2, "a": 2}


@pytest.mark.parametrize(
    ("entries", "row"),
    [([(5, 0)], (0, 1, 0, 0)), ([(0, 9)], (0, 1, 0, 0)), ([], (0, 1, 7, 0)), ([], (0, np.nan, 0, 0))],
)
def test_a_damaged_profile_is_named(entries, row):
    run = run_of(stack(0, 1, "main"))
    run.data.add_entries(stacks.STACKS, entries)
    run.data.add_rows(stacks.SERIES, np.array([row], stacks.STAY))
    run.data.finish()
    with pytest.raises(InputError, match="is damaged"):
        profile_of(run)


def test_a_difference_is_in_time_per_request_and_follows_a_moved_file():
    before = with_profile(make_run([1.0] * 400, 100), server_stacks(4, [(1, 2)]))
    moved = [
        each._replace(frames=tuple(f._replace(file=f.file.replace("shop", "fixed")) for f in each.frames))
        for each in server_stacks(8)
    ]
    difference = difference_of(
        profile_of(with_profile(make_run([1.0] * 1600, 200), moved)), profile_of(before)
    )
    gone, dumps, handle = difference.functions[:3]
    assert (gone.function.name, gone.time, gone.baseline.self_s) == ("refresh_prices", None, approx(1 / 400))
    assert (dumps.now.self_s, dumps.baseline.self_s) == approx((0.0015, 0.00225), rel=0.02)
    assert handle.function.file == "/srv/fixed/app.py" and handle.baseline_time
    [main] = difference.root.children
    boxes = main.children[0].children[0].children
    assert [(box.function.name, box.now.total_s > 0) for box in boxes] == [
        ("handle", True),
        ("refresh_prices", False),
    ]
    assert difference_of(profile_of(before, [(50, 60)]), profile_of(before)) is None
