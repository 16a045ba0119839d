"""What is taken for a secret, and what is not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.analysis.compare.differences import differences_between
from loadlens.engine.analysis.compare.repeats import same_work
from loadlens.engine.model.run.run import ClockAnchor, RunInfo
from loadlens.engine.model.scenario.secrets import split_secrets
from loadlens.engine.model.scenario.syntax.template import substitute
from loadlens.engine.model.scenario.tables import from_data
from loadlens.engine.model.scenario.variants import variants_of
from loadlens.engine.model.secrecy.names import is_secret_name
from loadlens.engine.model.secrecy.scrubber import Scrubber
from support.secret_requests import NAMES


def split_body(body):
    stored, found = split_secrets(from_data({"request": {"url": "127.0.0.1:9", "body": body}}))
    return stored.requests[0].body, found


@pytest.mark.parametrize(
    "name", [*NAMES, "user%5Bpassword%5D", "basicAuth", "PHPSESSID", "X-Amz-Signature", "sig"]
)
def test_secret_names(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "max_tokens",
        "token_type",
        "author",
        "passenger",
        "bypass",
        "key",
        "password_policy",
        "design",
        "user[name]",
    ],
)
def test_other_names(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize(
    ("body", "stored"),
    [
        ('{"password":123456,"n":7}', '{"password":{{secret PASSWORD}},"n":7}'),
        ("token[]=a&token[]=b&n=7", "token[]={{secret TOKEN}}&token[]={{secret TOKEN_2}}&n=7"),
        ("user%5Bpassword%5D=a%26b&n=7", "user%5Bpassword%5D={{secret USER_PASSWORD}}&n=7"),
        (
            "<a>\n <Password>\n  b\n </Password>\n <n>7</n>\n</a>",
            "<a>\n <Password>\n  {{secret PASSWORD}}\n </Password>\n <n>7</n>\n</a>",
        ),
        ('<password value="b"/><n>7</n>', '<password value="{{secret PASSWORD}}"/><n>7</n>'),
        (
            '{"auth":{"pwd":"a","k":[2]},"n":7}',
            '{"auth":{"pwd":"{{secret PWD}}","k":[{{secret AUTH}}]},"n":7}',
        ),
        ('{"q":"{a(token:\\"b\\",n:7)}"}', '{"q":"{a(token:\\"{{secret TOKEN}}\\",n:7)}"}'),
        ('{a(token: """b"c""")}', '{a(token: """{{secret TOKEN}}""")}'),
    ],
)
def test_only_the_value_is_taken(body, stored):
    assert split_body(body)[0] == stored


@pytest.mark.parametrize(
    "body",
    [
        '{"auth": true, "token": null, "password": "", "max_tokens": 5, "fields": ["password", "email"]}',
        '{"token": {{random 1 9}}, "password": "{{data password}}", "secret": ["{{env A}}"]}',
        "mutation ($password: String!) {\n login(\n  password: $password\n ) {\n  token\n }\n}",
        "jwt=off&auth_check=1",
        "<a><password/><name>ann</name></a>",
        "Reset your password: it is a secret. Write to ann@example.test, or see http://example.test:80/a@b",
    ],
)
def test_what_is_no_secret_stays(body):
    assert split_body(body) == (body, {})


def test_variants_of_a_switch_keep_their_names():
    scenario = from_data(
        {"request": {"url": "127.0.0.1:9/?jwt={{var jwt}}"}, "experiment": {"vary": "jwt=on,off"}}
    )
    assert [variant.name for variant in variants_of(scenario)] == ["jwt=on", "jwt=off"]


def test_a_run_that_stored_a_secret_is_the_same_work_as_one_that_hid_it():
    scenario = from_data({"request": {"url": "127.0.0.1:9", "body": "user[password]=hunter2"}})
    old = RunInfo(name="a", scenario=scenario)
    new = RunInfo(name="a", scenario=split_secrets(scenario)[0], clock=ClockAnchor(1, 1))
    assert same_work(old, new) and differences_between(old, new) == ()


PIECES = [
    "token",
    "pass",
    "=",
    ":",
    '"',
    "'",
    "\\",
    "<",
    ">",
    "/",
    "[",
    "]",
    "{",
    "}",
    "&",
    "%22",
    "&quot;",
    " ",
    "\n",
    "1",
    "@",
]


@given(
    st.lists(st.sampled_from([*PIECES, '"token":', "<token>", "{{uuid}}", "name="]), max_size=25).map("".join)
)
def test_whatever_is_taken_out_goes_back_exactly(body):
    stored, found = split_body(body)
    assert substitute(stored, "secret", found.__getitem__) == body


@pytest.mark.parametrize(
    ("secrets", "said", "kept"),
    [
        (["abcd", "abcdef12"], "abcdef13 abcdef12", "[secret]ef13 [secret]"),
        (["42"], "42 at 1.42 and 420", "[secret] at 1.42 and 420"),
        (["correct horse"], "." * 50 + "correct%2", "." * 50 + "[secret]"),
        (["correct horse"], "." * 50 + "correct h…\nnext", "." * 50 + "[secret]…\nnext"),
        (["admin123"], "admin", "admin"),
        (["hunter2"], "user YW5uOmh1bnRlcjI= and YW5uOm90aGVy", "user [secret] and YW5uOm90aGVy"),
    ],
)
def test_scrubbing_takes_no_more_than_it_must(secrets, said, kept):
    assert Scrubber(secrets)(said) == kept
