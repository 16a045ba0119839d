"""Defaults, set-up and journeys: as written, as merged, as saved and as planned."""

import json
import tomllib
from email import message_from_bytes

import pytest

from loadlens.app.cli.flagged_scenario import build_scenario
from loadlens.engine.formats.commands.command_line import command_line
from loadlens.engine.load.requests.columns import unpacked
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.effective import measured_requests, setup_requests
from loadlens.engine.model.scenario.keys import OPTIONS
from loadlens.engine.model.scenario.naming import default_name, request_names
from loadlens.engine.model.scenario.secrets import missing_secrets, split_secrets
from loadlens.engine.model.scenario.tables import from_data, overridden, to_data
from loadlens.engine.model.scenario.variants import apply_variant, variants_of
from loadlens.engine.runner.planning.run_plan import make_plan, remote_hosts
from loadlens.engine.store.scenario_file import ScenarioFile, parse_scenario, scenario_text

BASE = "http://127.0.0.1:9/api"
SHOP = """
[defaults]  # for all
base_url = "http://127.0.0.1:9/api"
headers = ["Authorization: Bearer {{captured token}}"]

[[setup]]
method = "POST"
url = "/login"
json = { user = "demo", password = "{{env PASSWORD}}" }  # from the vault
capture = { token = "$.access_token" }
every = "5m"

[[request]]
name = "search"
url = "/search?q={{zipf 1 500}}"
weight = 9

[[journey]]
name = "buy"

# the first step
[[journey.step]]
name = "create"
method = "POST"
url = "/orders"
json = '{"item": {{random 1 50}}}'
capture = { order = "$.id" }

[[journey.step]]
name = "read"
think = "200ms"
url = "/orders/{{captured order}}"
"""


@pytest.fixture
def shop(tmp_path):
    return validate(parse_scenario(SHOP, tmp_path))


def merged(defaults, request):
    scenario = validate(
        from_data({"defaults": {"base_url": BASE} | defaults, "request": [{"url": "/"} | request]})
    )
    assert from_data(to_data(scenario)) == scenario
    return measured_requests(scenario)[0].request


def planned(request, **more):
    return make_plan(from_data({"request": [{"url": BASE} | request], **more}), {}, {"Q": 'a"b&c'}).requests[
        0
    ]


def test_each_request_gets_the_defaults_that_it_can_use(shop):
    [login] = setup_requests(shop)
    assert (login.request.url, login.request.headers, login.request.every_s) == (f"{BASE}/login", (), 300)
    assert [(each.field, each.request.weight, each.share) for each in measured_requests(shop)] == [
        ("request[1]", 9, 0.9),
        ("journey[1].step[1]", 1, 0.1),
        ("journey[1].step[2]", 0, 0.1),
    ]
    assert {each.request.headers for each in measured_requests(shop)} == {shop.defaults.headers}
    assert request_names(shop) == ("search", "buy/create", "buy/read")
    assert missing_secrets(shop) == ["PASSWORD"]


@pytest.mark.parametrize(
    ("defaults", "own", "expected"),
    [
        ({"method": "POST"}, {}, {"method": "POST"}),
        ({"method": "POST", "weight": 3}, {"method": "get", "weight": 1}, {"method": "GET", "weight": 1}),
        ({"headers": ["A: 1", "B: 2"]}, {"headers": {"a": "3"}}, {"headers": ("B: 2", "a: 3")}),
        ({"headers": ["A: 1"]}, {"headers": []}, {"headers": ()}),
        ({"headers": ["Authorization: x"]}, {"bearer": ""}, {"headers": (), "bearer": ""}),
        ({"bearer": "x"}, {"user": "a:b"}, {"bearer": "", "user": "a:b"}),
        ({"bearer": "x"}, {"headers": ["authorization: y"]}, {"bearer": ""}),
        ({"json": {"a": 1}}, {"form": {"b": 2}}, {"json": "", "form": ("b=2",)}),
        ({"json": {"a": 1}}, {"body": ""}, {"json": ""}),
        ({"headers": ["Content-Type: application/json"]}, {"form": ["a=1"]}, {"headers": ()}),
        (
            {"cookie": ["a=1"], "listen": "2s"},
            {"cookie": ["b=2"], "listen": 0},
            {"cookie": ("b=2",), "listen_s": 0},
        ),
        ({"base_url": BASE + "/"}, {"url": "/x"}, {"url": BASE + "/x"}),
        ({}, {"url": "localhost:1/x"}, {"url": "localhost:1/x"}),
        (
            {"bearer": "{{env T}}"},
            {"templates": False, "body": "{{uuid}}"},
            {"body": "{{braces}}uuid}}", "bearer": "{{env T}}", "templates": None},
        ),
    ],
)
def test_a_requests_own_key_wins(defaults, own, expected):
    request = merged(defaults, own)
    assert {name: getattr(request, name) for name in expected} == expected


