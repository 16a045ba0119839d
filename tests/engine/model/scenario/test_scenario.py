"""Reading, checking and writing scenarios, and the small languages in them."""

import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.model import units
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.checks.validation import validate
from loadlens.engine.model.scenario.scenario import Request, Scenario
from loadlens.engine.model.scenario.syntax import template
from loadlens.engine.model.scenario.syntax.address import parse_url, redirected
from loadlens.engine.model.scenario.syntax.requirement import parse_requirement
from loadlens.engine.model.scenario.tables import from_data, overridden, to_data
from loadlens.engine.model.scenario.variants import apply_variant, variants_of
from loadlens.engine.store.scenario_file import parse_scenario, read_scenario, write_scenario

URL = "http://127.0.0.1:9/"


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (units.parse_duration, "1m30s", 90),
        (units.parse_duration, " 500 MS ", 0.5),
        (units.parse_duration, "2 min 5 sec", 125),
        (units.parse_duration, "forever", math.inf),
        (units.parse_quantity, "2k", 2000),
        (units.parse_quantity, "2,000/s", 2000),
        (units.parse_quantity, "30/min", 0.5),
        (units.parse_percent, "5 %", 0.05),
    ],
)
def test_quantities_as_people_type_them(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize("text", ["", "-1", "nan", "inf", "1,5", "0,500", "5x", "1s2"])
def test_doubtful_quantities_are_refused(text):
    for parse in (units.parse_duration, units.parse_quantity):
        with pytest.raises(InputError):
            parse(text)


def test_figures_have_three_significant_digits():
    assert [units.format_ms(ms) for ms in (0.25, 12, 999.7, 1500, None)] == [
        "250 µs",
        "12.0 ms",
        "1.00 s",
        "1.50 s",
        "–",
    ]
    assert [units.format_rate(rate) for rate in (0.5, 2000, 20_000)] == ["0.5/s", "2,000/s", "20k/s"]
    assert units.format_share(0.99999) == ">99.9%"


@given(st.integers(1, 86_400_000))
def test_durations_survive_being_written(ms):
    assert units.parse_duration(units.duration_text(ms / 1000)) == pytest.approx(ms / 1000, abs=1e-9)


PIECES = [
    "http://",
    "[",
    "]",
    ":",
    "@",
    "/",
    "%",
    "{{",
    "}}",
    "zipf",
    "random",
    " ",
    "1",
    "e",
    "9" * 30,
    "p",
    "<",
    "s",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join))
def test_parsers_answer_or_refuse_but_never_crash(text):
    for parse in (units.parse_duration, units.parse_quantity, units.parse_percent):
        with suppress(InputError):
            assert parse(text) >= 0
    with suppress(InputError):
        assert parse_url(text).target.startswith("/")
    with suppress(InputError):
        assert parse_requirement(text).limit >= 0
    with suppress(InputError):
        assert "" not in template.parse(text, "body")


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["1s", "2k", "1:2"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["rate", "name", "load"]), inner)
    ),
    max_leaves=4,
)
KEYS = [
    "request.headers",
    "request.weight",
    "load.rate",
    "load.ramp",
    "load.stages",
    "load.duration",
    "load.seed",
]
KEYS += [
    "connection.timeout",
    "engine.pin",
    "experiment.variants",
    "experiment.vary",
    "server.command",
    "vars.a",
]


@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
def test_any_table_is_refused_or_survives_a_round_trip(settings):
    data = {"request": {"url": URL}}
    for key, value in settings.items():
        section, name = key.split(".")
        data.setdefault(section, {})[name] = value
    with suppress(InputError):
        scenario = validate(from_data(data))
        assert to_data(from_data(to_data(scenario))) == to_data(scenario)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[load]\nrte = 5", "load.rte: unknown key; did you mean rate?"),
        ("timeout = 5", "belongs under [connection]"),
        ("[load]\nrate = 0", "load.rate: this sends nothing"),
        ("[load]\nrate = 2e6", "out of range"),
        ("[load]\nduration = '25h'", "load.duration"),
        ("[load]\nramp = [1, 2]\nduration = 'forever'", "until stopped"),
        ("[load]\nstages = [{rate = 1}, {concurrency = 1}]", "load.stages[1]"),
        ("headers = ['No colon']", "request[1].headers"),
        ("body = '{{randm 1 2}}'", "did you mean {{random LOW HIGH}}"),
        ("body = '{{var level}}'", "{{var level}} has no value"),
        ("[server]\ncommand = 'nginx -c x'", "list of arguments"),
        ("[connection]\nproxy = 'h:1'\n[engine]\ntransport = 'fast'", "needs the aiohttp transport"),
        ("[experiment]\nvary = 'rate=1,x'", "in the variant 'rate=x'"),
        ("x = " + "[" * 5000, "nested too deeply"),
        ("x = ", "not valid TOML"),
        ("name =\xa0'a'", "is a no-break space"),
        ("name = “a”", "is a left double quotation mark"),
        ("name = 'a'\rweight = 1", "lines end in CR alone"),
    ],
)
def test_mistakes_are_named(toml, message, tmp_path):
    with pytest.raises(InputError) as refusal:
        validate(parse_scenario(f"[[request]]\nurl = '{URL}'\n{toml}", tmp_path))
    assert message in str(refusal.value)


