"""The real ab and wrk, and ours, at one server."""

import shlex
import subprocess

import pytest

from support.cli import loadlens, loadlens_json
from support.recording_server import recording_server


def both(line, folder):
    """What arrived from the real tool, then from ours, and our summary."""
    (folder / "body.json").write_text('{"id": "{{uuid}}"}\n')
    with recording_server() as server:
        words = shlex.split(line.replace("URL", f"{server.url}/a%2Fb?q=1").replace("PROXY", server.url[7:]))
        subprocess.run(words, check=True, capture_output=True, cwd=folder)
        theirs = server.take()
        summary = loadlens_json(*words, cwd=folder)
        return theirs, server.take(), summary


@pytest.mark.parametrize(
    "flags",
    [
        "-n10 -c1 -q -l -r -s 5 -b 8192 -B 127.0.0.1",
        "-n 10 -c 2 -k -p body.json -T application/json -C a=1 -C b=2 -A ann:pw -P bo:pw",
        "-t 20 -n10 -u body.json -m PATCH -H 'Accept: a/b' '-Hhost: other' -H 'X-A: 1' -H 'X-A: 2'",
        "-kin10",
        "-n10 -X PROXY -P bo:pw",
    ],
)
def test_ab(flags, tmp_path):
    theirs, ours, summary = both(f"ab {flags} URL", tmp_path)
    assert ours[0] == theirs[0] and len(ours[0]) == 10
    assert ours[1] <= 2 if "-k" in flags else ours[1] == theirs[1]
    assert (summary["loop"], summary["requests"]["ok"]) == ("closed", 10)


def test_wrk(tmp_path):
    line = "wrk -t2 -c5 -d1s --latency --timeout 5s -H 'X-A: 1' -H 'X-A: 2' -H 'Host: other' -H X-B:3 URL"
    theirs, ours, summary = both(line, tmp_path)
    assert set(ours[0]) == set(theirs[0]) and len(set(ours[0])) == 1
    assert ours[1] == theirs[1] == 4
    assert (summary["loop"], summary["duration_s"]) == ("closed", 1)


def test_a_rate_makes_wrk_an_open_loop(tmp_path):
    with recording_server() as server:
        out = tmp_path / "a.llrun"
        summary = loadlens_json(
            "wrk", "-t1", "-c4", "-d1", "-R50", server.url, "--name", "paced", "--out", out
        )
        assert len(server.take()[0]) == 50
    assert (summary["loop"], summary["name"], summary["file"]) == ("open", "paced", str(out))


def test_ab_writes_its_files_and_offers_the_open_loop(tmp_path):
    with recording_server(lambda number: (200, 0.05 if number % 5 == 0 else 0.002)) as server:
        result = loadlens("ab", "-n20", "-g", "g.tsv", "-e", "e.csv", server.url, cwd=tmp_path)
    assert f"loadlens run {server.url} --rate " in result.stderr
    header, *rows = (line.split("\t") for line in (tmp_path / "g.tsv").read_text().splitlines())
    totals = [int(row[header.index("ttime")]) for row in rows]
    assert len(totals) == 20 and totals == sorted(totals) and totals[-4] >= 50
    assert loadlens_json("import", tmp_path / "e.csv")["response_ms"]["max"] == pytest.approx(
        totals[-1], abs=1
    )


def test_what_cannot_be_done_is_refused_before_any_load(tmp_path):
    with recording_server() as server:
        assert "-s is not supported" in loadlens("wrk", "-s", "a.lua", server.url, code=2).stderr
        assert "cannot write" in loadlens("ab", "-e", tmp_path / "no/e.csv", server.url, code=2).stderr
        assert server.take() == ([], 0)
