import json
import signal
import subprocess

from support.cli import COMMAND, environment, loadlens, loadlens_json


def test_demos_are_listed_and_a_misspelt_one_is_named():
    assert len(loadlens_json("demo")) == 11
    assert "did you mean caching" in loadlens("demo", "cacheing", code=2).stderr


def test_a_stepped_demo_waits_for_enter_and_runs_through_once_the_input_ends(home):
    command = [*COMMAND, "demo", "same-statistics", "--set", "duration=200ms", "--step", "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, env=environment(), **pipes) as talk:
        for coming, made in (("the question", 0), ("the run", 0), ("the next set-up", 1)):
            assert next(line for line in talk.stderr if line.startswith("[")) == f"[Enter: {coming}]\n"
            assert len(list(home.rglob("*.llrun"))) == made
            print(file=talk.stdin, flush=True)
        output, told = talk.communicate()
    result = json.loads(output)
    assert talk.returncode == 0 and "skewed:  Mean" in told
    assert [run["variant"] for run in result["runs"]] == ["two modes", "skewed"]
    assert len(result["comparisons"]) == 1 and "The means are" in result["explanation"][0]


def test_capacity_against_a_served_demo():
    command = [*COMMAND, "serve", "slots", "--set", "work_ms=50", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as server:
        try:
            url = json.loads(b"".join(server.stdout.readline() for _ in range(5)))["url"]
            flags = ["--by", "concurrency", "--duration", "200ms", "--require", "p50<1ms"]
            result = loadlens_json("capacity", url, *flags, code=1)
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 130
    assert (result["capacity"], result["fails_at"], len(result["runs"])) == (
        None,
        1,
        2,
    )  # a failure is repeated


def test_doctor_reports_checks_canaries_and_a_ceiling(home):
    report = loadlens_json("doctor")
    assert len(report["checks"]) == 11 and len(report["canaries"]) == 8
    assert report["ceiling"]["rate_per_s"] > 100
    assert not list(home.rglob("*.llrun"))
