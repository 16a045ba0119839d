"""`workers = "auto"`, and the advice to use more."""

import pytest

from loadlens.engine.analysis.findings.engine import needs_more_workers
from loadlens.engine.analysis.findings.examination import Examination
from loadlens.engine.analysis.run.selection import select
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.environment import Environment
from loadlens.engine.model.run.follow_ups import with_more_workers
from loadlens.engine.runner.planning import run_plan
from loadlens.engine.runner.planning.worker_count import usable_cores
from support.scripted import scenario_for
from support.simulated import messages, simulate

LOCAL, REMOTE = "http://127.0.0.1:9/", "http://192.0.2.1/"  # only planned for; nothing is sent


@pytest.mark.parametrize(
    ("cores", "url", "load", "settings", "workers"),
    [
        (16, REMOTE, {"rate": 1000}, {}, 1),
        (16, REMOTE, {"ramp": [0, 60_000]}, {}, 4),
        (16, REMOTE, {"rate": 1_000_000}, {}, 15),
        (16, LOCAL, {"rate": 1_000_000}, {}, 7),
        (2, LOCAL, {"rate": 1_000_000}, {}, 1),
        (1, REMOTE, {"rate": 1_000_000}, {}, 1),
        (16, REMOTE, {"rate": 3000}, {"transport": "aiohttp"}, 3),
        (16, "https://192.0.2.1/", {"rate": 1500}, {"connection": {"no_keepalive": True}}, 5),
        (16, REMOTE, {"rate": 1_000_000}, {"connection": {"connections": 2}}, 2),
        (16, REMOTE, {"concurrency": 10}, {}, 1),
        (16, REMOTE, {"concurrency": 64}, {}, 4),
    ],
)
def test_auto_takes_what_the_load_needs_and_leaves_cores(cores, url, load, settings, workers, monkeypatch):
    monkeypatch.setattr(run_plan, "usable_cores", lambda: cores)
    automatic = scenario_for(url, load, engine={"workers": "auto"}, **settings)
    assert run_plan.make_plan(automatic, {}, {}).workers == workers
    assert run_plan.make_plan(scenario_for(url, load, **settings), {}, {}).workers == 1


def test_a_containers_quota_limits_the_cores(tmp_path):
    quota, allowed = tmp_path / "cpu.max", usable_cores(tmp_path / "none")
    for text, cores in (("50000 100000\n", 1), ("max 100000\n", allowed), ("100000000 100000\n", allowed)):
        quota.write_text(text)
        assert usable_cores(quota) == cores


@pytest.mark.parametrize(
    ("threads", "had", "busy", "waiting", "offered"),
    [(8, 1, 99, 0, 2), (6, 4, 99, 0, 6), (2, 2, 99, 0, None), (8, 1, 45, 55, None)],
)
def test_a_saturated_engine_offers_more_workers_where_they_can_help(threads, had, busy, waiting, offered):
    machine = Environment(facts={"threads": str(threads)})
    info = {"workers": had, "environment": machine, "scenario": scenario_for(LOCAL, {"rate": 100})}
    run = simulate(lambda _: 0.001, rate_per_s=100, busy=busy, waiting=waiting, info=info)
    message = messages(summarize(run))["engine_saturated"]
    assert needs_more_workers(Examination(select(run))) == ("--workers" in message) == bool(offered)
    if offered:
        assert f"`--workers {offered}`" in message
        assert with_more_workers(run.info).engine.workers == offered
