import subprocess
import sys
import tempfile
import threading
import time

import psutil
import pytest

from loadlens.engine.analysis.compare.ranking import analyze_experiment
from loadlens.engine.demo.compression import sample_page
from loadlens.engine.host.processes import find_listener
from loadlens.engine.model.errors import InputError, RunError
from loadlens.engine.model.scenario.tables import from_data, overridden
from loadlens.engine.runner.batches.experiment import ExperimentRunner, plan_runs
from loadlens.engine.runner.batches.server_consent import commands_of
from loadlens.engine.runner.batches.servers import ServerKeeper
from loadlens.engine.store.scenario_file import read_scenario
from support.nginx import NGINX, configuration, free_port


def scenario(**tables):
    request = [{"url": "http://127.0.0.1:{{var port}}/"}]
    return from_data({"request": request, "server": {"demo": "slots", "restart": False}} | tables)


def test_a_varied_base_url_is_no_part_of_the_name():
    data = {"defaults": {"base_url": "http://127.0.0.1:1"}, "request": [{"url": "/a"}]}
    varied = {"vary": "base_url=http://127.0.0.1:2,http://127.0.0.1:3"}
    for experiment, name in ((varied, "/a"), ({"repeat": 2}, "127.0.0.1:1/a")):
        planned = plan_runs(from_data(data | {"experiment": experiment}))
        assert [each.scenario.name for each in planned] == [name, name]


def during_the_first_run(runner, action):
    def act():
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            if (session := runner.session) and session.progress().elapsed_s > 0.3:
                return action()
            time.sleep(0.02)
        return runner.stop()

    thread = threading.Thread(target=act)
    thread.start()
    runs = runner.execute()
    thread.join()
    return runs


def test_variants_take_turns_in_a_seeded_order():
    def order(seed=0, how="shuffled"):
        experiment = {"vary": "rate=1,2,3,4", "repeat": 6, "order": how}
        return [run.batch.value for run in plan_runs(scenario(experiment=experiment, load={"seed": seed}))]

    rounds = [tuple(order()[start : start + 4]) for start in range(0, 24, 4)]
    assert all(sorted(turn) == [1, 2, 3, 4] for turn in rounds) and len(set(rounds)) > 1
    assert order() == order() != order(seed=1)
    assert order(how="fixed") == [1, 2, 3, 4] * 6


def test_nginx_is_started_with_each_gzip_level_and_ranked(tmp_path):
    (tmp_path / "page.html").write_bytes(sample_page() * 8)
    block = (
        "server { listen 127.0.0.1:{{var port}}; root .; gzip {{var gzip}}; gzip_comp_level {{var level}}; }"
    )
    (tmp_path / "nginx.conf.in").write_text(configuration(tmp_path, block))
    port = free_port()
    (tmp_path / "gzip.toml").write_text(f"""
        [[request]]
        url = "http://127.0.0.1:{port}/page.html"
        headers = ["Accept-Encoding: gzip"]
        [load]
        concurrency = 4
        duration = "0.6s"
        [server]
        command = ["{NGINX}", "-e", "stderr", "-p", ".", "-c", "{{{{file nginx.conf.in}}}}"]
        [experiment]
        cooldown = "0s"
        variants = [
            {{ name = "best", vars = {{ gzip = "on", level = 9 }} }},
            {{ name = "off", vars = {{ gzip = "off", level = 1 }} }},
            {{ name = "fast", vars = {{ gzip = "on", level = 1 }} }},
        ]
    """)
    experiment = read_scenario(tmp_path / "gzip.toml")
    with pytest.raises(InputError, match=r"(?s)--allow-commands.*nginx\.conf\.in"):
        ExperimentRunner(experiment)
    runs = ExperimentRunner(experiment, allow_commands=True, out=tmp_path / "out").execute()
    best, off, fast = analyze_experiment(runs).ranking.variants
    assert off.rank == 1 and {fast.rank, best.rank} == {2, 3}  # which of those is ahead is within the noise
    assert off.bytes_per_reply > fast.bytes_per_reply > best.bytes_per_reply
    assert len(list(tmp_path.glob("out/*/*.llrun"))) == 3
    assert find_listener(port, None) is None


def test_a_sweep_finds_where_users_stop_helping():
    experiment = {"vary": "users=32,1,4", "cooldown": 0}
    sweep = scenario(vars={"work_ms": 100}, load={"duration": 1}, experiment=experiment)
    ranking = analyze_experiment(ExperimentRunner(sweep).execute()).ranking
    assert [variant.value for variant in ranking.variants] == [1, 4, 32]
    assert (ranking.knee, ranking.plateau, ranking.limited_by) == (1, 1, "server")


def test_more_trials_join_their_batch():
    repeated = scenario(load={"duration": 0.1}, experiment={"repeat": 2, "cooldown": 0})
    first = ExperimentRunner(repeated).execute()
    (added,) = plan_runs(first[0].info.scenario, after=first)
    assert (added.batch.id, added.batch.trial, added.batch.trials) == (first[0].info.batch.id, 3, 3)


