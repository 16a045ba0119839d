"""A profile's largest functions, or those that changed most against a baseline."""

from pathlib import PurePath

from rich.text import Text

from ....engine.analysis.profile.difference import is_chance
from ....engine.analysis.profile.listing import ListedFunction, ProfileListing
from ....engine.model.plain_text import plain
from ....engine.model.units import NO_DATA, format_ms, format_share
from .output import console
from .tables import print_table

_MOST_ROWS = 20
_MOST_CALLERS = 5


def print_profile(listing: ProfileListing, name: str, baseline: str | None = None) -> None:
    start_s, end_s = listing.window_s
    console.print(plain(name if baseline is None else f"{name} against {baseline}"), style="bold")
    idle = (
        "only time on a CPU"
        if listing.idle_share is None
        else f"{format_share(listing.idle_share)} idle, left out"
    )
    console.print(
        plain(f"{listing.samples:,} samples by {listing.profiler}, {start_s:g} s to {end_s:g} s; {idle}")
    )
    if not listing.functions:
        console.print("No thread was seen at work in this time.")
        return
    if baseline is None:
        shown = [each for each in listing.functions[:_MOST_ROWS] if each.self_share]
        # The user's function may spend all its time in libraries.
        callers = [each for each in listing.functions[len(shown) :] if each.user_code]
        shown += sorted(callers, key=lambda each: -each.total_share)[:_MOST_CALLERS]
        headings = ["self", "total", "self a request"]
        rows = [
            [format_share(each.self_share), format_share(each.total_share), _time(each.self_ms_per_request)]
            for each in shown
        ]
    else:
        shown = [each for each in listing.functions if each.self_share or each.baseline_share]
        by_chance = _by_chance(listing)
        shown = sorted(shown, key=lambda each: (each in by_chance, -abs(_change_ms(each) or 0)))[:_MOST_ROWS]
        headings = ["self", "was", "self a request", "was", "change"]
        rows = [_compared(each, each in by_chance) for each in shown]
    print_table(
        ["Function", "", *headings], ([*_place(f), *row] for f, row in zip(shown, rows, strict=True)), 2
    )
    more = f"; --json lists all {len(listing.functions):,}" * (len(listing.functions) > len(shown))
    chance = "; ~ within chance, for so few samples" * (baseline is not None)
    console.print(f"* your code{chance}{more}", style="dim")


def _place(function: ListedFunction) -> list[str | Text]:
    file = "/".join(PurePath(function.file or "").parts[-2:]).lstrip("/")
    return [
        Text(f"* {function.name}", "cyan") if function.user_code else f"· {function.name}",
        Text(f"{file}:{function.line}" if function.line else file, "dim"),
    ]


def _by_chance(listing: ProfileListing) -> set[ListedFunction]:
    times_ms = {
        each: (_baseline_ms(each) or 0.0, each.self_ms_per_request or 0.0) for each in listing.functions
    }
    counts = listing.baseline_samples or 1, listing.samples or 1
    sample_ms = [sum(pair[side] for pair in times_ms.values()) / counts[side] for side in (0, 1)]
    return {each for each, pair in times_ms.items() if is_chance(*pair, *sample_ms)}


def _compared(function: ListedFunction, by_chance: bool) -> list[str]:
    change_ms, mark = _change_ms(function), "~ " * by_chance
    return [
        format_share(function.self_share),
        format_share(function.baseline_share or 0.0),
        _time(function.self_ms_per_request),
        _time(_baseline_ms(function)),
        mark + ("+" if change_ms > 0 else "−") + _time(abs(change_ms)) if change_ms else _time(change_ms),
    ]


def _baseline_ms(function: ListedFunction) -> float | None:
    time_ms = function.baseline_self_ms_per_request
    return time_ms if isinstance(time_ms, float) else None


def _change_ms(function: ListedFunction) -> float | None:
    now_ms, before_ms = function.self_ms_per_request, _baseline_ms(function)
    return None if now_ms is None or before_ms is None else now_ms - before_ms


def _time(time_ms: float | None) -> str:
    return NO_DATA if time_ms is None else format_ms(time_ms) if time_ms else "0"
