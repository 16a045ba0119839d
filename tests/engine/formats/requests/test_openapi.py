import json
import re

import pytest

from loadlens.engine.formats.requests.openapi.patterns import text_matching
from loadlens.engine.model.errors import InputError
from support.importing import BASE, imported


def described(paths, **more):
    return {"openapi": "3.1.0", "info": {"title": "Shop"}, "paths": paths, **more}


def taking(schema, kind="application/json"):
    return {"post": {"requestBody": {"content": {kind: {"schema": schema}}}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body_for(tmp_path, schema, **schemas):
    document = described({"/a": taking(schema)}, components={"schemas": schemas})
    return json.loads(imported(tmp_path, document, writes=True).sent()["POST /a"].body)


def test_writes_are_taken_only_when_asked_for_and_what_is_shared_is_written_once(tmp_path):
    tenant = [{"name": "X-Tenant", "in": "header", "required": True, "example": "a"}]
    document = described(
        {
            "/items": {"parameters": tenant, "get": {}, "head": {}, "delete": {}},
            "/health": {"parameters": tenant, "get": {"security": []}},
        },
        security=[{"login": []}],
        components={"securitySchemes": {"login": {"type": "http", "scheme": "Bearer"}}},
    )
    result = imported(tmp_path, document)
    assert "--writes" in result.left_out["DELETE /items"] and "LOADLENS_SECRET_TOKEN" in result.notes
    assert {name: each.headers for name, each in result.sent().items()} == {
        "GET /items": {"x-tenant": "a", "authorization": "Bearer <TOKEN>"},
        "HEAD /items": {"x-tenant": "a", "authorization": "Bearer <TOKEN>"},
        "GET /health": {"x-tenant": "a"},
    }
    text = result.path.read_text()
    assert text.count("X-Tenant") == text.count("TOKEN") == text.count(BASE) == 1
    assert "DELETE /items" in imported(tmp_path, document, writes=True).weights


LIST, OBJECT = ["a b", "c"], {"R": 1, "G": 2}


@pytest.mark.parametrize(
    ("place", "more", "value", "target"),
    [
        ("path", {}, "a/b c", "/x/a%2Fb%20c"),
        ("path", {}, LIST, "/x/a%20b,c"),
        ("path", {"explode": True}, OBJECT, "/x/R=1,G=2"),
        ("path", {"style": "label", "explode": True}, LIST, "/x/.a%20b.c"),
        ("path", {"style": "matrix"}, OBJECT, "/x/;v=R,1,G,2"),
        ("path", {"style": "matrix", "explode": True}, LIST, "/x/;v=a%20b;v=c"),
        ("query", {}, "a&b=c+d#", "/x?v=a%26b%3Dc%2Bd%23"),
        ("query", {}, False, "/x?v=false"),
        ("query", {}, 0, "/x?v=0"),
        ("query", {}, LIST, "/x?v=a%20b&v=c"),
        ("query", {}, OBJECT, "/x?R=1&G=2"),
        ("query", {"explode": False}, OBJECT, "/x?v=R,1,G,2"),
        ("query", {"style": "pipeDelimited"}, LIST, "/x?v=a%20b%7Cc"),
        ("query", {"style": "deepObject"}, OBJECT, "/x?v[R]=1&v[G]=2"),
        ("query", {"content": {"application/json": {}}}, OBJECT, "/x?v=%7B%22R%22:1,%22G%22:2%7D"),
    ],
)
def test_a_parameter_is_written_in_its_style(tmp_path, place, more, value, target):
    path = "/x/{v}" if place == "path" else "/x"
    parameter = {"name": "v", "in": place, "example": value, **more}
    [sent] = imported(tmp_path, described({path: {"get": {"parameters": [parameter]}}})).sent().values()
    assert sent.target == target


def test_values_come_from_the_user_then_examples_then_defaults_then_schemas(tmp_path):
    def query(name, schema, **more):
        return {"name": name, "in": "query", "schema": schema, **more}

    parameters = [
        query("a", {"default": 2, "example": 3}, examples={"one": {"$ref": "#/components/examples/e"}}),
        query("b", {"default": 2, "examples": [3]}),
        query("c", {"default": 2}),
        query("d", {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5}, required=True),
        query("optional", {"type": "string"}),
        query("page_token", {"example": "x"}),
        query("mine", {"default": 2}),
        {"name": "If-None-Match", "in": "header", "example": "x"},
    ]
    document = described(
        {"/x/{userId}": {"parameters": [query("c", {"default": 9})], "get": {"parameters": parameters}}},
        components={"examples": {"e": {"value": 4}}},
    )
    result = imported(tmp_path, document, variables=["mine=a b{{random 1 5}}", "typo=1"])
    [sent] = result.sent().values()
    assert (sent.target, sent.headers) == ("/x/1?c=2&a=4&b=3&d=15&mine=a%20b<random>", {})
    assert "no use for --var typo" in result.notes and "No parameter describes {userId}" in result.notes


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "integer", "maximum": 0, "exclusiveMaximum": True}, -1),
        ({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, 0.5),
        ({"type": "number", "minimum": 2.25, "multipleOf": 0.1}, 2.3),
        ({"type": "integer", "minimum": 100}, 100),
        ({"type": ["null", "boolean"]}, True),
        ({"type": "Object", "properties": {"n": {"type": "Integer"}}}, {"n": 1}),
        ({"anyOf": [{"type": "null"}, {"type": "string", "maxLength": 3}]}, "exa"),
        ({"type": "array", "minItems": 3, "uniqueItems": True, "items": {"type": "integer"}}, [1, 2, 3]),
        ({"prefixItems": [{"const": "a"}, {"enum": [None, 7]}]}, ["a", 7]),
        ({"properties": {"zip": {"type": "string"}}, "example": {"zip": 12345}}, {"zip": "12345"}),
        ({"required": ["id", "n"], "properties": {"id": {"readOnly": True}, "n": {"default": 0}, "o": {}}}, {"n": 0}),
        ({"allOf": [{"required": ["a"]}, {"required": ["b"], "properties": {"a": {"const": 1}}}]}, {"a": 1, "b": "example"}),
    ],
)  # fmt: skip
def test_a_value_is_made_that_its_schema_allows(tmp_path, schema, value):
    assert body_for(tmp_path, schema) == value


