import numpy as np
import pytest

from loadlens.engine import api
from support.scripted import OK, reply, scripted


def test_a_run_is_made_saved_reopened_and_compared(tmp_path):
    with scripted() as quick, scripted(reply(0.1, OK)) as slow:
        before = api.run(quick.url, rate=200, duration="0.5s", name="before", headers=["X-A: 1"])
        after = api.run(slow.url, rate=200, requests=100, out=tmp_path / "after.llrun")
    assert b"X-A: 1" in quick.requests[0]
    series = api.open_run("before").series()
    assert series["ok_per_s"].sum() / 10 == pytest.approx(100)
    assert series["target_per_s"][:5] == pytest.approx(np.full(5, 200))
    values_ms, counts = api.open_run(tmp_path / "after.llrun").histogram(0.1, 0.3)
    assert counts.sum() == after.summary(0.1, 0.3)["requests"]["ok"] == 40
    assert values_ms.min() > 99
    assert api.compare(before, [after])["metrics"]["p50"]["verdict"] == "worse"


def test_a_file_with_variants_needs_one_named(tmp_path):
    path = tmp_path / "two.toml"
    with scripted() as server:
        path.write_text(
            f'[[request]]\nurl = "{server.url}{{{{var page}}}}"\n[experiment]\nvary = "page=a,b"\n'
        )
        with pytest.raises(api.InputError, match="page=a, page=b"):
            api.run(path)
        api.run(path, variant="page=b", requests=1)
    assert server.requests[0].startswith(b"GET /b ")


def test_an_unknown_setting_is_named():
    with pytest.raises(api.InputError, match="rte"):
        api.run("http://127.0.0.1:9/", rte=5)
