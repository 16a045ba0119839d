import json
import random
from pathlib import Path

import pytest

from loadlens.engine.model.scenario.secrets import without_secrets
from loadlens.engine.store.scenario_file import parse_scenario
from loadlens.ui.state.draft import Draft, locate
from loadlens.ui.state.editing import capturing
from loadlens.ui.state.editing.base_url import shared_base, use_shared_base
from loadlens.ui.state.editing.inheritance import Inherited, inherited_by
from loadlens.ui.state.editing.reply_lines import body_lines, head_lines
from loadlens.ui.state.fields import FIELDS

SHOP = parse_scenario(
    r"""
[defaults]
base_url = "http://127.0.0.1:9/api"
headers = ["Authorization: Bearer {{captured token}}", "Accept: */*"]
method = "PUT"
expect_status = [200, 201]

[[setup]]
name = "login"
url = "/login"
json = { user = "demo", password = "hunter2hunter2" }
capture = { token = "$.access_token", padded = 'regex: a=(\d+) ' }
every = "5m"

[[request]]
name = "search"
method = "GET"
url = "/search"
headers = []
listen = "2s"
weight = 9

[[journey]]
name = "buy"
weight = 3

[[journey.step]]
name = "create"
url = "/orders"
headers = ["accept: text/html"]
form = ["note=two words ", "photo=@cat.png;type=image/png", "api_key=hunter2hunter2"]
capture = { order = "$.id" }

[[journey.step]]
name = "read"
think = ["100ms", "1s"]
url = "/orders/{{captured order}}"
""",
    Path("/srv"),
)


@pytest.fixture
def draft():
    return Draft(SHOP)


def select(draft, name):
    tree = draft.items
    tree.selected = next(item for item in tree if tree.title(item) == name)
    return tree.selected


def outline(draft):
    return [draft.items.whole_title(item) for item in draft.items][1:]


def test_no_key_is_lost_by_retyping_or_by_a_restart(draft):
    assert draft.scenario() == SHOP
    for _ in range(2):
        select(draft, "read")
        saved, back = json.dumps(draft.snapshot()), Draft()
        back.restore(json.loads(saved))
        assert "hunter2" not in saved and back.items.title(back.items.selected) == "read"
        assert back.scenario() == without_secrets(SHOP)
        for item in draft.items:
            draft.items.selected = item
            for key in FIELDS:
                if key.startswith(("request.", "defaults.")) and draft.text(key):
                    draft.set(key, draft.text(key))
        assert draft.scenario() == SHOP


def test_any_rearrangement_is_sound_and_can_be_undone(draft):
    tree, chance = draft.items, random.Random(1)
    for _ in range(20):
        for _ in range(30):
            tree.selected = chance.choice(list(tree))
            where = chance.choice(["setup", "request", "journey", *tree.journeys])
            match chance.randrange(6):
                case 0:
                    tree.add(where)
                case 1 if tree.selected is not tree.defaults:
                    tree.duplicate()
                case 2:
                    tree.remove()
                case 3:
                    tree.shift(chance.choice((-1, 1)))
                case _:
                    tree.move(where, chance.choice([None, *tree]))
            assert len(set(tree)) == len(tree) > 1 and tree.selected in set(tree)
            assert all(journey.steps for journey in draft.unchecked().journeys)
        while tree.last_change:
            tree.undo()
        assert draft.scenario() == SHOP


def test_keys_that_do_not_apply_after_a_move_come_back_with_the_item(draft):
    select(draft, "login")
    draft.items.move("request")
    assert not draft.applies("request.capture") and not draft.unchecked().setup
    draft.items.move("setup")
    assert draft.scenario() == SHOP
    select(draft, "search")
    draft.items.move("journey")
    assert [journey.weight for journey in draft.scenario().journeys] == [3, 9]
    assert list(draft.items.shares().values()) == [0.25, 0.75]


def test_undo_keeps_what_was_typed_since(draft):
    select(draft, "buy")
    draft.items.remove()
    draft.set("request.name", "find")
    draft.items.undo()
    assert outline(draft) == ["Set-up › login", "find", "buy", "buy › create", "buy › read"]


def test_each_item_is_told_what_it_inherits(draft):
    token, usual = "Authorization: Bearer {{captured token}}", {"expect_status": Inherited("200, 201")}
    put = usual | {"method": Inherited("PUT")}
    assert {
        name: inherited_by(select(draft, name), draft.items) for name in ("login", "search", "create")
    } == {
        "login": put | {"headers": Inherited("Accept: */*", waiting=token)},
        "search": usual | {"headers": Inherited(declined=True)},
        "create": put | {"headers": Inherited(token)},
    }
    select(draft, "Defaults")
    draft.set("request.headers", "")
    draft.set("request.bearer", "hunter2")
    draft.set("request.listen", "soon")
    assert inherited_by(select(draft, "read"), draft.items) == put | {"bearer": Inherited("••••••")}


