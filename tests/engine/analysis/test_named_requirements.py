import re

import pytest

from loadlens.engine.analysis.compare.capacity import capacity_of, probe_of
from loadlens.engine.analysis.plots.charts.capacity import ONE_SEARCH, Probed
from loadlens.engine.analysis.plots.charts.limits import limit_rules
from loadlens.engine.analysis.run.requirements import describe_measured
from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import Batch
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.syntax.requirement import parse_requirement, split_requirements
from loadlens.engine.model.scenario.tables import from_data
from support.cli import loadlens
from support.simulated_journeys import simulate_journeys
from support.synthetic import make_run

STEPS = [("create", 0, lambda _: 0.01), ("read", 1.0, lambda at_s: 0.1 if at_s < 4.2 else 0.2)]


@pytest.fixture(scope="module")
def run():
    return simulate_journeys(
        STEPS,
        {"rate": 100, "duration": 4},
        fails=lambda step, index: step == 1 and index % 10 == 0,
        require=["buy/read:p99<150ms", "p50<1s"],
        batch=Batch(id="1", name="search", kind="capacity", value=100.0),
    )


@pytest.mark.parametrize(
    ("expression", "measured", "met"),
    [
        ("buy/create:p99<50ms", "10.0 ms", True),
        (" BUY/Read : P99 < 50 ms", "200 ms", False),
        ("buy/create:errors<1%", "0%", True),
        ("buy/read:errors<1%", "10%", False),
        ("errors<=40", "40 failed", True),
        ("buy/create:throughput>99", "100/s", True),
        ("buy:max<250ms", "210 ms", True),
        ("buy:min>100ms", "110 ms", True),
        ("buy:errors<5%", "10%", False),
        ("buy:throughput>95", "90/s", False),
    ],
)
def test_a_requirement_is_checked_against_the_part_that_it_names(run, expression, measured, met):
    for selection in (Selection(), Selection(request=0)) if ":" in expression else (Selection(),):
        [result] = summarize(run, selection, [expression]).requirements
        assert (describe_measured(result), result.met) == (measured, met)


def test_it_follows_the_time_window(run):
    results = summarize(run, Selection(to_s=1.5), ["buy:max<150ms", "buy/read:max<150ms"]).requirements
    assert [each.met for each in results] == [True, True]
    [result] = summarize(run, Selection(to_s=0.5), ["buy/read:max<150ms"]).requirements
    assert (describe_measured(result), result.met) == ("unknown", False)


@pytest.mark.parametrize(
    ("expression", "measured", "met"),
    [
        ("p99<50ms", "≥ 30.0 ms", False),
        ("p99<20ms", "≥ 30.0 ms", False),
        ("p99>20ms", "≥ 30.0 ms", True),
        ("p50<20ms", "10.0 ms", True),
        ("errors<1%", "up to 10%", False),
        ("errors<5", "up to 10 failed", False),
        ("errors<20%", "0%", True),
    ],
)
def test_a_bound_is_shown_as_one(expression, measured, met):
    stopped = make_run([10] * 90 + [30] * 10, columns={"outcome": [0] * 90 + [Outcome.UNFINISHED] * 10})
    [result] = summarize(stopped, require=[expression]).requirements
    assert (describe_measured(result), result.met) == (measured, met)


def test_a_search_fails_on_the_part_and_plots_it(run):
    probe = probe_of(run)
    assert probe.reason == "buy/read:p99<150ms failed"
    chart = ONE_SEARCH["latency"].make(Probed([probe], capacity_of([probe], "rate")))
    assert chart.title == "buy/read:p99 by rate" and chart.marks[-1].at == 150
    assert [rule.at for rule in limit_rules(run.info.scenario.require)] == [1000]


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("read:p99<1s", "did you mean 'buy/read'"),
        ("buy/craete:p99<1s", "did you mean 'buy/create'"),
        ("zzz:p99<1s", "there are buy/create, buy/read, buy"),
        ("buy:first_event.p95<1s", "a journey has no first_event"),
        (":p99<1s", "should look like"),
        ("buy.p99<1s", "name goes first, with a colon"),
        ("first_event<1s", "like first_event.p95<300ms"),
        ("gap.errors<1", "with a percentile"),
        ("buy:p99<50", "a unit"),
    ],
)
def test_a_wrong_name_is_refused_before_a_run_and_in_a_report(run, expression, said):
    steps = [{"name": name, "url": "localhost"} for name, *_ in STEPS]
    with pytest.raises(InputError, match=said) as refusal:
        validate(from_data({"journey": [{"name": "buy", "step": steps}], "require": [expression]}))
    assert refusal.value.field == "require"
    with pytest.raises(InputError, match=said):
        summarize(run, require=[expression])


def test_a_name_may_hold_any_sign():
    line = "GET /a?ids=1,2&at=10:30:p99<1s, errors<1%,"
    first, second = map(parse_requirement, split_requirements(line))
    assert (first.part, first.metric, second.expression) == ("GET /a?ids=1,2&at=10:30", "p99", "errors<1%")
    requests = [{"url": "localhost/a?ids=1,2&at=10:30"}, {"url": "localhost/b"}]
    validate(from_data({"request": requests, "require": [first.expression]}))
    with pytest.raises(InputError, match="none has a name here"):
        validate(from_data({"request": requests[:1], "require": [first.expression]}))


def test_the_terminal_and_the_report_show_journeys_and_what_was_measured(run, tmp_path):
    path, page = tmp_path / "run.llrun", tmp_path / "run.html"
    run.data.save_as(path)
    shown = loadlens("report", path, "--html", page).stdout
    assert re.search(r"buy +400 +360 +40 +110 ms +210 ms", shown)
    html = re.sub(r"(\s|<[^>]*>)+", " ", page.read_text())
    assert "buy 400 360 40 110 ms 210 ms" in html and "the journey buy" in html
    assert "buy/read:p99<150ms (measured: 200 ms)" in shown and "150ms (measured: 200 ms)" in html
