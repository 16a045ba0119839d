import numpy as np
import pytest

from loadlens.engine.analysis.compare.by_request import RequestChange, describe_requests
from loadlens.engine.analysis.compare.comparison import compare
from loadlens.engine.analysis.compare.verdicts import MetricChange
from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.run.timeline import timeline
from loadlens.engine.formats.exports.markdown import comparison_markdown
from loadlens.engine.model.run.records import HIT, MISS
from loadlens.engine.stats.sampling import share_rose
from support.cli import loadlens, loadlens_json
from support.mixes import cached, heavy, mix_run, narrow
from support.synthetic import make_run

BEFORE = {"home": 10, "search": 200, "cart": 20, "pay": 30, "old": 10}
AFTER = {"new": 10, "pay": 30, "cart": 40, "search": 10, "home": 10}  # in another order


def verdicts(result):
    return {each.name: each.cells()[-1] for each in result.by_request}


@pytest.mark.parametrize(("before", "after"), [(1, 1), (3, 1), (3, 3)])
def test_one_request_got_faster_another_slower_and_a_third_fails(before, after):
    draw = np.random.default_rng(1)
    result = compare(
        [mix_run(draw, BEFORE, noise=0.02) for _ in range(before)],
        [mix_run(draw, AFTER, noise=0.02, failing={"pay": 0.7}) for _ in range(after)],
    )
    assert verdicts(result) == {
        "home": "inconclusive",
        "search": "better",
        "cart": "worse",
        "pay": "fails more",  # and its quick errors do not make it better
        "old": "gone",
        "new": "new",
    }
    search, pay = result.by_request[1], result.by_request[3]
    assert search.metrics.keys() == result.metrics.keys()
    assert search.metrics["p50"].low < 0.05 < search.metrics["p50"].high < 0.1
    assert pay.error_share == (0, pytest.approx(0.7, abs=0.1))
    assert all(
        said in result.conclusion for said in ("cart is worse (p50", "search is better", "pay fails more")
    )


@pytest.mark.parametrize(("events_per_s", "verdict"), [(0.0, "worse"), (10.0, "inconclusive")])
def test_a_stream_that_fell_silent_is_worse_and_one_with_less_weight_is_not(events_per_s, verdict):
    metrics = {
        "p50": MetricChange(400, 400, 1, 0.8, 1.25, "inconclusive"),
        "events_per_s": MetricChange(100, events_per_s, events_per_s / 100, 0, 0.2, "worse"),
    }
    change = RequestChange("chat", metrics, (30, 30), (0, 0), fails_more=False)
    assert change.verdict == verdict
    assert describe_requests([change]) == "By request, chat is worse (events_per_s 100% lower)." * (
        verdict == "worse"
    )


@pytest.mark.parametrize("trials", [1, 3])
def test_an_unchanged_mix_with_rare_and_wild_requests_gets_no_verdict(trials):
    draw, medians_ms = np.random.default_rng(2), {f"r{number}": 20 for number in range(15)}
    options = {"weights": [1 / n for n in range(1, 16)], "shapes": (narrow, cached, heavy), "noise": 0.05}
    runs = [mix_run(draw, medians_ms, failing=dict.fromkeys(medians_ms, 0.05), **options) for _ in range(7)]
    for first in range(2):
        others = runs[first:] + runs[:first]
        changes = compare(others[:trials], others[-trials:]).by_request
        assert len(changes) == 15 and not any(
            change.decided for each in changes for change in each.metrics.values()
        )
        assert not any(each.fails_more for each in changes)


def test_a_rise_in_errors_is_judged_by_fishers_test():
    """Of 0 in 10 against 5 in 10, the exact chance is 252 / 15,504."""
    assert share_rose(0, 10, 5, 10, 0.0163) and not share_rose(0, 10, 5, 10, 0.0162)
    assert not share_rose(5, 10, 0, 10, 0.5)


def test_a_lone_request_is_not_listed():
    mix = mix_run(np.random.default_rng(0), BEFORE)
    assert compare(make_run([1] * 50), make_run([9] * 50)).by_request == ()
    assert compare(make_run([1] * 50), mix).by_request == ()


def test_a_long_mix_is_folded_in_markdown_and_its_names_stay_text():
    draw, medians_ms = np.random.default_rng(0), {f"<b>|{number}": 10 for number in range(14)}
    text = comparison_markdown(compare(mix_run(draw, medians_ms), mix_run(draw, medians_ms | {"<b>|9": 90})))
    assert text.index("| &lt;b&gt;\\|9 |") < text.index("<details><summary>13 in which") and "<b>" not in text


def test_the_hit_ratio_and_send_lag_follow_the_request():
    request = np.arange(400) % 2
    columns = {
        "request": request,
        "label": np.where(request, HIT, MISS),
        "sent_ns": np.arange(400) * 1e7 + request * 2e6,
    }
    run = make_run([5] * 400, columns=columns, request_names=("a", "b"))
    for number in (0, 1):
        line = timeline(run, Selection(request=number))
        assert set(line.hit_ratio.ratio) == {number}
        assert line.latency.lag_p50_ms == pytest.approx([2 * number] * 4, abs=0.01)


def test_the_commands_show_each_request(home, tmp_path):
    draw = np.random.default_rng(1)
    mix_run(draw, BEFORE, folder=home, name="before", commit="a" * 40, branch="main")
    mix_run(draw, AFTER, folder=home, name="after", commit="b" * 40, branch="fix", failing={"pay": 0.3})
    [comparison] = loadlens_json("compare", "before", "after")["comparisons"]
    assert comparison["by_request"][2]["metrics"]["p50"]["verdict"] == "worse"
    page = tmp_path / "cart.html"
    printed = loadlens("compare", "before", "after", "--html", page, "--request", "cart").stdout
    markdown = loadlens("compare", "before", "after", "--markdown").stdout
    errors = f"0% → {comparison['by_request'][3]['error_share'][1]:.1%}"
    for text in (printed, markdown, page.read_text()):
        assert errors in text and "× faster" in text and "aaaaaaa" in text and "bbbbbbb" in text
    assert "of the request cart alone" in page.read_text()
    for row in (
        "Load:** 250/s, open loop",
        "Duration:** 4 s",
        "Trials:** 1 against 1",
        "Mix:** ",
        "Server CPU:** not watched",
    ):
        assert f"**{row}" in markdown
    assert loadlens_json("report", "before", "--request", "cart")["response_ms"]["p50"] == pytest.approx(
        20, 0.1
    )
    assert "there are home, search" in loadlens("report", "before", "--request", "x", code=2).stderr


def test_a_verdict_names_a_figure_that_the_table_shows():
    same, better = MetricChange(1, 1, 1, 0.5, 2, "inconclusive"), MetricChange(9, 1, 0.1, 0.05, 0.2, "better")
    change = RequestChange("home", {"p50": same, "p90": better, "p99": better}, (9, 9), (0, 0), False)
    assert change.cells()[-1] == "p99 better"
