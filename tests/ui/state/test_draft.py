import json
import re
from dataclasses import replace as changed
from pathlib import Path

import pytest
from msgspec.structs import fields, replace

from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario import scenario as model
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario, Stage
from loadlens.engine.model.scenario.secrets import without_secrets
from loadlens.engine.store.scenario_file import parse_scenario
from loadlens.ui.state.draft import Draft, locate
from loadlens.ui.state.fields import FIELDS
from loadlens.ui.state.load_outline import outline_of
from support.scenarios import EVERYTHING

LOADS = [
    Load(),
    Load(rate_per_s=0.5, duration_s=90, warmup_s=0.25),
    Load(rate_per_s=50, duration_s=float("inf")),
    Load(rate_per_s=50, duration_s=float("inf"), requests=7),
    Load(concurrency=10, requests=1000),
    Load(concurrency=10, requests=1000, duration_s=5),
    Load(ramp=(0, 2000), requests=50),
    Load(steps=(100, 200, 400), duration_s=2, arrival="poisson", seed=3),
    Load(stages=(Stage(concurrency=1, duration_s=1), Stage(name="many", concurrency=9)), duration_s=3),
]


def typed(**texts):
    draft = Draft()
    draft.set("request.url", "localhost:8000")
    for key, text in texts.items():
        draft.set(key.replace("__", "."), text)
    return draft


def retyped(scenario):
    """As if the user had typed again all that the form shows."""
    draft = Draft(scenario)
    for item in draft.items:
        draft.items.selected = item
        for key, field in FIELDS.items():
            if field.kind not in ("flag", "choice") and draft.applies(key) and draft.is_set(key):
                draft.set(key, draft.text(key).replace("\r\n", "\n"))
    return draft


def test_the_form_has_a_field_for_every_key_of_a_scenario():
    tables = {"request": Request, "load": Load, "connection": model.Connection, "engine": model.Engine}
    tables |= {"server": model.Server, "experiment": model.Experiment}
    keys = {f"{name}.{field.encode_name}" for name, kind in tables.items() for field in fields(kind)}
    keys |= {field.encode_name for field in fields(Scenario)} - tables.keys()
    keys |= {
        f"request.{f.encode_name}" for kind in (model.SetupStep, model.JourneyStep) for f in fields(kind)
    }
    keys |= {"journey.name", "journey.weight"}
    # These have editors of their own, and `explicit` is no key.
    assert keys - FIELDS.keys() == {"load.stages", "defaults", "setup", "journey", "request.explicit"}
    assert FIELDS.keys() - keys == {"defaults.base_url"}


@pytest.mark.parametrize("load", [None, *LOADS])
def test_nothing_is_lost_between_opening_and_saving(load):
    scenario = parse_scenario(EVERYTHING, Path("/srv"))
    scenario = replace(scenario, load=load or scenario.load)
    assert Draft(scenario).unchecked() == scenario
    assert retyped(scenario).unchecked() == scenario


def test_fields_take_what_people_type():
    draft = typed(load__rate="2k", load__duration="1m30s", load__warmup="500 ms", tag="a, b c,")
    scenario = draft.scenario()
    assert scenario.load == Load(rate_per_s=2000, duration_s=90, warmup_s=0.5)
    assert scenario.tags == ("a", "b c")


def test_going_back_to_a_choice_keeps_what_was_typed():
    draft = typed(load__rate="750")
    draft.choose("closed", "ramp", "count")
    assert draft.scenario().load == Load(concurrency=10, requests=1000)
    draft.choose("open", "constant", "stopped")
    assert draft.scenario().load == Load(rate_per_s=750, duration_s=float("inf"))


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("load.rate", "fast"),
        ("load.rate", "0"),
        ("load.duration", "-1"),
        ("request.url", "ftp://localhost"),
        ("request.headers", "no colon"),
        ("request.headers", "A: b\rC: d"),
        ("request.expect_status", "2xx"),
        ("require", "p99 is low"),
        ("vars", "a = "),
        ("vars", "a = [1]"),
        ("experiment.variants", "name = 'x'"),
        ("experiment.variants", "[[variants]]\nvars.a = 1"),
        ("server.command", "nginx 'open"),
        ("engine.pin", "all"),
    ],
)
def test_a_bad_value_is_traced_to_its_field(key, text):
    draft = typed()
    draft.set(key, text)
    assert [locate(error)[0] for error in draft.problems()] == [key]


