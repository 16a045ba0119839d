"""The manual's example of a login and a journey, held against the log of a FastAPI service."""

import json
import re
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.cli import loadlens
from support.shop import PASSWORD, command, logged

PAGE = Path(__file__).parents[2] / "docs" / "scenarios.md"
ROUTES = {
    "search": "/api/search",
    "events": "/api/events",
    "buy/create": "/api/orders",
    "buy/read": "/api/orders/{order}",
}
REQUIRED = ["search:p99<30s", "buy/create:errors<1%", "first_event.p95<100ms"]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Two trials of 40 arrivals."""
    folder = tmp_path_factory.mktemp("job")
    [example] = [
        each for each in re.findall(r"(?s)```toml\n(.*?)```", PAGE.read_text()) if "[[setup]]" in each
    ]
    scenario = example.replace(":8000", ":{{var port}}")
    started = json.dumps(command("{{var port}}", folder / "log"))
    (folder / "shop.toml").write_text(f"{scenario}\n[server]\ncommand = {started}\nstartup_timeout = 90\n")
    flags = ["--rate", 100, "--requests", 40, "--repeat", 2, "--cooldown", 0, "--allow-commands", "--json"]
    flags += [word for each in REQUIRED for word in ("--require", each)]
    done = loadlens(
        "run", "shop.toml", *flags, "--out", "runs", cwd=folder, env={"PASSWORD": PASSWORD}, code=1
    )
    logs = {}
    for line in logged(folder / "log"):
        logs.setdefault(line["pid"], []).append(line)
    trials = list(zip(json.loads(done.stdout)["runs"], logs.values(), strict=True))
    assert len(trials) == 2
    return SimpleNamespace(folder=folder, done=done, trials=trials)


def test_each_server_gets_one_login_and_then_only_its_own_token(job):
    tokens = set()
    for summary, (login, *load) in job.trials:
        assert (login["route"], login["token"], summary["setup"]["requests"]) == ("/api/login", None, 1)
        [token] = {line["token"] for line in load}
        tokens.add(token)
    assert len(tokens) == 2


def test_every_count_is_the_servers(job):
    for summary, (_, *load) in job.trials:
        assert summary["requests"]["scheduled"] == summary["requests"]["ok"] == len(load) == 44
        assert (
            summary["status_codes"] == Counter(str(line["status"]) for line in load) == {"200": 40, "201": 4}
        )
        counted = {ROUTES[part["name"]]: part["requests"]["ok"] for part in summary["by_request"]}
        assert counted == Counter(line["route"] for line in load)
        [buy] = summary["journeys"]
        read = {line["path"] for line in load if line["route"] == ROUTES["buy/read"]}
        assert (buy["name"], buy["started"], buy["completed"], len(read)) == ("buy", 4, 4, 4)
        assert summary["stream"]["events"] == 3 * counted["/api/events"]


def test_requirements_are_checked_on_their_parts(job):
    for summary, _ in job.trials:
        assert [each["met"] for each in summary["requirements"]] == [True, True, False]
        assert summary["requirements"][2]["value"] >= 149
    assert "Not met: first_event.p95<100ms" in job.done.stderr


def test_set_up_is_shown_and_no_secret_is_kept(job):
    files = sorted((job.folder / "runs").glob("*.llrun"))
    printed = loadlens("report", files[0]).stdout
    loadlens("report", files[0], "--html", job.folder / "report.html")
    report = (job.folder / "report.html").read_text()
    assert all("1 request, counted apart; captured token" in text for text in (printed, report))
    assert "issued [secret]" in report
    kept = b"".join(map(Path.read_bytes, files)) + (job.done.stdout + job.done.stderr + report).encode()
    secrets = [PASSWORD, *(log[-1]["token"] for _, log in job.trials)]
    assert [each for each in secrets if each.encode() in kept] == []
