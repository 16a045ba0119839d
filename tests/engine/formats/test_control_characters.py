"""What a server sends or prints cannot steer the terminal of whoever reads an export."""

import json
import re

import pytest
from msgspec.structs import replace

from loadlens.engine.analysis.compare.comparison import compare
from loadlens.engine.formats.exports.exporting import export_run
from loadlens.engine.formats.exports.markdown import comparison_markdown
from loadlens.engine.model.scenario.tables import overridden
from loadlens.engine.runner.session.session import Session
from support.cli import loadlens
from support.scripted import reply, scenario_for, scripted

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
BODY = "a\x1b[2J\x9b2J\x7f\x07z"
HEAD = b"HTTP/1.1 500 No\r\nX-Backend: b\x9b\xc2\x9b2J\r\nContent-Length: %d\r\n\r\n" % len(BODY.encode())


class Colourful:
    pid = None

    def death(self):
        return None

    def output(self):
        return "\x1b[32mINFO\x1b[0m started\r\n\x1b]0;title\x07"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with scripted(reply(HEAD + BODY.encode())) as server:
        engine = {"engine": {"raw": True, "split_header": "X-Backend"}}
        out = tmp_path_factory.mktemp("control") / "run.llrun"
        return Session(overridden(scenario_for(server.url), engine), out=out, server=Colourful()).execute()


@pytest.mark.parametrize("kind", ["json", "raw-csv"])
def test_exports(run, kind, tmp_path):
    export_run(run, kind, tmp_path / "out")
    text = (tmp_path / "out").read_bytes().decode()
    assert "2J" in text and not CONTROL.findall(text)
    assert kind != "json" or json.loads(text)["by_header"][0]["name"] == run.info.labels[-1]


def test_the_report_and_the_terminal(run, tmp_path):
    shown = loadlens("report", run.path).stdout + loadlens("report", run.path, "--json").stdout
    loadlens("report", run.path, "--html", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_bytes().decode()
    assert "INFO started\n" in page and "2J" in page and "2J" in shown
    assert not CONTROL.findall(shown + page)


def test_markdown(run):
    text = comparison_markdown(replace(compare(run, run), candidate=BODY))
    assert "2J" in text and not CONTROL.findall(text)