@pytest.mark.parametrize(
    "pattern",
    [
        r"^[A-Z]{3}-\d{4}$",
        r"^(a+)+$",
        r"^(?<n>\w+)@[^\s@]+\.(com|org)$",
        r"^(\d)x\1$",
        "^[а-я]{2}$",
        r"^[^a-z]\W$",
    ],
)
def test_a_text_is_made_that_a_pattern_matches(pattern):
    assert re.search(pattern.replace("(?<n>", "("), text_matching(pattern))


def test_a_pattern_honours_a_least_length_and_cannot_blow_up():
    assert text_matching(r"^id-[0-9]+$", 8) == "id-11111"
    assert text_matching(r"((a{999}){999}){999}") is text_matching("(") is None


def test_recursive_schemas_end(tmp_path):
    node = {
        "required": ["children", "next"],
        "properties": {
            "children": {"type": "array", "items": ref("Node")},
            "next": {"anyOf": [ref("Node"), {"type": "null"}]},
        },
    }
    assert len(json.dumps(body_for(tmp_path, ref("Node"), Node=node))) < 300
    wide = {f"S{n}": {"required": list("abcdefgh"), "properties": dict.fromkeys("abcdefgh", ref(f"S{n + 1}"))} for n in range(20)}  # fmt: skip
    schemas = wide | {"S20": {}, "Loop": {"required": ["a"], "properties": {"a": ref("Loop")}}}
    paths = {
        "/wide": taking(ref("S0")),
        "/loop": taking(ref("Loop")),
        "/long": taking({"type": "string", "minLength": 10**12}),
        "/many": taking({"type": "array", "minItems": 10**12}),
        "/circle": {"$ref": "#/paths/~1circle"},
        "/fine": {"get": {}},
    }
    result = imported(tmp_path, described(paths, components={"schemas": schemas}), writes=True)
    assert list(result.weights) == ["GET /fine"]
    assert "requires itself" in result.left_out["POST /loop"] and "circle" in result.left_out["/circle"]
    assert all("too large" in result.left_out[f"POST /{name}"] for name in ("wide", "long", "many"))


