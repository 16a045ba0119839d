"""Quantities as people type and read them."""

import math
import re

from .errors import InputError

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?"
_SECONDS = {
    spelling: seconds
    for seconds, spellings in {
        1e-9: "ns",
        1e-6: "us µs μs",
        1e-3: "ms msec millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "m min mins minute minutes",
        3600.0: "h hr hour hours",
    }.items()
    for spelling in spellings.split()
}
_DURATION_PART = re.compile(rf"({_NUMBER})\s*([a-zµμ]+)\s*")
_QUANTITY = re.compile(rf"({_NUMBER})\s*([km]?)\s*(?:(?:req)?\s*/\s*(s|sec|min|h)|rps|qps)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,_ ]\d{3})+(?![\d,])")
_LONGEST_TEXT = 60
FOREVER = "forever"
NO_DATA = "–"


def parse_duration(text: str, field: str = "") -> float:
    """Seconds from `10`, `500 ms`, `1m30s` or `forever` (infinity)."""
    typed = text.strip().lower()
    if typed == FOREVER:
        return math.inf
    if len(typed) <= _LONGEST_TEXT:
        if re.fullmatch(_NUMBER, typed):
            return float(typed)
        parts = _DURATION_PART.findall(typed)
        if parts and not _DURATION_PART.sub("", typed) and all(unit in _SECONDS for _, unit in parts):
            return round(sum(float(number) * _SECONDS[unit] for number, unit in parts), 9)
    raise InputError(f"{text[:_LONGEST_TEXT]!r} is not a duration; write it like 10s, 500ms or 1m30s", field)


def parse_quantity(text: str, field: str = "") -> float:
    """A count, or a rate per second, from `2000`, `2,000`, `2k`, `0.5/s` or `30/min`."""
    typed = text.strip().lower()
    if grouped := _THOUSANDS.match(typed):
        typed = re.sub(r"[,_ ]", "", grouped[0]) + typed[grouped.end() :]
    match = _QUANTITY.fullmatch(typed) if len(typed) <= _LONGEST_TEXT else None
    if not match:
        raise InputError(f"{text[:_LONGEST_TEXT]!r} is not a positive number like 200, 0.5 or 2k", field)
    scale = {"": 1, "k": 1e3, "m": 1e6}[match[2]]
    return round(float(match[1]) * scale, 9) / _SECONDS[match[3] or "s"]


def parse_percent(text: str, field: str = "") -> float:
    """A fraction from `5%` or `5`."""
    match = re.fullmatch(rf"({_NUMBER})\s*%?", text.strip()[:_LONGEST_TEXT])
    if not match:
        raise InputError(f"{text[:_LONGEST_TEXT]!r} is not a percentage like 5%", field)
    return float(match[1]) / 100


def duration_text(seconds: float) -> str:
    """Text that `parse_duration` reads back exactly."""
    if seconds == math.inf:
        return FOREVER
    if 0 < seconds < 1:
        return f"{seconds * 1000:.12g}ms"
    if seconds >= 60 and seconds % 60 == 0:
        return f"{seconds / 3600:g}h" if seconds % 3600 == 0 else f"{seconds / 60:g}m"
    return f"{seconds:.12g}s"


def _scaled(value: float | None, units: tuple[tuple[float, str], ...], keep_zeros: bool) -> str:
    if value is None or not math.isfinite(value):
        return NO_DATA
    size, unit = next(((s, u) for s, u in units if abs(value) >= s * 0.9995), units[-1])
    number = float(f"{value / size:.3g}")
    places = max(0, 2 - math.floor(math.log10(abs(number)))) if number else 0
    digits = f"{number:,.{places}f}"
    return (digits if keep_zeros or not places else digits.rstrip("0").rstrip(".")) + unit


def format_ms(milliseconds: float | None, *, keep_zeros: bool = True) -> str:
    """Three significant digits: `250 µs`, `12.0 ms`, `1.50 s`. Axes drop the trailing zeros."""
    if milliseconds == 0:
        return "0"
    return _scaled(milliseconds, ((1e3, " s"), (1, " ms"), (1e-3, " µs"), (1e-6, " ns")), keep_zeros)


def format_count(count: float | None) -> str:
    """Three significant digits: `0.5`, `1.25k`, `20k`."""
    return _scaled(count, ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")), False)


def format_rate(per_s: float | None) -> str:
    """`0.5/s`, `2,000/s`, `20k/s`."""
    if per_s is None or not math.isfinite(per_s):
        return NO_DATA
    return (f"{per_s:,.0f}" if 999.5 <= per_s < 9999.5 else format_count(per_s)) + "/s"


def format_bytes(count: float | None) -> str:
    return _scaled(count, ((1e9, " GB"), (1e6, " MB"), (1e3, " kB"), (1, " B")), False)


def format_share(fraction: float | None) -> str:
    """`0.02%`, `81%`; never rounded up to all."""
    if fraction is not None and 0.9995 <= fraction < 1:
        return ">99.9%"
    return _scaled(None if fraction is None else fraction * 100, ((1, "%"),), False)


def format_seconds(seconds: float) -> str:
    """A place on the time axis, or a length of time: `2.5 s`, `3 min 20 s`, `1 h 5 min`."""
    if seconds == math.inf:
        return "until stopped"
    if seconds < 100:
        return f"{round(seconds, 2):g} s"
    hours, rest = divmod(round(seconds), 3600)
    parts = zip((hours, *divmod(rest, 60)), ("h", "min", "s"), strict=True)
    return " ".join(f"{number} {unit}" for number, unit in parts if number)