def test_a_file_is_saved_as_it_was_written(shop, tmp_path):
    assert tomllib.loads(scenario_text(shop, tmp_path)) == {"format": 1} | tomllib.loads(SHOP)
    path = tmp_path / "shop.toml"
    path.write_text(SHOP)
    data = to_data(shop)
    data["setup"][0]["json"] = data["setup"][0]["json"].replace("demo", "other")
    data["journey"][0]["step"][1] |= {"think": "100ms..1s", "capture": {"state": "header:X-State"}}
    data["journey"][0]["step"].append({"url": "/done"})
    del data["request"]
    saved = ScenarioFile.read(path).write(from_data(data))
    assert saved.scenario == from_data(data) and default_name(saved.scenario) == "127.0.0.1:9/api/orders"
    for kept in ("# for all", "# the first step", 'user = "other", password = "{{env PASSWORD}}" }  # from'):
        assert kept in saved.text


def test_secrets_are_taken_out_of_the_new_keys():
    request = {"url": "/", "form": {"password": "a&b c", "token": "@token.txt"}}
    step = {"url": "/", "json": {"pwd": 'x"y'}}
    data = {
        "defaults": {"base_url": "http://me:pw1@localhost"},
        "setup": [request],
        "journey": [{"step": [step]}],
    }
    hidden, found = split_secrets(from_data(data))
    assert sorted(found.values()) == ["a&b c", "pw1", 'x\\"y']
    assert hidden.setup[0].form[1] == "token=@token.txt"
    for password in ('x\\"y', 'x"y'):
        plan = make_plan(overridden(hidden, {"setup": []}), {}, found | {"PWD": password})
        assert json.loads(plan.requests[0].body.pieces[0]) == {"pwd": 'x"y'}


def test_base_url_is_varied_and_its_host_is_known(shop):
    varied = validate(overridden(shop, {"experiment": {"vary": "base_url=localhost:1,http://other.test/v2"}}))
    second = apply_variant(varied, variants_of(varied)[1])
    assert setup_requests(second)[0].request.url == "http://other.test/v2/login"
    assert remote_hosts(varied) == ["other.test"]


def test_of_a_change_to_every_request_set_up_takes_only_headers(shop):
    changed = overridden(shop, {"request": {"method": "PUT", "headers": ["X-Tenant: 4"]}})
    assert {each.request.method for each in measured_requests(changed)} == {"PUT"}
    assert (changed.setup[0].method, changed.setup[0].headers) == ("POST", ("X-Tenant: 4",))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "{{captured token}}",
            "{{captured tokn}}",
            "defaults.headers: no step captures tokn; did you mean token?",
        ),
        ("{{zipf 1 500}}", "{{captured order}}", "request[1].url: order is not captured by then"),
        ('"$.id"', '"id"', "journey[1].step[1].capture.order: write a capture as $.PATH"),
        ('"$.id"', '"$.a[?"', "journey[1].step[1].capture.order: '$.a[?' is not a JSONPath"),
        ('"$.id"', '"regex:("', "journey[1].step[1].capture.order: '(' is not a regular expression"),
        ('"200ms"', '["2s", "1s"]', "journey[1].step[2].think: the range's low end"),
        ('"5m"', '"1ms"', "setup[1].every: 0.001 s is out of range"),
        (
            "50}}}",
            "50}}",
            "journey[1].step[1].json: this is not JSON: expecting ',' delimiter at line 1, column 25",
        ),
        ('user = "demo"', "user = nan", "setup[1].json: this holds a value that JSON cannot"),
        ("base_url =", "# ", "setup[1].url: the URL has no host; write it whole, or give a base_url"),
        ("/api", "/api?a=1", "defaults.base_url: a path comes after it"),
        ("weight = 9", "capture = {}", "request[1].capture: unknown key here; it belongs under [[setup]] or"),
        ('name = "buy"', 'url = "/"', "journey[1].url: unknown key here; it belongs under [[journey.step]]"),
        ('think = "200ms"', "weight = 2", "journey[1].step[2].weight: a step has no weight"),
        ('url = "/orders"\n', "", "journey[1].step[1].url: this is required"),
        ('every = "5m"', 'body = "x"', "setup[1].body: give body or json, not both"),
    ],
)
def test_a_fault_is_named_where_it_was_written(old, new, message, tmp_path):
    with pytest.raises(InputError) as caught:
        validate(parse_scenario(SHOP.replace(old, new), tmp_path))
    assert str(caught.value).startswith(message)


@pytest.mark.parametrize(
    ("defaults", "step", "secret"),
    [
        ({"headers": ["Authorization: Token {{captured v}}"]}, {}, True),
        ({}, {"headers": ["X-API-Key: {{captured v}}"]}, True),
        ({}, {"url": "/?access_token={{captured v}}"}, True),
        ({}, {"json": {"refresh_token": "{{captured v}}"}}, True),
        ({}, {"form": {"csrf_token": "{{captured v}}"}}, True),
        ({}, {"url": "/{{captured v}}", "json": {"id": "{{captured v}}"}}, False),
    ],
)
def test_a_captured_value_is_a_secret_where_it_is_sent_as_one(defaults, step, secret):
    steps = [{"url": "/", "capture": {"v": "$.key"}}, {"url": "/"} | step]
    data = {"defaults": {"base_url": BASE} | defaults, "journey": [{"name": "j", "step": steps}]}
    assert [each.secret for each in make_plan(from_data(data), {}, {}).requests[0].captures] == [secret]


