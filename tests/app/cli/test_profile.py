"""`loadlens profile`, the exports of a profile, and consent, on made-up runs."""

import json
from typing import Literal

import msgspec
import pytest

from loadlens.engine import api
from loadlens.engine.analysis.compare.comparison import compare
from loadlens.engine.formats.exports.exporting import export_run, obstacle
from loadlens.engine.model.run.stacks import Profiling, StackFrame, TimedStack
from support.cli import loadlens, loadlens_json
from support.profiled import profiled_run, with_profile
from support.synthetic import make_run


@pytest.fixture
def runs(home):
    return profiled_run(folder=home, name="before"), profiled_run(stalls_s=(), folder=home, name="after")


def test_a_window_is_exact_and_leaves_out_idle_samples(runs):
    listing = loadlens_json("profile", "before", "--from", "3.27", "--to", "3320ms")
    assert (listing["profiler"], listing["samples"], listing["window_s"]) == ("py-spy", 4, [3.27, 3.32])
    top = listing["functions"][0]
    assert (top["name"], top["file"], top["line"], top["user_code"]) == (
        "refresh_prices",
        "/srv/shop/app.py",
        41,
        True,
    )
    assert (top["self_share"], top["total_share"]) == pytest.approx((30 / 38, 30 / 38), abs=0.01)
    assert sum(each["self_share"] for each in listing["functions"]) == pytest.approx(1, abs=1e-4)
    assert "baseline_share" not in top
    text = loadlens("profile", "before").stdout
    assert (
        text.index("· dumps") < text.index("* refresh_prices") < text.index("* render")
        and "app.py:41" in text
    )


def test_against_a_baseline_a_function_that_is_gone_is_listed(runs):
    functions = loadlens_json("profile", "after", "--against", "before")["functions"]
    assert [each["name"] for each in functions[:3]] == ["dumps", "handle", "refresh_prices"]
    gone = functions[2]
    assert (gone["self_share"], gone["baseline_share"]) == pytest.approx((0, 0.9 / 4.54), abs=0.005)
    assert gone["baseline_self_ms_per_request"] == pytest.approx(0.45, rel=0.01)
    real, *rest = loadlens("profile", "after", "--against", "before").stdout.splitlines()[4:-1]
    assert "−450 µs" in real and "~" not in real and any("~ " in line for line in rest)


def test_what_has_no_profile_says_why(runs, home):
    plain = make_run([1.0] * 100, folder=home, name="plain")
    refused = make_run([1.0] * 100, name="refused", profiling=Profiling(problem="Install it."))
    assert "plain has no profile; make the run with --profile" in loadlens("profile", "plain", code=2).stderr
    assert "profiled from 0 s to 10 s" in loadlens("profile", "before", "--from", "20", code=2).stderr
    assert obstacle(refused, "folded") == "refused could not be profiled. Install it."
    for sides in ((plain, runs[0]), (runs[0], plain), runs):
        said = [
            each.message
            for each in compare([sides[0]], [sides[1]]).findings
            if each.code == "one_side_profiled"
        ]
        assert [message[:25] for message in said] == ["Only before was profiled,"] * (sides != runs)


class SpeedscopeFrame(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    file: str = ""
    line: int = 0


class SampledProfile(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    type: Literal["sampled"]
    name: str
    unit: Literal["seconds", "milliseconds", "none"]
    start_value: float
    end_value: float
    samples: list[list[int]]
    weights: list[float]


class SpeedscopeFile(msgspec.Struct, rename={"schema": "$schema"}, forbid_unknown_fields=True):
    """What file-format-schema.json of speedscope 1.25 asks of a file with sampled profiles."""

    schema: Literal["https://www.speedscope.app/file-format-schema.json"]
    shared: dict[Literal["frames"], list[SpeedscopeFrame]]
    profiles: list[SampledProfile]
    name: str = ""
    exporter: str = ""


def test_speedscope_fits_its_schema_and_folded_agrees(runs, tmp_path):
    loadlens("export", "before", "--out", tmp_path / "a.speedscope.json")
    document = json.loads((tmp_path / "a.speedscope.json").read_text())
    msgspec.convert(document, SpeedscopeFile)
    [profile], frames = document["profiles"], document["shared"]["frames"]
    seconds = {
        frames[stack[-1]]["name"]: s for stack, s in zip(profile["samples"], profile["weights"], strict=True)
    }
    assert seconds == pytest.approx({"refresh_prices": 0.9, "handle": 0.91, "dumps": 2.73}, rel=0.01)
    export_run(runs[0], "folded", tmp_path / "a.folded")
    lines = (tmp_path / "a.folded").read_text().splitlines()
    assert [int(line.rpartition(" ")[2]) for line in lines] == [91, 273, 90]
    assert lines[2].startswith("main (/srv/shop/app.py);run (") and ";refresh_prices (" in lines[2]


def test_a_name_cannot_break_a_folded_line(tmp_path):
    frames = (StackFrame("drop_in_place<[u8; 4]>"), StackFrame("two\nlines 7"))
    export_run(with_profile(make_run([1.0] * 100), [TimedStack(0, 1, frames)]), "folded", tmp_path / "a")
    assert (tmp_path / "a").read_text() == "drop_in_place<[u8, 4]>;two?lines 7 100\n"


@pytest.mark.parametrize("asking", ["[engine]\nprofile = true", "[experiment]\nvary = 'profile=true,false'"])
def test_a_file_needs_consent_to_profile(tmp_path, asking, home):
    (path := tmp_path / "theirs.toml").write_text(f"[[request]]\nurl = 'http://127.0.0.1:9/'\n{asking}")
    assert "add --profile or --allow-commands" in " ".join(loadlens("run", path, code=2).stderr.split())
    with pytest.raises(api.InputError, match="pass profile=True"):
        api.run(path, variant="profile=true" if "vary" in asking else None)
    assert not list(home.glob("*.llrun"))