def test_a_subtype_names_itself(tmp_path):
    pet = {
        "oneOf": [ref("Cat")],
        "discriminator": {"propertyName": "kind", "mapping": {"cat": ref("Cat")["$ref"]}},
    }
    cat = {"allOf": [ref("Pet")], "required": ["kind"], "properties": {"kind": {"type": "string"}}}
    assert body_for(tmp_path, ref("Pet"), Pet=pet, Cat=cat) == {"kind": "cat"}
    plain = {"oneOf": [ref("Dog")], "discriminator": {"propertyName": "kind"}}
    assert body_for(tmp_path, plain, Dog={"required": ["kind"]}) == {"kind": "Dog"}


def test_only_references_inside_the_file_are_followed(tmp_path):
    (tmp_path / "other.json").write_text('{"example": "private"}')
    paths = {"/a": taking({"$ref": "other.json"}), "/b": taking(ref("Gone")), "/c": {"get": {}}}
    result = imported(tmp_path, described(paths), writes=True)
    assert "other.json, and only references inside" in result.left_out["POST /a"]
    assert "cut short" in result.left_out["POST /b"] and "private" not in result.path.read_text()


def test_each_kind_of_authentication_is_a_secret_to_fill(tmp_path):
    schemes = {
        "basic": {"type": "http", "scheme": "basic"},
        "digest": {"type": "http", "scheme": "digest"},
        "oauth": {"type": "oauth2"},
        **{
            place: {"type": "apiKey", "in": place, "name": f"{place}-k"}
            for place in ("header", "query", "cookie")
        },
    }
    needs = {
        "/basic": [{"digest": []}, {"basic": []}],
        "/keys": [{"header": [], "query": [], "cookie": []}],
        "/oauth": [{"oauth": ["read"]}],
        "/open": [{"oauth": []}, {}],
        "/digest": [{"digest": []}],
    }
    paths = {path: {"get": {"security": security}} for path, security in needs.items()}
    result = imported(tmp_path, described(paths, components={"securitySchemes": schemes}))
    assert [(each.target, each.headers) for each in result.sent(USER="a", PASSWORD="b").values()] == [
        ("/basic", {"authorization": "Basic YTpi"}),
        ("/keys?query-k=<QUERY_K>", {"header-k": "<HEADER_K>", "cookie": "cookie-k=<COOKIE_K>"}),
        ("/oauth", {"authorization": "Bearer <TOKEN>"}),
        ("/open", {}),
    ]
    assert "digest" in result.left_out["GET /digest"]


@pytest.mark.parametrize(
    ("server", "given", "base"),
    [
        ("https://{stage}.shop.test/v1/", "", "https://live.shop.test/v1"),
        ("https://shop.test/v1", BASE, f"{BASE}/v1"),
        ("https://shop.test/v1", f"{BASE}/", BASE),
        ("https://shop.test/v1", f"{BASE}/v2", f"{BASE}/v2"),
        ("/api", BASE, f"{BASE}/api"),
        ("/", f"{BASE}/items", BASE),
    ],
)
def test_the_base_url(tmp_path, server, given, base):
    servers = [{"url": server, "variables": {"stage": {"default": "live"}}}]
    scenario = imported(tmp_path, described({"/items/a": {"get": {}}}, servers=servers), given).scenario
    assert (scenario.defaults.base_url, scenario.requests[0].url) == (base, "/items/a")


def test_swagger_2(tmp_path):
    tags = {"name": "tags", "in": "query", "type": "array", "default": ["a", "b"]}
    field = {"name": "note", "in": "formData", "type": "string", "required": True, "default": "@/etc/passwd"}
    document = {
        "swagger": "2.0",
        "host": "shop.test",
        "basePath": "/v2",
        "securityDefinitions": {"b": {"type": "basic"}},
        "definitions": {"Pet": {"required": ["age"], "properties": {"age": {"type": "integer"}}}},
        "paths": {
            "/csv": {"get": {"parameters": [tags], "security": [{"b": []}]}},
            "/multi": {"get": {"parameters": [tags | {"collectionFormat": "multi"}]}},
            "/body": {
                "put": {"parameters": [{"in": "body", "name": "b", "schema": {"$ref": "#/definitions/Pet"}}]}
            },
            "/form": {"post": {"parameters": [field]}},
            "/file": {"post": {"parameters": [field | {"type": "file", "default": None}]}},
        },
    }
    csv, multi, body, form, file = imported(tmp_path, document, writes=True).sent().values()
    assert (csv.target, multi.target) == ("/v2/csv?tags=a,b", "/v2/multi?tags=a&tags=b")
    assert csv.headers["authorization"].startswith("Basic ")
    assert (body.body, body.headers) == ('{"age": 1}', {"content-type": "application/json"})
    assert form.body == "note=%40%2Fetc%2Fpasswd" and 'name="note"; filename="example.txt"' in file.body