@pytest.mark.parametrize("url", [URL + "\udce9", URL + "\0"])
def test_text_is_checked_however_the_scenario_was_made(url):
    with pytest.raises(InputError, match=r"request\[1\]\.url: this holds bytes"):
        validate(Scenario(requests=(Request(url=url),)))


def test_a_newer_format_is_refused():
    with pytest.raises(InputError, match="format 1, not 2"):
        from_data({"format": 2, "request": {"url": URL}})


def test_a_file_survives_a_round_trip_with_relative_paths(tmp_path):
    path = tmp_path / "a.toml"
    text = f"""\ufeffName = "x"\r\n[[Request]]\r\nURL = "{URL}"\r\nmethod = "post"\r\ndata-file = "d/users.csv"\r\n
        [load]\r\nstages = [{{ramp = "1:2k", duration = "1m30s"}}, {{rate = 5, duration = "forever"}}]\r\n"""
    path.write_bytes(text.encode())
    scenario = validate(read_scenario(path))
    assert (scenario.requests[0].method, scenario.requests[0].data_file) == (
        "POST",
        str(tmp_path / "d/users.csv"),
    )
    write_scenario(scenario, path)
    assert 'data_file = "d/users.csv"' in path.read_text()
    assert read_scenario(path) == scenario


def test_variants_replace_the_load_and_headers():
    base = from_data(
        {"request": {"url": URL, "headers": ["A: 1", "B: 1"]}, "load": {"rate": 5, "duration": 3}}
    )
    users = overridden(base, {"experiment": {"vary": "users=1,2"}})
    load = apply_variant(users, variants_of(users)[1]).load
    assert (load.rate_per_s, load.concurrency, load.duration_s) == (None, 2, 3)
    header = overridden(base, {"experiment": {"vary": "header.a=2,3"}})
    assert apply_variant(header, variants_of(header)[0]).requests[0].headers == ("B: 1", "a: 2")


def test_an_override_may_be_empty_or_give_headers_as_a_table():
    base = from_data({"request": {"url": URL, "headers": ["A: 1", "B: 1"]}})
    assert overridden(base, {"tag": {}, "server": {}, "request": {}}) == base
    assert overridden(base, {"request": {"headers": {"a": 2}}}).requests[0].headers == ("B: 1", "a: 2")


def test_addresses():
    url = parse_url(" Me:p%40ss@Bücher.test:8000?x#y ")
    assert (url.origin.authority, url.target, url.user) == ("xn--bcher-kva.test:8000", "/?x", "Me:p@ss")
    origin = parse_url("https://a.test").origin
    assert redirected(origin, "a.test:443:[::1]:8443") == ("::1", 8443)
    assert redirected(origin, "b.test:443:127.0.0.1:1") == ("a.test", 443)
    for bad in ("http://", "http:/a", "a:99999", "http://[::1", "http://a b/"):
        with pytest.raises(InputError):
            parse_url(bad)


@pytest.mark.parametrize(
    ("load", "most"),
    [
        ({"rate": 1}, 86_400),
        ({"rate": 1, "warmup": "1h"}, 82_800),
        ({"stages": [{"ramp": [0, 4], "duration": "1h"}, {"rate": 1, "duration": "forever"}]}, 90_000),
    ],
)
def test_a_count_that_takes_over_a_day_is_refused(load, most):
    def counted(requests):
        return validate(from_data({"request": {"url": "127.0.0.1:9"}, "load": load | {"requests": requests}}))

    assert counted(most).load.requests == most
    with pytest.raises(InputError, match=f"load.requests: .* 24 hours at most, .* {most:,} requests"):
        counted(most + 1)