def test_one_bad_value_hides_no_other():
    draft = typed(request__url="", load__rate="0", load__warmup="x", connection__timeout="soon")
    found = {locate(error)[0] for error in draft.problems()}
    assert found == {"request.url", "load.rate", "load.warmup", "connection.timeout"}
    assert draft.text("load.warmup") == "x"


def test_an_emptied_count_of_users_does_not_turn_into_an_open_loop():
    draft = typed()
    draft.choose("closed", "constant", "time")
    draft.set("load.concurrency", " ")
    with pytest.raises(InputError, match=r"load\.concurrency"):
        draft.scenario()


def test_a_bad_stage_is_named_by_its_number():
    draft = typed()
    draft.choose("open", "stages", "time")
    draft.stages[1] = changed(draft.stages[1], duration="soon")
    assert [locate(error) for error in draft.problems()] == [("load.stages", 1)]


def test_a_mix_shows_shares_and_no_secret():
    draft = typed(request__url="http://me:hunter2@localhost/a?token=abc", request__weight="3")
    draft.items.duplicate()
    draft.set("request.weight", "")
    assert list(map(draft.items.title, draft.items.requests)) == ["GET /a", "GET /a"]
    assert list(draft.items.shares().values()) == [0.75, 0.25]


@pytest.mark.parametrize(
    ("load", "peak", "caption"),
    [
        (Load(rate_per_s=2000, warmup_s=2), "2,000/s", "20k requests in 10 s"),
        (Load(ramp=(0, 100), duration_s=4), "100/s", "200 requests in 4 s"),
        (Load(rate_per_s=50, requests=100), "50/s", "100 requests in 2 s"),
        (Load(rate_per_s=50, duration_s=float("inf")), "50/s", "until stopped"),
        (Load(concurrency=1, requests=500), "1 user, closed loop", "500 requests"),
    ],
)
def test_the_preview_says_what_will_be_sent(load, peak, caption):
    outline = outline_of(load)
    assert (outline.peak, outline.caption) == (peak, caption)
    assert outline.points[-1] == (1, 1)


def restored(draft):
    other = Draft()
    other.restore(json.loads(json.dumps(draft.snapshot(), allow_nan=False)))
    return other


@pytest.mark.parametrize("load", [None, *LOADS])
def test_a_snapshot_brings_back_the_scenario(load):
    scenario = parse_scenario(EVERYTHING, Path("/srv"))
    scenario = replace(scenario, load=load or scenario.load)
    assert restored(retyped(scenario)).unchecked() == scenario
    odd = replace(scenario, tags=("with, a comma",))
    assert restored(Draft(odd)).unchecked() == odd


def test_a_snapshot_keeps_text_that_makes_no_sense_yet():
    texts = {
        "load.rate": " fast ",
        "load.concurrency": "7",
        "request.url": "http://[oops",
        "request.headers": "no colon\n\nA: b ",
        "vars": "level = 9  # it's high\nname = 'open",
        "server.command": "nginx  -c 'open",
        "experiment.variants": "[[variants]]\nname = fast\nvars.user = 'ann'",
    }
    draft = typed()
    draft.items.duplicate()
    for key, text in texts.items():
        draft.set(key, text)
    draft.set("server.restart", False)
    draft.choose("open", "stages", "either")
    draft.stages[1] = changed(draft.stages[1], duration="soon")
    back = restored(draft)
    assert {key: back.text(key) for key in texts} == texts
    assert back.items.selected is back.items.requests[1]
    assert (back.shape, back.ending, back.stages) == ("stages", "either", draft.stages)
    assert back.value("server.restart") is False
    assert list(map(str, back.problems())) == list(map(str, draft.problems()))


