"""A run's profile for other viewers: the time after the warm-up, without idle stacks."""

from collections.abc import Iterator
from typing import TextIO

import msgspec

from ...analysis.profile.profile import Function, Profile, required_profile
from ...model.json_text import escaping_controls
from ...model.plain_text import plain
from ...model.run.run import Run
from ...version import VERSION


def write_folded(run: Run, out: TextIO) -> None:
    """A line for each stack, with its number of samples, as flamegraph.pl and inferno read them."""
    profile = required_profile(run)
    so_far_s, counted = 0.0, 0
    for path, self_s in _stacks(profile):
        # Rounding the running total loses no time to stacks of less than one sample.
        so_far_s += self_s
        if count := round(so_far_s / profile.total_s * profile.samples) - counted:
            counted += count
            names = (f"{name} ({file})" if file else name for name, file, _ in path)
            out.write(
                ";".join(plain(" ".join(name.replace(";", ",").split())) for name in names) + f" {count}\n"
            )


def write_speedscope(run: Run, out: TextIO) -> None:
    profile = required_profile(run)
    numbers = {each.function: number for number, each in enumerate(profile.functions)}
    places = ({"file": each.function.file, "line": each.line} for each in profile.functions)
    frames = [
        {"name": function.name} | {key: value for key, value in place.items() if value}
        for function, place in zip(numbers, places, strict=True)
    ]
    stacks = list(_stacks(profile))
    weights = [round(self_s, 6) for _, self_s in stacks]
    sampled = {
        "type": "sampled",
        "name": run.info.title,
        "unit": "seconds",
        "startValue": 0,
        "endValue": sum(weights),
        "samples": [[numbers[function] for function in path] for path, _ in stacks],
        "weights": weights,
    }
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": f"loadlens@{VERSION}",
        "name": run.info.title,
        "shared": {"frames": frames},
        "profiles": [sampled],
    }
    out.write(escaping_controls(msgspec.json.encode(document)).decode() + "\n")


def _stacks(profile: Profile) -> Iterator[tuple[tuple[Function, ...], float]]:
    """Each path of calls with the time at its end, in the order of a flame graph."""
    waiting = [(profile.root, ())]
    while waiting:
        call, path = waiting.pop()
        if call.self_s:
            yield path, call.self_s
        waiting += [(child, (*path, child.function)) for child in reversed(call.children)]
