"""The demos: experiments from `resources/demos`, with the settings that a user may change."""

import difflib
import time
import tomllib
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import accumulate
from typing import Any, NamedTuple

from .... import resources
from ...demo.settings import SERVERS, Control, OmissionSettings
from ...model.errors import InputError
from ...model.run.run import RunInfo
from ...model.scenario.scenario import Scenario
from ...model.scenario.tables import from_data, to_data
from ...model.units import parse_duration, parse_quantity
from ...store.library import Library
from .demo_scripts import SCRIPTS, acts_of
from .experiment import ExperimentRunner, plan_runs

_TURN_S = 0.02


class Knob(NamedTuple):
    """A number that the user may change. `section` is the scenario's table that holds `key`."""

    key: str
    label: str
    default: float
    low: float
    high: float
    unit: str = ""
    section: str = "vars"


class Demo(NamedTuple):
    name: str
    title: str
    blurb: str
    about_s: int
    knobs: tuple[Knob, ...]

    @property
    def controls(self) -> tuple[Control, ...]:
        return SERVERS[self.name].controls


def _duration(default_s: float) -> Knob:
    return Knob("duration", "Each run lasts", default_s, 0.2, 600, "s", "load")


def _rate(default_per_s: float) -> Knob:
    return Knob("rate", "Rate", default_per_s, 1, 5000, "/s", "load")


def _users(default: int) -> Knob:
    return Knob("concurrency", "Users", default, 2, 200, "", "load")


DEMOS = {
    demo.name: demo
    for demo in (
        Demo(
            "find-the-stall",
            "From a spike to its cause",
            "A shop is fast, except now and then. Drag over a spike to see why.",
            30,
            (
                Knob("download_ms", "The call blocks for", 300, 0, 2000, "ms"),
                Knob("period_s", "Once in", 3, 0.5, 60, "s"),
                _rate(200),
                _duration(12),
            ),
        ),
        Demo(
            "coordinated-omission",
            "Coordinated omission",
            "A closed loop stops asking when the server slows down, and reports that all is well.",
            20,
            (
                Knob("slow_ms", "Slow replies take", 2950, 1, 5000, "ms"),
                _rate(40),
                Knob("slower", "Slow motion (20 is the published scale)", 1, 0.1, 20, "×", ""),
            ),
        ),
        Demo(
            "stall",
            "A server that stalls",
            "One second in five is frozen. Only an open loop counts everyone who waited.",
            25,
            (
                Knob("freeze_ms", "Freeze lasts", 1000, 0, 10_000, "ms"),
                Knob("period_s", "Once in", 5, 0.5, 60, "s"),
                _rate(200),
                _duration(10),
            ),
        ),
        Demo(
            "caching",
            "What a cache buys",
            "More users cannot speed up one busy thread. Remembering its answers can.",
            25,
            (_users(10), _duration(8)),
        ),
        Demo(
            "cache-proxy",
            "A cache in front",
            "Hits and misses are two populations, and the misses are creeping up.",
            35,
            (
                Knob("origin_ms", "The origin takes", 40, 1, 1000, "ms"),
                Knob("edits_percent_per_s", "Edited pages rise by", 4, 0, 100, "%/s"),
                Knob("expiry_s", "Pages expire after", 10, 0.1, 600, "s"),
                _duration(10),
            ),
        ),
        Demo(
            "same-statistics",
            "Same statistics",
            "Equal mean, median and deviation, from servers that behave nothing alike.",
            25,
            (_rate(300), _duration(10)),
        ),
        Demo(
            "hidden-trend",
            "A hidden trend",
            "The histogram looks ordinary while every second is slower than the last.",
            22,
            (
                Knob("slope_ms_per_s", "Latency rises by", 0.5, 0, 100, "ms/s"),
                Knob("deviation_ms", "Random spread", 3, 0, 100, "ms"),
                _duration(20),
            ),
        ),
        Demo(
            "blocking-vs-async",
            "Blocking or async",
            "The same wait on a pool of threads and on an event loop, as users multiply.",
            35,
            (
                Knob("wait_ms", "Each request waits", 500, 1, 1000, "ms"),
                Knob("threads", "Threads", 8, 4, 200),
                _duration(3),
            ),
        ),
        Demo(
            "compression",
            "Cost of compression",
            "gzip, Brotli and zstd trade throughput for bytes, unless the result is cached.",
            22,
            (Knob("level", "Level", 9, 1, 9), _users(8), _duration(3)),
        ),
        Demo(
            "engine-limit",
            "The tool's own limit",
            "A saturated load generator measures itself. This one says so.",
            25,
            (Knob("ramp", "Ramp up to", 20_000, 1000, 200_000, "/s", "load"), _duration(10)),
        ),
        Demo(
            "noise",
            "Noise or change?",
            "Repeated trials tell a real 10% slowdown from chance.",
            35,
            (
                Knob("work_ms", "Replies take", 20, 1, 1000, "ms"),
                Knob("slowdown_percent", "Real slowdown", 10, 0, 200, "%"),
                Knob("repeat", "Trials a side", 5, 1, 30, "", "experiment"),
                _duration(1),
            ),
        ),
    )
}


