"""Send once through set-up, requests and journeys, against a real framework."""

import hashlib
import json

import pytest

from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.runner.session.send_once import walk
from loadlens.engine.store.scenario_file import write_scenario
from support.cli import loadlens
from support.shop import PASSWORD, USER, logged, shop

LOGIN = {"method": "POST", "url": "/login", "json": {"user": USER, "password": "{{env PASSWORD}}"}}
CREATE = {
    "name": "create",
    "method": "POST",
    "url": "/orders",
    "json": {"item": 7},
    "capture": {"order": "$.id"},
}
READ = {"name": "read", "url": "/orders/{{captured order}}", "think": "1h"}
GIVEN = {"PASSWORD": PASSWORD}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log = tmp_path_factory.mktemp("shop") / "log"
    with shop(log) as base_url:
        yield base_url, log


@pytest.fixture
def scenario(server):
    base_url, log = server
    log.write_text("")

    def made(**changes):
        data = {
            "defaults": {"base_url": base_url, "bearer": "{{captured token}}"},
            "setup": [LOGIN | {"capture": {"token": "$.access_token"}}],
            "request": [{"url": "/search?q=a"}, {"url": "/never", "weight": 0}],
            "journey": [{"name": "buy", "step": [CREATE, READ]}],
        }
        return from_data(data | changes)

    return made


def test_the_command_walks_through_everything_and_shows_what_was_captured(scenario, server, tmp_path):
    write_scenario(scenario(), tmp_path / "shop.toml")
    shown = json.loads(loadlens("run", tmp_path / "shop.toml", "--once", "--json", env=GIVEN).stdout)[
        "exchanges"
    ]
    assert [(each["place"], each["title"], each["status"], each["error"]) for each in shown] == [
        ("setup[1]", "POST /login", 200, ""),
        ("request[1]", "GET /search?q=a", 200, ""),
        ("journey[1].step[1]", "buy/create", 201, ""),
        ("journey[1].step[2]", "buy/read", 200, ""),
    ]
    token, order = shown[0]["captured"]["token"], shown[2]["captured"]["order"]
    assert [each["token"] for each in logged(server[1])] == [None, token, token, token]
    assert logged(server[1])[-1]["path"] == f"/api/orders/{order}"
    failed = loadlens("run", tmp_path / "shop.toml", "--once", env={"PASSWORD": "wrong"}, code=3)
    assert "The password wrong is wrong" in failed.stdout
    assert "Set-up step 1 (POST /login) failed: HTTP 401" in failed.stderr


@pytest.mark.parametrize(
    ("place", "routes"),
    [
        ("setup[1]", ["/login"]),
        ("request[2]", ["/login", ""]),
        ("journey[1].step[1]", ["/login", "/orders"]),
        ("journey[1]", ["/login", "/orders", "/orders/{order}"]),
    ],
)
def test_a_place_sends_only_what_leads_up_to_it(scenario, server, place, routes):
    assert len(walk(scenario(), place, GIVEN).steps) == len(routes)
    assert [each["route"].removeprefix("/api") for each in logged(server[1])] == routes


def test_a_place_that_is_not_there_is_refused(scenario):
    with pytest.raises(InputError, match="nothing here"):
        walk(scenario(), "journey[2]", GIVEN)


def test_a_step_that_captures_nothing_ends_its_journey_alone(scenario):
    broken = {"name": "broken", "step": [CREATE | {"capture": {"order": "$.nope", "item": "$.item"}}, READ]}
    walked = walk(scenario(request=[], journey=[broken, {"step": [CREATE, READ]}]), secrets=GIVEN)
    assert (walked.not_sent, walked.failure) == (("journey[1].step[2]",), "")
    assert walked.steps[1].error == "nothing captured for order: $.nope is null or not in the body"
    assert walked.steps[1].captured == {"item": "7"}
    assert [each.status for each in walked.steps] == [200, 201, 201, 200]


@pytest.mark.parametrize("follow", [False, True])
def test_cookies_of_set_up_are_sent_on_only_with_a_jar(scenario, server, follow):
    login = {"method": "POST", "url": "/login-form", "form": {"user": USER, "password": PASSWORD}}
    tables = {"defaults": {"base_url": server[0]}, "setup": [login]}
    kept = walk(scenario(**tables, connection={"cookie_jar": True, "follow_redirects": follow}))
    assert [each.status for each in kept.steps] == [200 if follow else 303, 200, 201, 200]
    assert kept.steps[1].request_text.count("Cookie: session=") == 1
    assert [each.status for each in walk(scenario(**tables)).steps] == [303, 401, 401]


def test_a_framework_reads_an_upload_whole(scenario, tmp_path):
    picture = bytes(range(256)) * 2000
    (tmp_path / "cät.png").write_bytes(picture)
    form = {"title": "é & {{captured token}}", "file": f"@{tmp_path / 'cät.png'}"}
    login, upload = walk(
        scenario(request=[{"method": "POST", "url": "/upload", "form": form}]), "request[1]", GIVEN
    ).steps
    assert json.loads(upload.reply_body) == {
        "title": f"é & {login.captured['token']}",
        "name": "cät.png",
        "type": "image/png",
        "sha256": hashlib.sha256(picture).hexdigest(),
    }
