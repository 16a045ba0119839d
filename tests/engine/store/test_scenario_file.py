"""Saving over a scenario file changes its values and nothing else."""

import os
import stat
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from loadlens.engine.model.errors import InputError, RunError
from loadlens.engine.model.scenario.scenario import Request
from loadlens.engine.model.scenario.tables import from_data, overridden, to_data
from loadlens.engine.store.atomic import replacing
from loadlens.engine.store.scenario_file import ScenarioFile, parse_scenario, read_scenario
from support.scenarios import EVERYTHING

NOTED = """\
# The shop, as on launch day.
name = "shop"  # shown in the library

# Most traffic.
[[request]]
name = "list"
URL = 'localhost:9/items'
headers = [
    "Accept: text/html",  # browsers
    "X-Shop: 1",
]
weight = 9
# weight = 5

# Rare, but slow.
[[request]]
name = "cart"
url = "localhost:9/cart"

# Keep it gentle.
[load]
rate = "2k"  # the peak
duration = "1m"

# The end.
"""


@pytest.fixture
def saved(tmp_path):
    """The text after saving a changed scenario over it."""

    def save(text, change):
        path = tmp_path / "shop.toml"
        path.write_bytes(text.encode())
        file = ScenarioFile.read(path)
        wanted = change(file.scenario) if callable(change) else overridden(file.scenario, change)
        assert file.write(wanted).scenario == read_scenario(path) == wanted
        assert os.listdir(tmp_path) == ["shop.toml"]
        return path.read_bytes().decode()

    return save


def with_requests(change):
    return lambda scenario: replace(scenario, requests=tuple(change(*scenario.requests)))


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        ({}, "", ""),
        ({"name": "mall"}, '"shop"', '"mall"'),
        ({"load": {"rate": 5}}, '"2k"', "5"),
        ({"load": {"duration": "5s"}}, '"1m"', '"5s"'),
        ({"tag": ["a"]}, "library\n", 'library\ntag = ["a"]\n'),
        ({"engine": {"workers": 2}}, "# The end.\n", "# The end.\n\n[engine]\nworkers = 2\n"),
        (
            with_requests(lambda one, two: (replace(one, url="localhost:9/new"), two)),
            "'localhost:9/items'",
            '"localhost:9/new"',
        ),
        (with_requests(lambda one, two: (one, replace(two, weight=3))), '/cart"\n', '/cart"\nweight = 3\n'),
        (
            with_requests(lambda one, two: (replace(one, headers=("Accept: text/html", "X-Shop: 2")), two)),
            "X-Shop: 1",
            "X-Shop: 2",
        ),
        (
            with_requests(lambda one, two: (one, Request(url="localhost:9/b"), two)),
            "\n# Rare",
            '\n[[request]]\nurl = "localhost:9/b"\n\n# Rare',
        ),
        (
            with_requests(lambda one, two: (one,)),
            NOTED[NOTED.index("# Rare") : NOTED.index("# Keep")],
            "",
        ),
        (
            with_requests(lambda one, two: (two,)),
            NOTED[NOTED.index("# Most") : NOTED.index("# Rare")],
            "",
        ),
    ],
)
def test_only_what_changed_is_written(saved, change, old, new):
    assert saved(NOTED, change) == NOTED.replace(old, new)


def test_a_request_keeps_its_comment_when_it_is_edited_and_the_one_before_removed(saved):
    text = saved(NOTED, with_requests(lambda one, two: (replace(two, weight=4),)))
    assert '# Rare, but slow.\n[[request]]\nname = "cart"' in text and "Most traffic" not in text


def test_the_comment_that_opens_a_file_outlasts_its_first_request(saved):
    text = '# The shop.\n[[request]]\nurl = "localhost:9/a"\n[[request]]\nurl = "localhost:9/b"\n'
    assert saved(text, with_requests(lambda one, two: (two,))).startswith("# The shop.\n[[request]]\n")


def test_a_table_keeps_its_comments_when_its_last_setting_goes(saved):
    text = '[[request]]\nurl = "localhost:9"\n\n# Two cores.\n[engine]\nworkers = 2\n'
    assert "# Two cores.\n[engine]" in saved(text, {"engine": {"workers": 1}})


def test_windows_line_ends_are_kept(saved):
    text = NOTED.replace("\n", "\r\n")
    assert saved(text, {"load": {"rate": 5}}) == text.replace('"2k"', "5")