def find_demo(name: str) -> Demo:
    key = name.strip().lower().replace("_", "-")
    if key not in DEMOS:
        nearest = difflib.get_close_matches(key, DEMOS, 1)
        advice = f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(DEMOS)}"
        raise InputError(f"there is no demo {name!r}; {advice}")
    return DEMOS[key]


def demo_scenario(name: str, settings: Mapping[str, float | str] | None = None) -> Scenario:
    """`settings` go by `Knob.key`, as numbers or as typed."""
    demo = find_demo(name)
    text = (files(resources) / "demos" / f"{demo.name}.toml").read_text(encoding="utf-8")
    data = to_data(from_data(tomllib.loads(text)))
    knobs = {knob.key: knob for knob in demo.knobs}
    slower = 1.0
    for key, given in (settings or {}).items():
        if key not in knobs:
            raise InputError(f"the {demo.name} demo has no such setting; use {', '.join(knobs)}", key)
        value = _read(knobs[key], given)
        if key == "slower":
            slower = value
        else:
            data[knobs[key].section][key] = [data["load"]["ramp"][0], value] if key == "ramp" else value
    return from_data(data if slower == 1 else _in_slow_motion(data, slower))


def settings_of(name: str, infos: Sequence[RunInfo]) -> dict[str, float]:
    """Those that were not the defaults when these runs were made."""
    usual = {planned.variant: planned.scenario for planned in plan_runs(demo_scenario(name), demo=name)}
    found: dict[str, float] = {}
    for info in infos:
        if info.scenario and info.batch and info.variant in usual:
            given, default = _knob_values(info.scenario), _knob_values(usual[info.variant])
            given["repeat"], default["repeat"] = info.batch.trials, 0
            found |= {key: value for key, value in given.items() if value != default.get(key)}
    return {
        knob.key: found[knob.key]
        for knob in DEMOS[name].knobs
        if found.get(knob.key, knob.default) != knob.default
    }


class DemoRunner(ExperimentRunner):
    """If `stepped`, each act waits for `play_act` with its server up. `allowed` counts the runs let go so far."""

    def __init__(
        self,
        name: str,
        settings: Mapping[str, float | str] | None = None,
        *,
        library: Library | None = None,
        stepped: bool = False,
    ) -> None:
        self.demo = find_demo(name)
        super().__init__(demo_scenario(name, settings), library=library, demo=self.demo.name)
        self.script = SCRIPTS[self.demo.name]
        self.acts = acts_of(self.script, self.scenario, self.planned)
        self.stepped, self.allowed = stepped, 0 if stepped else len(self.planned)
        self._ends = list(accumulate(act.runs for act in self.acts))

    def act_of(self, run_index: int) -> int:
        return min(bisect_right(self._ends, run_index), len(self.acts) - 1)

    def runs_through(self, act: int) -> int:
        return self._ends[act]

    def play_act(self) -> None:
        self.allowed = self._ends[self.act_of(self.allowed)]

    def _await_turn(self) -> bool:
        while len(self.runs) >= self.allowed and not self._stop.wait(_TURN_S):
            self._began_s = time.monotonic()  # a pause is no part of the time that runs take
        return not self.stopped


def _knob_values(single: Scenario) -> dict[str, float]:
    """As they would be typed, so without the slow motion."""
    load, fast_ms = single.load, single.vars.get("fast_ms")
    slower = fast_ms / OmissionSettings().fast_ms if isinstance(fast_ms, int | float) and fast_ms > 0 else 1
    values = {
        **{key: value for key, value in single.vars.items() if isinstance(value, int | float)},
        "rate": load.rate_per_s and load.rate_per_s * slower,
        "ramp": load.ramp and load.ramp[1],
        "concurrency": load.concurrency,
        "duration": load.duration_s,
        "slower": slower,
    }
    return {
        key: round(value / slower if key.endswith("_ms") else value, 6)
        for key, value in values.items()
        if value is not None
    }


def _read(knob: Knob, given: float | str) -> float:
    if isinstance(given, str):
        if knob.unit == "s" or (knob.unit == "ms" and given.strip().endswith("s")):
            given = parse_duration(given, knob.key) * (1000 if knob.unit == "ms" else 1)
        else:
            given = parse_quantity(given.strip().removesuffix(knob.unit), knob.key)
    if not knob.low <= given <= knob.high:
        raise InputError(f"{given:g} is out of range; use {knob.low:g} to {knob.high:g}", knob.key)
    return int(given) if given == int(given) else given


def _in_slow_motion(data: dict[str, Any], factor: float) -> dict[str, Any]:
    """The same requests, with every time stretched."""
    load, timeout_s = data["load"], from_data(data).connection.timeout_s
    return data | {
        "vars": {
            key: value * factor if key.endswith("_ms") else value for key, value in data["vars"].items()
        },
        "load": load | {"rate": load["rate"] / factor, "duration": parse_duration(load["duration"]) * factor},
        "connection": {"timeout": timeout_s * max(factor, 1)},
    }
