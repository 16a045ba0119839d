"""The keys that name other machines, and consent to them. Nothing here reaches a machine."""

import pytest

from loadlens.engine import api
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.checks.consent import machines_of
from loadlens.engine.model.scenario.checks.machines import scheduler_of
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.syntax.address import Origin
from loadlens.engine.model.scenario.tables import from_data
from support.cli import loadlens
from support.scripted import scripted


def scenario(engine, **tables):
    return validate(from_data({"request": [{"url": "http://127.0.0.1:1/"}], "engine": engine, **tables}))


def test_hosts_are_taken_as_ssh_takes_them():
    hosts = ("gen_1", "me@gen-2.lan", "me@corp@10.0.0.3", "fd00::4", "ssh://me@gen5:2222", "ssh://[::1]:22")
    assert scenario({"ssh": hosts}).engine.ssh == hosts
    assert scenario({"ssh": "gen1"}).engine.ssh == ("gen1",)


def test_a_scheduler_has_the_defaults_of_dask():
    assert scheduler_of("head") == Origin("tcp", "head", 8786)
    assert scheduler_of("TLS://[::1]:99/") == Origin("tls", "::1", 99)


@pytest.mark.parametrize(
    ("engine", "field", "words"),
    [
        ({"ssh": ["-v"]}, "ssh", "cannot start with -"),
        ({"ssh": ["me@-v"]}, "ssh", "cannot start with -"),
        ({"watch_on": "-v"}, "watch_on", "cannot start with -"),
        ({"ssh": ["gen1:2222"]}, "ssh", "write ssh://gen1:2222"),
        *(
            ({"ssh": [host]}, "ssh", "write one host")
            for host in ("", "a b", "a,b", "a;b", "$a", "a\n", "me:secret@a", "ssh://a:70000", "a" * 201)
        ),
        ({"ssh": ["a", "A"]}, "ssh", "named twice"),
        ({"ssh": [f"h{n}" for n in range(201)]}, "ssh", "200 hosts"),
        ({"ssh": ["a"], "cluster": "b"}, "cluster", "not both"),
        ({"cluster": "http://head:8787"}, "cluster", "tls://HOST:PORT"),
        ({"cluster": "head:0"}, "cluster", "tls://HOST:PORT"),
        ({"remote_command": "loadlens"}, "remote_command", "there is none"),
        ({"ssh": ["a"], "remote_command": "-v"}, "remote_command", "cannot start with -"),
        ({"ssh": ["a"], "remote_command": "a\nb"}, "remote_command", "one line"),
        ({"ssh": ["a"], "remote_command": "{{env A}}"}, "remote_command", "takes no"),
        ({"watch_on": "a", "profile": True}, "profile", "on this machine"),
    ],
)
def test_a_bad_machine_is_refused(engine, field, words):
    with pytest.raises(InputError, match=words) as refused:
        scenario(engine)
    assert refused.value.field == f"engine.{field}"


def test_consent_covers_variants_and_all_that_was_not_typed():
    varied = scenario({"ssh": ["a"], "remote_command": "bin/ll"}, experiment={"vary": "watch_on=b,c"})
    assert machines_of(varied, typed=["ssh", "watch_on"]) == [
        "watch the server on b, over SSH",
        "run over SSH: bin/ll",
        "watch the server on c, over SSH",
    ]
    assert machines_of(varied)[0] == "send load from a, over SSH"


def test_a_file_that_names_machines_needs_consent(tmp_path):
    file = tmp_path / "far.toml"
    file.write_text('[[request]]\nurl = "http://127.0.0.1:1/"\n[engine]\ncluster = "127.0.0.1:1"\n')
    said = loadlens("run", file, code=2).stderr
    assert "--allow-commands" in said and "Dask cluster at 127.0.0.1:1" in said
    with pytest.raises(InputError, match="allow_commands=True"):
        api.run(file)


@pytest.mark.parametrize("command", ["run", "capacity", "ab", "wrk"])
def test_each_command_that_sends_load_takes_machines(command):
    assert "cannot start with -" in loadlens(command, "--ssh=-v", "http://127.0.0.1:1/", code=2).stderr


@pytest.mark.parametrize(
    ("command", "flag"), [("run", "--cluster"), ("run", "--watch-on"), ("ab", "--cluster")]
)
def test_an_empty_flag_is_not_taken_for_this_machine(command, flag):
    with scripted() as server:
        assert f"{flag}: it is empty" in loadlens(command, f"{flag}=", server.url, code=2).stderr
    assert not server.requests