LAYOUTS = [
    NOTED,
    EVERYTHING,
    '[request] # one\nurl = "localhost:9"\n[request.headers]\nAccept = "*/*"\n[Load]\nRate = 5',
    'request = [{ url = "localhost:9" }, { url = "localhost:9/b" }]\nload = { rate = 5 } # inline\n',
    'load.rate = 5\nload.duration = 3 # dotted\nconnection.no-keepalive = true\n[[request]]\nurl = "localhost:9"\n',
    '[[request]]\nurl = "localhost:9"\n[vars] # between\nN = 1\nn = true\n[[request]]\nurl = "localhost:9/b"\n',
    '[[request]]\nurl = "localhost:9"\n[[load.stages]] # first\nrate = 1\nduration = 1\n[connection]\nhttp2 = true\n'
    "[load]\nseed = 3\n",
]
CHANGES = [
    {"name": "a # b"},
    {"name": None},
    {"require": ["p99<50ms", "errors<1%"]},
    {"vars": {"n": 2, "new": "x"}},
    {"load": {"rate": 7, "duration": "9s"}},
    {"load": {"ramp": "1:5"}},
    {"load": {"stages": [{"rate": 1, "duration": 2}, {"ramp": "1:9", "duration": 2}]}},
    {"connection": {"no_keepalive": False, "http2": False}},
    {"connection": {"timeout": "2s"}},
    {"server": {"demo": "slots"}},
    {"server": None},
    {"experiment": {"variants": [{"name": "a", "load": {"rate": 1}}, {"name": "b", "vars": {"n": 1}}]}},
    {"request": {"headers": ["Accept: a", "X-Long: " + "b" * 90]}},
    {"request": {"headers": None}},
    {"request": {"body": 'line\r\n"""\\\n[load]\n\x7f', "method": "PUT"}},
    with_requests(lambda *requests: (*requests, Request(url="localhost:9/last"))),
    with_requests(lambda *requests: (Request(url="localhost:9/first"), *requests)),
    with_requests(lambda *requests: requests[-1:]),
    with_requests(lambda *requests: requests[::-1]),
]


@given(st.sampled_from(LAYOUTS), st.lists(st.lists(st.sampled_from(CHANGES), max_size=4), max_size=3))
def test_any_layout_takes_any_changes(tmp_path_factory, text, saves):
    path = tmp_path_factory.mktemp("layout") / "any.toml"
    path.write_text(text)
    file = ScenarioFile.read(path)
    for changes in saves:
        wanted = file.scenario
        for change in changes:
            wanted = change(wanted) if callable(change) else overridden(wanted, change)
        file = file.write(wanted)
        assert read_scenario(path) == wanted


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o750])
def test_a_file_keeps_its_permissions_even_while_it_is_written(tmp_path, mode):
    path, link = tmp_path / "real", tmp_path / "link"
    path.write_text("old")
    path.chmod(mode)
    link.symlink_to(path)
    with replacing(link) as draft:
        assert stat.S_IMODE(draft.stat().st_mode) == mode
        draft.write_text("new")
    assert link.is_symlink() and (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "kept").write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # to root, no file is read-only
    with pytest.raises(RunError, match="read-only"), replacing(path) as draft:
        draft.write_text("new")
    assert path.read_text() == "old"


def test_a_program_that_ends_while_a_thread_is_writing_leaves_no_draft(tmp_path):
    program = """
import sys, threading, time
from pathlib import Path
from loadlens.engine.store.atomic import replacing
began = threading.Event()
def write():
    with replacing(Path(sys.argv[1])) as draft:
        draft.write_text("half")
        print(draft.name)
        began.set()
        time.sleep(60)
threading.Thread(target=write, daemon=True).start()
began.wait()
"""
    said = subprocess.check_output([sys.executable, "-c", program, tmp_path / "big.csv"], text=True)
    assert said.startswith("big.csv.") and not os.listdir(tmp_path)


DOTTED = """[[setup]]
url = "127.0.0.1:9/login"
[setup.json]
user = "a"
more = { b = 1 }

[[journey]]
[[journey.step]]
url = "127.0.0.1:9/a"
capture.id = "$.id"
form.size = "2"

# the load
[load]
rate = 5
"""


def test_dotted_keys_and_json_tables_are_edited_in_place(tmp_path):
    (path := tmp_path / "dotted.toml").write_text(DOTTED)
    file = ScenarioFile.read(path)
    data = to_data(file.scenario)
    data["setup"][0]["json"] = '{"first": 1, "user": "a"}'
    data["request"] = [{"url": "127.0.0.1:9/b", "json": '{"a": {"b": [{"c": 1}]}, "z": 2}'}]
    text = file.write(from_data(data)).text
    assert read_scenario(path) == from_data(data)
    assert 'capture.id = "$.id"\nform.size = "2"\n\n# the load\n[load]' in text
    assert "json = { a = { b = [{ c = 1 }] }, z = 2 }" in text


def test_a_file_of_too_many_tables_is_refused_by_its_start(tmp_path):
    request = '[[request]]\nurl = "http://127.0.0.1:9/"\n'
    with pytest.raises(InputError, match="lists over 4,000 tables"):
        parse_scenario(request * 5000 + "the rest is never parsed", tmp_path)
    with pytest.raises(InputError, match="lists over 4,000 tables"):
        parse_scenario("request = [" + '{url = "a"},' * 5000 + "]", tmp_path)
    [only] = parse_scenario(f"{request}body = '''\n{request * 5000}'''", tmp_path).requests
    assert only.body == request * 5000