def test_stop_keeps_what_is_done_and_a_control_leaves_a_marker():
    runner = ExperimentRunner(scenario(server={"demo": "cache-proxy"}, experiment={"repeat": 3}))
    assert runner.progress().left_s > 30

    def flush_and_stop():
        runner.control("flush")
        runner.stop()

    (run,) = during_the_first_run(runner, flush_and_stop)
    assert run.info.status == "stopped" and run.path.exists()
    assert [marker.text for marker in run.info.markers] == ["flush"]


def test_a_server_that_dies_ends_the_experiment():
    port = free_port()
    runner = ExperimentRunner(scenario(server={"demo": "slots", "port": port}, experiment={"repeat": 3}))

    def kill_our_server():
        (server,) = [child for child in psutil.Process().children() if child.pid == find_listener(port, None)]
        server.kill()

    (run,) = during_the_first_run(runner, kill_our_server)
    assert run.info.status == "failed" and "server exited" in run.info.failure


def test_every_variants_command_is_shown_and_nothing_in_it_is_hidden():
    variants = [{"name": "a", "vars": {"n": 1}}, {"name": "b", "vars": {"n": "2\r\x1b[2K"}}]
    shown = commands_of(
        scenario(server={"command": ["serve", "{{var n}}"]}, experiment={"variants": variants})
    )
    assert shown == ["serve 1", r"serve '2\r\x1b[2K'"]


def test_consent_shows_each_file_and_what_fills_it(tmp_path):
    (tmp_path / "a.conf.in").write_bytes(b"level {{var n}};\r\n\tload evil.so;\r# harmless\n")
    variants = [{"name": "a", "vars": {"n": 1}}, {"name": "b", "vars": {"n": "2;\nuser root"}}]
    server = {"command": ["serve", "--conf={{file a.conf.in}}"], "directory": str(tmp_path)}
    with pytest.raises(InputError) as refused:
        ExperimentRunner(scenario(server=server, experiment={"variants": variants}))
    assert [line.strip() for line in str(refused.value).split("\n")[3:]] == [
        f"{tmp_path / 'a.conf.in'} holds:",
        "│ level {{var n}};",
        r"│     load evil.so;\r# harmless",
        r"{{var n}} is 1 or '2;\nuser root'",
    ]


def test_mistakes_are_found_before_the_first_run(tmp_path):
    missing = scenario(server={"command": ["serve", "{{file gone.conf}}"], "directory": str(tmp_path)})
    with pytest.raises(InputError, match=r"gone\.conf"):
        ExperimentRunner(missing, allow_commands=True)
    with pytest.raises(InputError, match="no such setting"):
        ExperimentRunner(scenario(vars={"slot": 2}))
    with pytest.raises(InputError, match="end by themselves"):
        ExperimentRunner(overridden(scenario(experiment={"repeat": 2}), {"load": {"duration": "forever"}}))


def test_a_commands_secret_comes_from_the_same_variable_as_a_requests(tmp_path, monkeypatch):
    (tmp_path / "only-here").touch()
    monkeypatch.setenv("LOADLENS_SECRET_FOLDER", str(tmp_path))
    command = [
        sys.executable,
        "-m",
        "http.server",
        "-b",
        "127.0.0.1",
        "-d",
        "{{secret FOLDER}}",
        "{{var port}}",
    ]
    request = {"url": "http://127.0.0.1:{{var port}}/only-here"}
    data = {"request": [request], "load": {"requests": 3}, "server": {"command": command}}
    [run] = ExperimentRunner(from_data(data), allow_commands=True).execute()
    assert (run.info.headline.requests, run.info.headline.error_share) == (3, 0)


def test_trials_added_to_a_used_folder_are_pointed_out(tmp_path):
    twice = scenario(load={"requests": 2}, experiment={"repeat": 2, "cooldown": 0})
    for notes in (0, 1):
        runner = ExperimentRunner(twice, out=tmp_path / "trials")
        runner.execute()
        assert ["already held runs" in note for note in runner.notes] == [True] * notes
    assert len(list((tmp_path / "trials").iterdir())) == 4


@pytest.mark.parametrize(
    ("url", "connection"),
    [
        ("http://127.0.0.1:{{env PORT}}/", {}),
        ("{{env BASE}}/a", {}),
        ("http://localhost/", {"connect_to": "127.0.0.1:{{env PORT}}"}),
    ],
)
def test_the_server_gets_the_port_that_the_environment_gives_the_requests(url, connection, monkeypatch):
    port = free_port()
    monkeypatch.setenv("PORT", str(port))
    monkeypatch.setenv("BASE", f"http://127.0.0.1:{port}")
    monkeypatch.setattr(ServerKeeper, "_start", lambda *_: None)
    single = scenario(request={"url": url}, connection=connection)
    assert ServerKeeper({}, bool).provide(single) == {"port": port}


def test_copies_of_a_loadlens_that_was_killed_go_at_the_next_start(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "a.conf").touch()
    with subprocess.Popen(["true"]) as ended:
        pass
    left, in_use = (tmp_path / f"loadlens-files-{pid}-x" for pid in (ended.pid, psutil.Process().ppid()))
    for folder in (left, in_use):
        (folder / "a").mkdir(parents=True)
    server = {"command": ["false", "{{file a.conf}}"], "directory": str(tmp_path)}
    with pytest.raises(RunError, match="code 1"):
        ExperimentRunner(scenario(server=server), allow_commands=True).execute()
    assert list(tmp_path.glob("loadlens-*")) == [in_use]