@pytest.mark.parametrize(
    ("key", "text", "kept"),
    [
        ("request.bearer", "hunter2", "{{secret BEARER}}"),
        ("request.user", "hunter2", "{{secret PASSWORD}}"),
        ("request.cookie", "a=hunter2\n\nhunter2", "{{secret COOKIE}}\n\n{{secret COOKIE_2}}"),
        ("request.headers", "A: b\nAuthorization hunter2", "A: b\nAuthorization {{secret AUTHORIZATION}}"),
        ("request.body", '{"n": , "password": "hunter2', '{"n": , "password": "{{secret PASSWORD}}'),
        ("request.url", "htp://me:hunter2@[x", "htp://me:{{secret PASSWORD}}@[x"),
        ("request.url", "http://a/ http://me:hunter2@b/", "http://a/ http://me:{{secret PASSWORD}}@b/"),
        ("request.url", "http://me:hunter2", "http://me:{{secret PASSWORD}}"),
        ("request.url", " me:hunter2", " me:{{secret PASSWORD}}"),
        ("request.url", "http://a:80/ http://me:hunter2", "http://a:80/ http://me:{{secret PASSWORD}}"),
        ("request.url", "curl -s http://me:hunter2", "curl -s http://me:{{secret PASSWORD}}"),
        ("defaults.base_url", "https://me:1hunter2", "https://me:{{secret PASSWORD}}"),
        ("connection.proxy", "http://me:a/hunter2", "http://me:{{secret PASSWORD}}"),
        ("vars", "u = 'http://me:hunter2", "u = 'http://me:{{secret PASSWORD}}"),
        ("request.json", '{"password": "hunter2', '{"password": "{{secret PASSWORD}}'),
        ("request.json", '{"a": b, "password": hunter2}', '{"a": b, "password": {{secret PASSWORD}}}'),
        ("request.form", "a=b\npassword=hunter2", "a=b\npassword={{secret PASSWORD}}"),
        ("request.capture", "jwt = $.jwt\ntoken = hunter2", "jwt = $.jwt\ntoken = {{secret TOKEN}}"),
        ("request.url", "curl -u me:hunter2 'a", "curl -u 'me:{{secret PASSWORD}}' a"),
        ("request.url", "curl a -H 'Cookie: hunter2' --bad", "curl a -H 'Cookie: {{secret COOKIE}}' --bad"),
        ("vars", "a = \ntoken = hunter2\nb = 1", 'a = \ntoken = "{{secret TOKEN}}"\nb = 1'),
        ("vars", "in_bearer = 'hunter2", "in_bearer = '{{secret IN_BEARER}}"),
        ("vars", "t = 'hunter2'", "t = '{{secret T}}'"),
        ("experiment.vary", "header.X-Api-Key=hunter2,", "header.X-Api-Key={{secret X_API_KEY}},"),
        ("experiment.variants", "request.user = 'a:hunter2'\n[", "request.user = 'a:{{secret PASSWORD}}'\n["),
        (
            "experiment.variants",
            'server.command = ["app", "--token", "hunter2"',
            'server.command = ["app", "--token", "{{secret TOKEN}}"',
        ),
        ("server.command", "app --password 'hunter2", "app --password '{{secret PASSWORD}}'"),
    ],
)
def test_a_snapshot_holds_no_secret_however_wrong_its_field(key, text, kept):
    draft = typed(request__expect_body="token={{var t}}")
    draft.set(key, text)
    assert "hunter2" not in json.dumps(draft.snapshot())
    assert (restored(draft).text(key), draft.text(key)) == (kept, text)


@pytest.mark.parametrize(
    "url",
    [
        *("localhost:8000", "http://a:65535/b:c?d=e:f", "http://a:", "http:", "https:/", "http://[::1]:80/x"),
        *("http://[fe80::a", "http://a:{{var port}}/", "a:80{{var n}}", "/orders/a:b", "http://a:80/@ann"),
    ],
)
def test_a_port_is_not_taken_for_a_half_typed_password(url):
    assert restored(typed(request__url=url)).text("request.url") == url


def test_a_snapshot_of_an_opened_file_holds_no_secret():
    text = """
        vars = { pin_code = 1, api_key = 271828 }
        request = [{ url = "localhost/?token=hunter2", headers = ["A: b", "Cookie: s=hunter2"] }]
        server.command = ["app", "--password", "hunter2"]
        experiment.variants = [{ name = "a", request = { bearer = "hunter2" } }]
    """
    scenario = parse_scenario(text, Path("/srv"))
    assert restored(Draft(scenario)).unchecked() == without_secrets(scenario)
    assert not {"hunter2", "271828"} & set(re.findall(r"\w+", json.dumps(Draft(scenario).snapshot())))


@pytest.mark.parametrize(
    "damage",
    [
        {"selected": 3},
        {"requests": []},
        {"loop": "sideways"},
        {"tables": {"load": {"typed": {"no_such_key": "1"}}}},
        {"tables": {"engine": {"typed": {"raw": "yes"}}}},
        {"tables": {"server": {"untouched": {"command": [[]]}}}},
    ],
)
def test_a_damaged_snapshot_is_refused_and_changes_nothing(damage):
    draft = typed(load__rate="7")
    before = draft.snapshot()
    with pytest.raises(InputError):
        draft.restore(Draft().snapshot() | damage)
    assert draft.snapshot() == before
