import json

import pytest

from loadlens.engine.model.errors import InputError
from support.importing import BASE, imported

SCHEMA = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"


def collection(*items, **more):
    return {"info": {"name": "Shop", "schema": SCHEMA}, "item": list(items), **more}


def item(name, url="{{base}}/a", **request):
    return {"name": name, "request": {"url": url, **request}}


def pairs(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def auth(kind, **values):
    return {"type": kind, kind: pairs(**values)}


def test_folders_hand_down_authentication_and_no_credential_is_saved(tmp_path):
    admin = [
        item("inherits"),
        item("open", auth={"type": "noauth"}),
        item("key", auth=auth("apikey", key="k", value="hunter2-key", **{"in": "query"})),
        item("old", auth={"type": "basic", "basic": {"username": "ann", "password": "hunter2-old"}}),
        item("signed", auth=auth("awsv4")),
    ]
    document = collection(
        item("top", "{{base}}/{{private}}"),
        {
            "name": "Admin",
            "auth": auth("oauth2", accessToken="hunter2-oauth", headerPrefix="Token"),
            "item": admin,
        },
        auth=auth("bearer", token="{{jwt-of-ann}}"),
        variable=[{"key": "private", "value": "hunter2-path", "type": "secret"}],
    )
    result = imported(tmp_path, document)
    assert {
        name: (e.target, e.headers.get("authorization")) for name, e in result.sent(PASSWORD="b").items()
    } == {
        "top": ("/<PRIVATE>", "Bearer <JWT_OF_ANN>"),
        "Admin / inherits": ("/a", "Token <TOKEN>"),
        "Admin / open": ("/a", None),
        "Admin / key": ("/a?k=<K>", None),
        "Admin / old": ("/a", "Basic YW5uOmI="),
    }
    assert "awsv4" in result.left_out["Admin / signed"]
    assert "hunter2" not in result.path.read_text() + result.notes + json.dumps(result.result)


def test_variables_come_from_the_user_the_folder_and_the_collection(tmp_path):
    document = collection(
        item("nested", "{{base}}/{{where}}/{{name-{{stage}}}}?id={{$guid}}&n={{$randomInt}}"),
        {"name": "F", "variable": pairs(stage="test"), "item": [item("inner", "{{base}}/{{stage}}")]},
        item("lacking", "{{base}}/orders/{{orderId}}"),
        variable=pairs(
            base="https://shop.test/v1", stage="live", where="in-{{stage}}", orderId="", **{"name-live": 7}
        ),
    )
    result = imported(tmp_path, document)
    assert [each.target for each in result.sent().values()] == [
        "/v1/in-live/7?id=<uuid>&n=<random>",
        "/v1/test",
    ]
    assert result.left_out == {"lacking": "it needs a value for orderId"} and "--var orderId=" in result.notes
    result = imported(tmp_path, document, "", variables=["orderId={{counter}}", f"base={BASE}"])
    assert (result.scenario.defaults.base_url, result.sent()["lacking"].target) == (BASE, "/orders/<counter>")
    with pytest.raises(InputError, match=r"--base-url: .* has no value for \{\{base\}\}"):
        imported(tmp_path, collection(item("a")), "")


@pytest.mark.parametrize(
    ("url", "target"),
    [
        ("https://shop.test/a b?q=x y&flag#end", "/a%20b?q=x%20y&flag"),
        ("{{base}}items", "/items"),
        ("{{whole}}", "/a/b?c=d"),
        ({"raw": "{{base}}/a?b=1"}, "/a?b=1"),
        (
            {
                "raw": "ignored",
                "protocol": "https",
                "host": ["shop", "test"],
                "path": ["users", ":id.json", ":other", ""],
                "query": [*pairs(q="a&b#", empty=None), {"key": "off", "value": "1", "disabled": True}],
                "variable": pairs(id="42"),
            },
            "/users/42.json/:other/?q=a%26b%23&empty",
        ),
    ],
)
def test_urls(tmp_path, url, target):
    document = collection(item("a", url), variable=pairs(whole="https://shop.test/a/b?c=d"))
    assert imported(tmp_path, {"collection": document}).sent()["a"].target == target


def test_bodies(tmp_path):
    def post(name, mode, content, **more):
        return item(name, method="post", body={"mode": mode, mode: content, **more})

    fields = [*pairs(a="b c&", at="@/etc/passwd"), {"key": "off", "disabled": True}]
    document = collection(
        post("json", "raw", '{"u": "http://a", // why\n"n": {{n}}}', options={"raw": {"language": "json"}}),
        post("text", "raw", "{{env HOME}} // {{a b|c}}"),
        post("form", "urlencoded", fields),
        post("odd", "urlencoded", pairs(**{"a=b": "c;type=d/e"})),
        post("parts", "formdata", fields),
        post("graphql", "graphql", {"query": '{ a(b: "c") }', "variables": '{"n": {{n}}}'}),
        item("pruned", body={"mode": "raw", "raw": "x"}, header="A: 1\n// B: 2"),
        variable=pairs(n=3),
    )
    assert list(imported(tmp_path, document).weights) == ["pruned"]
    sent = imported(tmp_path, document, writes=True).sent()
    parts, pruned = sent.pop("parts"), sent.pop("pruned")
    assert {name: (each.headers["content-type"], each.body) for name, each in sent.items()} == {
        "json": ("application/json", '{"u": "http://a", \n"n": 3}'),
        "text": ("text/plain", "{{env HOME}} // {{a b|c}}"),
        "form": ("application/x-www-form-urlencoded", "a=b+c%26&at=%40%2Fetc%2Fpasswd"),
        "odd": ("application/x-www-form-urlencoded", "a%3Db=c%3Btype%3Dd%2Fe"),
        "graphql": ("application/json", '{"query":"{ a(b: \\"c\\") }","variables":{"n": 3}}'),
    }
    assert parts.headers["content-type"].startswith("multipart/") and "\r\n@/etc/passwd\r\n" in parts.body
    assert (pruned.body, pruned.headers) == ("", {"a": "1"})


def test_a_file_is_used_only_with_consent(tmp_path):
    (tmp_path / "own.txt").write_text("private")
    document = collection(
        item("plain"),
        item("whole", method="PUT", body={"mode": "file", "file": {"src": "own.txt"}}),
        item("part", method="PUT", body={"mode": "formdata", "formdata": [{"key": "f", "type": "file", "src": "own.txt"}]}),
    )  # fmt: skip
    result = imported(tmp_path, document, writes=True)
    assert "own.txt" not in result.path.read_text()
    assert all(
        f"{tmp_path}/own.txt; give --allow-files" in result.left_out[name] for name in ("whole", "part")
    )
    sent = imported(tmp_path, document, writes=True, allow_files=True).sent()
    assert sent["whole"].body == "private" and "\r\nprivate\r\n" in sent["part"].body


def test_scripts_are_listed(tmp_path):
    def script(listen, *lines):
        return [{"listen": listen, "script": {"exec": list(lines)}}]

    items = item("login") | {"event": script("test", "pm.x()")}, item("b") | {"event": script("test", "")}
    result = imported(tmp_path, collection(*items, event=script("prerequest", "x()")))
    assert result.left_out == {
        "the collection": "its pre-request script is not run",
        "login": "its test script is not run",
    }
    assert list(result.weights) == ["login", "b"] and "Scripts left out: login" in result.notes


def test_variables_cannot_blow_up(tmp_path):
    laughs = {f"v{n}": f"{{{{v{n + 1}}}}}" * 10 for n in range(15)}
    document = collection(
        item("laughs", "{{base}}/{{v0}}"),
        item("loop", "{{base}}/{{me}}"),
        item("fine"),
        variable=pairs(**laughs, v15="lol" * 100, me="a{{me}}"),
    )
    assert imported(tmp_path, document).left_out == {
        "laughs": "its variables expand to more than 1 MiB",
        "loop": "its variable me is defined by itself",
    }


def test_several_hosts_need_a_choice(tmp_path):
    document = collection(item("a", "http://127.0.0.1:9/a"), item("b", "https://other.test/b"))
    with pytest.raises(InputError, match="several hosts"):
        imported(tmp_path, document, "")
    assert list(imported(tmp_path, document, "", hosts=["127.0.0.1:9"]).weights) == ["a"]
    result = imported(tmp_path, document)
    assert "other.test" not in result.path.read_text() and "all go to the base URL" in result.notes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(collection(item("a")))[:-5], "is cut short"),
        ({"id": "1", "order": [], "requests": []}, "version 1; export it again"),
        ({"values": [], "_postman_variable_scope": "environment"}, "is a Postman environment"),
        (collection(item("a", "{{base}}/{{id}}")), "needs a value for id.* --var id="),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        imported(tmp_path, content)