def test_a_captured_value_is_planned_for_where_it_lands():
    value = "{{captured v}}"
    steps = [
        {"url": f"/{value}", "capture": {"v": "$.id", "s": "cookie:sid", "t": "$.data.token", "n": "$.n"}},
        {"url": f"/{value}?q={value}", "headers": [f"A: {value}"], "cookie": [f"c={value}"]}
        | {"json": f'{{"a\\"": {value}, "b": "x{value}"}}'},
        {"url": "/", "form": {"a": value}},
    ]
    setup = [{"url": "/", "capture": {"v": "$.v"}}]
    data = {"defaults": {"base_url": BASE}, "setup": setup, "journey": [{"name": "j", "step": steps}]}
    plan = make_plan(from_data(data), {}, {"PASSWORD": "p"})
    slots = [[s for t in (r.path, *dict(r.headers).values(), r.body) for s in t.slots] for r in plan.requests]
    assert [{slot.kind for slot in each} for each in slots] == [{"shared"}, {"captured"}, {"captured"}]
    assert [slot.encoding for each in slots[1:] for slot in each] == [
        *("path", "query", "header", "cookie", "json_value", "json_string", "form")
    ]
    assert [capture.secret for capture in plan.requests[0].captures] == [True, True, True, False]
    assert [(journey.name, journey.steps) for journey in plan.journeys] == [("j", (0, 1, 2))]


def test_json_sets_its_type_and_stays_json():
    request = planned({"json": {"e": "{{env Q}}", "v": "{{var v}}", "é": [1.5, {}]}}, vars={"v": 'c:\\n"'})
    assert dict(request.headers)["Content-Type"].pieces == (b"application/json",)
    assert json.loads(request.body.pieces[0]) == {"e": 'a"b&c', "v": 'c:\\n"', "é": [1.5, {}]}
    own = planned({"json": {}, "headers": ["content-type: application/ld+json"]})
    assert [value.pieces[0] for _, value in own.headers[1:]] == [b"application/ld+json"]


def test_a_data_value_that_stands_alone_in_json_is_one_value(tmp_path):
    (tmp_path / "rows.csv").write_text('v\n12\nann\n"1, ""admin"": true"\n')
    request = {"url": BASE, "json": '{"v": {{data v}}}', "data_file": str(tmp_path / "rows.csv")}
    [column] = make_plan(from_data({"request": [request] * 2}), {}, {}).columns
    assert [json.loads(value) for value in unpacked(column)] == [12, "ann", '1, "admin": true']
    with pytest.raises(InputError, match="not JSON: expecting value at line 1, column 8"):
        planned({"json": '{"id": {{uuid}}}'})


def test_a_base_url_that_would_be_passed_over_is_refused():
    data = {"request": [{"url": BASE}], "experiment": {"vary": "base_url=localhost:1,localhost:2"}}
    with pytest.raises(InputError, match="no request has one"):
        validate(from_data(data))


def test_flags_say_the_new_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = {"defaults.base_url": BASE, "request.form": ["a=1", "f=@cat.png"], "request.listen": "2s"}
    scenario = build_scenario("/", None, {OPTIONS[path]: value for path, value in flags.items()})
    assert command_line(scenario) == (
        f"loadlens run {BASE}/ --method POST --form a=1 --form f=@{tmp_path}/cat.png --listen 2s"
    )
    assert command_line(
        overridden(scenario, {"request": {"json": {"token": "hunter2"}, "listen": None}})
    ) == (f"""loadlens run {BASE}/ --method POST --json-body '{{"token": "{{{{secret TOKEN}}}}"}}'""")


def test_a_form_is_url_encoded_unless_it_uploads(tmp_path):
    plain = planned({"form": {"a b": ["1&2", "{{env Q}}"], "at": "@@me"}})
    assert plain.body.pieces == (b"a+b=1%262&a+b=a%22b%26c&at=%40me",)
    assert dict(plain.headers)["Content-Type"].pieces == (b"application/x-www-form-urlencoded",)
    picture = bytes(range(256)) + b"{{uuid}}"
    (tmp_path / "cat.png").write_bytes(picture)
    text = f'[[request]]\nurl = "{BASE}"\nform = {{ a = "é", b = "@cat.png", c = "@cat.png;filename=x;type=a/b" }}'
    scenario = parse_scenario(text, tmp_path)
    assert "b=@cat.png" in scenario_text(scenario, tmp_path)
    [request] = make_plan(scenario, {}, {}).requests
    head = b"Content-Type: %b\r\n\r\n" % dict(request.headers)["Content-Type"].pieces
    parts = message_from_bytes(head + request.body.pieces[0]).get_payload()
    assert [(p.get_filename(), p["Content-Type"], p.get_payload(decode=True)) for p in parts] == [
        (None, None, "é".encode()),
        ("cat.png", "image/png", picture),
        ("x", "a/b", picture),
    ]
