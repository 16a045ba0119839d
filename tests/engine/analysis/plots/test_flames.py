import re

import pytest

from loadlens.engine.analysis.plots.flame_layout import fitted, lay_out, rows_of
from loadlens.engine.analysis.plots.flames import flame_difference, flame_graph
from loadlens.engine.analysis.plots.sides import read_sides
from loadlens.engine.analysis.run.selection import WHOLE
from loadlens.engine.formats.report.html_report import write_report
from support.profiled import profiled_run, stack, varied_stacks, with_profile
from support.synthetic import make_run


def run_of(*timed, **info):
    return with_profile(make_run([2.0] * 1000, **info), [stack(0, took_s, path) for took_s, path in timed])


def graph_of(*timed):
    return flame_graph(run_of(*timed), [(0, 10)])


def places(boxes):
    return {box.label: (box.row, round(box.left, 3), round(box.right, 3)) for box in boxes}


def test_boxes_are_as_wide_as_their_time_and_stand_on_their_callers():
    graph = graph_of((6, "main b c"), (2, "main a"), (2, "main"), (0.001, "main z"))
    assert places(lay_out(graph.root, 500)) == {
        "all": (0, 0, 1),
        "main": (1, 0, 1),
        "a": (2, 0, 0.2),
        "b": (2, 0.2, 0.8),
        "c": (3, 0.2, 0.8),
    }


def test_a_zoom_fills_the_width_as_far_as_the_graph_has_it():
    graph = graph_of((1, "main a x"), (1, "main a"), (8, "main b"))
    path = next(box.path for box in lay_out(graph.root, 500) if box.label == "a")
    zoomed = {"all": (0, 0, 1), "main": (1, 0, 1), "a": (2, 0, 1), "x": (3, 0, 0.5)}
    assert places(lay_out(graph.root, 500, path)) == zoomed
    assert places(lay_out(graph_of((1, "main b"), (1, "main")).root, 500, path))["b"] == (2, 0, 0.5)


def test_library_calls_are_folded_only_to_fit_and_hide_no_branch():
    graph = graph_of((9.5, "main l.a l.b l.c handle"), (0.5, "main l.a tidy"))
    assert rows_of(fitted(graph.root, 500, 6)) == 6
    folded = fitted(graph.root, 500, 5)
    assert places(folded) == {
        "all": (0, 0, 1),
        "main": (1, 0, 1),
        "c  (through 2 more)": (2, 0, 1),
        "handle": (3, 0, 0.95),
        "tidy": (3, 0.95, 1),
    }
    for box in folded[-2:]:
        assert places(lay_out(graph.root, 500, box.path, fold=True))[box.label][1:] == (0, 1)


@pytest.mark.parametrize("fold", [False, True])
def test_no_box_leaves_its_caller_or_meets_another_at_any_zoom(fold):
    root = flame_graph(with_profile(make_run([2.0] * 300), varied_stacks(3, paths=200)), [(0, 3)]).root
    for zoom in [box.path for box in lay_out(root, 100)][::9]:
        boxes, ends = lay_out(root, 300, zoom, fold=fold), {}
        for box in boxes[1:]:
            caller = boxes[box.caller]
            assert (
                max(caller.left, ends.get(box.row, 0)) - 1e-9 <= box.left < box.right <= caller.right + 1e-9
            )
            ends[box.row] = box.right


def test_a_difference_shows_what_went_and_what_came_but_not_chance():
    before, after = run_of((4, "main old"), (2, "main same")), run_of((1, "main new"), (2.1, "main same"))
    baseline, side = read_sides([(0, [before]), (1, [after])])
    graph = flame_difference(side, baseline, WHOLE)
    flames = {box.label: box.flame for box in lay_out(graph.root, 500)}
    assert [flames[name].tint.colour for name in ("old", "new", "same")] == [0, 1, "faint"]
    assert flames["old"].figures == "from 4.00 ms to 0 per request"
    assert graph.rows(1)[0].figures == ("4.00 ms", "0", "−4.00 ms")


def test_the_report_holds_the_stalls_the_whole_run_and_a_difference(tmp_path):
    before = profiled_run(name="before")
    write_report(path := tmp_path / "report.html", [[before]])
    stalls, whole = re.findall(r'<figure class="card flames">.*?</figure>', path.read_text(), re.DOTALL)
    assert "Profile during the stalls" in stalls and '<tspan class="own">refresh_prices</tspan>' in stalls
    assert "/srv/shop/app.py:41" in stalls and ">render<" in whole and "select" not in whole
    write_report(path, [[before], [run_of((5, "main <script>x</script>"), name="after")]])
    text = path.read_text()
    assert (
        "after against before · time per request" in text
        and "&lt;script&gt;x" in text
        and "<script" not in text
    )
