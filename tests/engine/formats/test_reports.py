import re
from html.parser import HTMLParser
from itertools import takewhile
from pathlib import Path

import pytest

from loadlens.engine.analysis.compare.comparison import compare
from loadlens.engine.formats.exports.markdown import comparison_markdown
from loadlens.engine.formats.report.html_report import write_report
from loadlens.engine.formats.results.importing import import_results
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import Batch, ErrorCause, Marker
from loadlens.engine.model.scenario.scenario import Request, Scenario
from support.cli import loadlens
from support.synthetic import make_run

MARKUP = '"><script>x</script>|[a](b)'
FIXTURES = Path(__file__).parent / "fixtures"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def paths(self, kind, title):
        """In the chart with this title."""
        start = self.tags.index(next(t for t in self.tags if t[1].get("aria-label") == title))
        inside = takewhile(lambda tag: tag[0] != "figcaption", self.tags[start:])
        drawn = [(a["class"].split(), a["d"]) for tag, a in inside if tag == "path"]
        return [d for classes, d in drawn if kind in classes and not {"grid", "border"} & set(classes)]


@pytest.fixture
def report(tmp_path):
    def write(*sets):
        write_report(tmp_path / "report.html", sets)
        page = Page(tmp_path / "report.html")
        assert not [
            tag for tag, a in page.tags if tag in ("script", "link", "img") or {"src", "href"} & set(a)
        ]
        assert not [a for tag, a in page.tags if tag == "path" and re.search("nan|inf", a["d"])]
        return page

    return write


def test_a_run_with_its_text_as_text_and_no_secret(report):
    request = Request(url="http://ann:hunter2@127.0.0.1:9/", headers=("Authorization: Bearer hunter2",))
    run = make_run(
        [10.0] * 180 + [250.0] * 20,
        name=MARKUP,
        note=MARKUP,
        server_output=MARKUP,
        markers=(Marker(1, MARKUP),),
        errors=(ErrorCause("reset", 1, MARKUP),),
        scenario=Scenario(requests=(request,)),
    )
    page = report([run])
    assert page.text.count(MARKUP) >= 6
    assert "p5010.0 ms" in page.text and "p99250 ms" in page.text and "Two modes" in page.text
    assert page.paths("c3", "Percentiles") and page.paths("cells", "Latency: Heatmap")
    assert "hunter2" not in page.text


def test_an_experiment_has_verdicts_and_a_band_of_trials(report):
    sets = [
        [
            make_run([ms + trial / 10] * 100, variant=name, batch=Batch(id="b", name="gzip"))
            for trial in range(3)
        ]
        for name, ms in (("slow", 20), ("fast", 10), ("same", 20))
    ]
    page = report(*sets)
    assert "Experiment" in page.text and "Against slow, fast is better in p50 (50% lower)" in page.text
    assert len(page.paths("area", "Percentiles")) == 3 and "fast ranks first" in page.text


def test_a_sweep_is_plotted_against_what_varied(report):
    sets = [
        [
            make_run(
                [5.0] * rate,
                rate,
                variant=f"rate={rate}",
                batch=Batch(id="b", name="s", varied="rate", value=rate),
            )
        ]
        for rate in (50, 100, 200)
    ]
    page = report(*sets)
    assert "Throughput by rate" in page.text and page.paths("discs", "Throughput by rate")[0].count("M") == 3


def test_a_summary_is_drawn_as_points(report):
    page = report([import_results(FIXTURES / "wrk_report.txt")])
    [points] = page.paths("discs", "Percentiles")
    assert points.count("M") == 4 and "L" not in points
    assert not page.paths("line", "Percentiles") and "Histogram" not in page.text


@pytest.mark.parametrize(
    "run",
    [
        lambda: make_run([]),
        lambda: make_run([0.0]),
        lambda: make_run([1.0] * 9, columns={"outcome": Outcome.CONNECTION_ERROR}),
    ],
)
def test_runs_with_hardly_any_data(report, run):
    assert "Run and environment" in report([run()]).text
    assert "Not enough data" in report([run()], [make_run([1.0] * 50)]).text


def test_the_commands_write_reports(home, tmp_path):
    for name, ms in (("before", 30.0), ("after", 10.0)):
        make_run([ms] * 100, folder=home, name=name)
    loadlens("report", "before", "--from", "0.2s", "--to", "0.6s", "--html", tmp_path / "a.html")
    loadlens("compare", "before", "after", "--html", tmp_path / "b.html")
    assert "0.2 s to 0.6 s" in Page(tmp_path / "a.html").text
    assert "after is better" in Page(tmp_path / "b.html").text


def test_markdown_keeps_names_as_text():
    text = comparison_markdown(
        [compare(make_run([30.0] * 100, name=MARKUP), make_run([10.0] * 100, name="a\nb"))]
    )
    rows = [line for line in text.splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {7}
    assert rows[2].startswith("| p50 | 30.0 ms | 10.0 ms | 67% lower |") and rows[2].endswith("**better** |")
    assert "<" not in text and "[a]" not in text