def test_only_what_is_captured_by_then_is_in_scope(draft):
    names = {
        name: set(draft.items.captured_for(select(draft, name)))
        for name in ("login", "search", "create", "read")
    }
    shared = {"token", "padded"}
    assert names == {"login": set(), "search": shared, "create": shared, "read": {*shared, "order"}}


@pytest.mark.parametrize(
    ("name", "key", "text"),
    [
        ("Defaults", "defaults.base_url", "ftp://a"),
        ("Defaults", "request.headers", "no colon"),
        ("login", "request.capture", "token = access_token"),
        ("login", "request.capture", "token = $.a\n$.b"),
        ("login", "request.capture", "token = $.a\ntoken = $.b"),
        ("login", "request.every", "often"),
        ("login", "request.json", "{"),
        ("search", "request.url", "/{{captured order}}"),
        ("buy", "request.weight", "heavy"),
        ("create", "request.form", "no value"),
        ("read", "request.think", "2s..1s"),
    ],
)
def test_a_fault_is_traced_to_its_item_and_field_and_to_no_other(draft, name, key, text):
    item = select(draft, name)
    draft.set(key, text)
    select(draft, "search")
    assert [(draft.items.at(error.field), locate(error)[0]) for error in draft.problems()] == [(item, key)]


def lone_request(url):
    draft = Draft()
    draft.set("request.url", url)
    return draft


def click(draft, lines):
    [(text, value)] = [line for line in lines if line.value]
    name = capturing.capture(draft.items, draft.items.selected, value)
    return name, value.source, capturing.use_of(name, value.source, text[value.start : value.end])


@pytest.mark.parametrize(
    ("lines", "sent"),
    [
        (body_lines('{"data": {"jwt": "x"}}'), "Authorization: Bearer {{captured jwt}}"),
        (body_lines('{"token": "Bearer x"}'), "Authorization: {{captured token}}"),
        (head_lines("HTTP/2 200\nX-Auth-Token: x"), "X-Auth-Token: {{captured auth_token}}"),
        (head_lines("HTTP/2 200\nset-cookie: sid=x"), "sid={{captured sid}}"),
    ],
)
def test_a_captured_credential_makes_a_login_of_the_request(lines, sent):
    draft = lone_request("localhost:9/login")
    before = draft.scenario()
    name, source, use = click(draft, lines)
    capturing.send_by_default(draft.items, use, name, source)
    scenario = draft.to_send_once()
    assert [step.capture for step in scenario.setup] == [{name: source}] and not draft.problems()
    assert (*scenario.defaults.headers, *scenario.defaults.cookie) == (sent,)
    draft.items.undo()
    draft.items.undo()
    assert draft.scenario() == before


def test_any_other_capture_starts_a_journey():
    draft = lone_request("localhost:9/orders/?x=1")
    assert click(draft, body_lines('{"id": 7}')) == ("order_id", "$.id", None)
    assert click(draft, body_lines('{"id": 8}'))[0] == "order_id"
    capturing.add_user_of(draft.items, draft.items.selected, "order_id")
    create, read = draft.scenario().journeys[0].steps
    assert (create.capture, read.url) == ({"order_id": "$.id"}, "localhost:9/orders/{{captured order_id}}")


def test_a_pasted_token_in_a_request_can_give_way_to_the_captured_one(draft):
    select(draft, "create")
    draft.set("request.headers", "authorization: Bearer old\nA: b")
    assert capturing.send_by_default(draft.items, "bearer", "padded", "$.x") == 1
    capturing.drop_their_own(draft.items, "bearer", "Authorization: x")
    scenario = draft.scenario()
    assert scenario.defaults.headers == ("Accept: */*", "Authorization: Bearer {{captured padded}}")
    assert scenario.journeys[0].steps[0].headers == ("A: b",)


@pytest.mark.parametrize(
    ("urls", "base"),
    [
        (["http://a:1/api/login", "http://a:1/api/x/{{uuid}}/y?z=/"], "http://a:1/api"),
        (["a:{{var port}}/api/x", "a:{{var port}}/apix"], "a:{{var port}}"),
        (["http://a:1/x", "http://a:12/x"], ""),
        (["http://a:1"], ""),
    ],
)
def test_the_start_that_urls_share_can_become_the_base(urls, base):
    draft = Draft(parse_scenario(f"request = [{', '.join(f'{{url = {url!r}}}' for url in urls)}]", Path("/")))
    assert shared_base(draft.items)[0] == base
    if base:
        use_shared_base(draft.items)
        scenario = draft.unchecked()
        assert [scenario.defaults.base_url + request.url for request in scenario.requests] == urls
        assert all(request.url.startswith("/") for request in scenario.requests)