YAML = """\
paths:
  /a:
    post:
      parameters:
        - &day {name: day, in: query, example: 2024-01-05}
        - {<<: *day, name: on, example: no}
        - {name: v, in: query, example: 1.10}
      requestBody:
        content:
          application/json:
            example: {200: on, no: off, zip: 01234, at: 12:30, big: 1_000, id: 12e45, y: true, n: ~, t: !!str 5,
              when: 2024-01-05T10:00:00Z, hex: 0x1F, q: "7", inf: .inf, eq: =}
openapi: 3.0.3
"""


def test_yaml_keeps_every_value_as_it_was_written(tmp_path):
    [sent] = imported(tmp_path, "\ufeff" + YAML.replace("\n", "\r\n"), writes=True).sent().values()
    assert sent.target == "/a?day=2024-01-05&on=no&v=1.10"
    assert sent.body == (
        '{"200": "on", "no": "off", "zip": "01234", "at": "12:30", "big": "1_000", "id": 12e45, "y": true, '
        '"n": null, "t": "5", "when": "2024-01-05T10:00:00Z", "hex": "0x1F", "q": "7", "inf": ".inf", "eq": "="}'
    )


def test_text_from_the_file_stays_text(tmp_path):
    text = "{{env HOME}}{{secret A}}"
    parameters = [{"name": "v", "in": place, "example": text} for place in ("header", "query")]
    operation = taking({"example": {text: text}})["post"] | {"parameters": parameters}
    split = {"get": {"parameters": [{"name": "v", "in": "header", "example": "a\r\nX: b"}]}}
    result = imported(tmp_path, described({"/a": {"post": operation}, "/b": split}), writes=True)
    [sent] = result.sent().values()
    assert (sent.headers["v"], json.loads(sent.body)) == (text, {text: text})
    assert sent.target == "/a?v=%7B%7Benv%20HOME%7D%7D%7B%7Bsecret%20A%7D%7D"
    assert "line break" in result.left_out["GET /b"]


LAUGHS = "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(described({"/a": {"get": {}}}))[:-9], "is cut short"),
        (YAML[: YAML.index("zip")], "is cut short or not valid YAML"),
        (YAML.replace("openapi: 3.0.3", ""), "lacks its openapi or swagger version"),
        ('{"openapi": "3.0.0",\n"paths": {,}}', "not valid JSON on line 2"),
        ("openapi: 3.0.0\ninfo:\n  title: a\n", "no paths, or is cut short"),
        ("openapi: 3.0.0\nx-0: &a0 lol\n" + LAUGHS, "aliases .* expand to more than"),
        ("openapi: 3.0.0\npaths: &p {/a: *p}", "within its own anchor"),
        ("openapi: 3.0.0\npaths: " + "[" * 100_000, "nested more than"),
        ('{"openapi": "3.0.0", "paths": ' + "[" * 100_000, "nested more than"),
        ('{"swaggerVersion": "1.2", "apis": []}', "version 1.2"),
        (json.dumps(described({"/a": {"post": {}}})), "only with --writes"),
        (YAML.replace("  /a:", "\t/a:"), "line 2 is indented with a tab"),
        ("```yaml\n" + YAML, "Markdown fence"),
        ('{"name": "package"}', "is no OpenAPI description"),
    ],
    ids=range(14),
)
def test_a_file_that_cannot_be_read_gets_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        imported(tmp_path, content)
    assert not (tmp_path / "out.toml").exists()


def test_without_a_server_a_base_url_is_asked_for(tmp_path):
    with pytest.raises(InputError, match=r"--base-url: .* does not say where its server is"):
        imported(tmp_path, described({"/a": {"get": {}}}), "")
