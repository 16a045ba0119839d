"""Requests with a secret in each place and syntax, and the forms in which one could leak."""

import base64
import html
import json
import re
from urllib.parse import quote, quote_plus, urlencode

FORM, XML = "Content-Type: application/x-www-form-urlencoded", "Content-Type: text/xml"
NAMES = [
    *("password", "user[password]", "password_confirmation", "password1", "token[]", "newPassword2"),
    *("client_secret", "user[plainPassword][first]", "api-key", "ACCESS_TOKEN", "auth_code", "passwordAgain"),
]
# Each secret is made of these marks, which no encoding changes, and of characters that encodings do change.
MARK = re.compile(r"zq\d{4}")
AWKWARD = [
    "",
    " ",
    "&",
    '"',
    "'",
    "\\",
    "/",
    "+",
    "%41",
    "<",
    ">",
    "=",
    "#",
    ";",
    ":",
    "@",
    "é",
    "😀",
    ",",
    "}",
    "?",
]


def graphql(name, value):
    return f'mutation {{ login(user: "ann", {word(name)}: {json.dumps(value)}) {{ id }} }}'


def word(name):
    return re.sub(r"\W+", "_", name.replace("[first]", "")).strip("_")


def multipart(name, value):
    part = f'Content-Disposition: form-data; name="{name}"\r\nContent-Type: text/plain\r\n\r\n{value}'
    return f"--edge\r\n{part}\r\n--edge--\r\n"


# Each takes a name and a value, and encodes the value as whoever types it must.
TYPED = {
    "query": lambda n, v: {"url": f"?a=1&{n}={quote(v, safe='')}&b=2"},
    "encoded query": lambda n, v: {"url": "?" + urlencode({n: v, "b": 2})},
    "JSON in a query": lambda n, v: {"url": "?" + urlencode({"q": json.dumps({n: v})})},
    "query in a query": lambda n, v: {"url": "?" + urlencode({"next": "/a?" + urlencode({n: v})})},
    "GraphQL in a query": lambda n, v: {"url": "?" + urlencode({"query": graphql(n, v)})},
    "form": lambda n, v: {"headers": [FORM], "body": urlencode({"a": 1, n: v, "b": 2})},
    "raw form": lambda n, v: {"headers": [FORM], "body": f"{n}={v.replace('&', '%26')}"},
    "multipart": lambda n, v: {"body": multipart(n, v)},
    "JSON": lambda n, v: {"body": json.dumps({"a": {n: v}, "b": 2})},
    "indented JSON": lambda n, v: {"body": json.dumps({n: v, "b": 2}, indent=2, ensure_ascii=False)},
    "JSON list": lambda n, v: {"body": json.dumps({n: [{"first": v}], "b": 2})},
    "JSON name and value": lambda n, v: {"body": json.dumps([{"name": n, "value": v}])},
    "JSON in JSON": lambda n, v: {"body": json.dumps({"data": json.dumps({n: v})})},
    "JSON in a form": lambda n, v: {"headers": [FORM], "body": urlencode({"data": json.dumps({n: v})})},
    "JSON in XML": lambda n, v: {"headers": [XML], "body": f"<a>{html.escape(json.dumps({n: v}))}</a>"},
    "form in JSON": lambda n, v: {"body": json.dumps({"form": urlencode({n: v})})},
    "XML": lambda n, v: {
        "headers": [XML],
        "body": f'<a><s:{word(n)} t="x">{html.escape(v)}</s:{word(n)}></a>',
    },
    "CDATA": lambda n, v: {"headers": [XML], "body": f"<{word(n)}><![CDATA[{v}]]></{word(n)}>"},
    "XML attribute": lambda n, v: {"headers": [XML], "body": f'<a b="1" {word(n)}="{html.escape(v)}"/>'},
    "XML property": lambda n, v: {"headers": [XML], "body": f'<p name="{n}" value="{html.escape(v)}"/>'},
    "XML-RPC": lambda n, v: {
        "body": f"<member><name>{n}</name><value><string>{html.escape(v)}</string></value>"
    },
    "XML in JSON": lambda n, v: {"body": json.dumps({"x": f"<{word(n)}>{html.escape(v)}</{word(n)}>"})},
    "GraphQL": lambda n, v: {"body": graphql(n, v)},
    "GraphQL in JSON": lambda n, v: {"body": json.dumps({"query": graphql(n, v)})},
    "GraphQL default": lambda n, v: {"body": f"query (${word(n)}: String = {json.dumps(v)}) {{ me }}"},
    "YAML": lambda n, v: {"body": f"user: ann\n{word(n)}: {v}\nb: 2"},
    "header": lambda n, v: {"headers": [f"X-{word(n)}: {v}"]},
    "URL in a header": lambda n, v: {"headers": [f"Referer: http://me:{quote(v, safe='')}@127.0.0.1/"]},
    "user": lambda n, v: {"user": f"ann:{v}"},
    "key as user": lambda n, v: {"user": v.replace(":", "") + ":"},
    "bearer": lambda n, v: {"bearer": v},
    "cookie": lambda n, v: {"cookie": [f"theme=x; sid={quote(v, safe='')}"]},
}
# Each takes a template, whose value Loadlens encodes.
FILLED = {
    "path": lambda field: {"url": f"a/{field}?token={field}"},
    "form": lambda field: {"headers": [FORM], "body": f"password={field}"},
    "JSON": lambda field: {"body": f'{{"password": "{field}"}}'},
    "XML": lambda field: {"headers": [XML], "body": f"<password>{field}</password>"},
    "header": lambda field: {"headers": [f"X-Api-Key: {field}"]},
    "cookie": lambda field: {"cookie": [f"sid={field}"]},
}
# How servers write down the bytes that they got.
LOGGED = {
    "as it came": lambda data: data.decode(errors="replace"),
    "as Latin-1": lambda data: data.decode("latin-1"),
    "as JSON": lambda data: json.dumps(data.decode(errors="replace")).replace("/", "\\/"),
    "as Python's bytes": repr,
    "as Python's text": lambda data: ascii(data.decode()),
    "as nginx": lambda data: re.sub(rb'["\\\x80-\xff]', lambda m: b"\\x%02X" % m[0][0], data).decode(),
    "in a page": lambda data: html.escape(data.decode(errors="replace")),
    "in a URL": quote_plus,
}


def request_to(origin, request):
    return {"method": "POST"} | request | {"url": origin + request.get("url", "")}


def marks_in(text):
    """Also within Base64."""
    decoded = (base64.b64decode(run[: len(run) // 4 * 4]) for run in re.findall("[A-Za-z0-9+/]{8,}", text))
    return set(MARK.findall(" ".join([text, *(data.decode("latin-1") for data in decoded)])))
