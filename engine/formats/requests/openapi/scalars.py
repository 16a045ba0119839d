"""A string or a number within a schema's bounds. `turn` varies it, for the items of a set."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal, DecimalException
from typing import Any

from ..documents import Node, Numeral, json_of, numeral_of, text_of
from .patterns import text_matching

_FORMATS = {
    "date": "2024-01-15",
    "date-time": "2024-01-15T10:30:00Z",
    "time": "10:30:00Z",
    "duration": "PT1H",
    "email": "user@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "byte": "ZXhhbXBsZQ==",
    "decimal": "1",
    "int32": "1",
    "int64": "1",
    **dict.fromkeys(("uri", "url", "iri", "uri-reference"), "https://example.com/"),
    **dict.fromkeys(("uuid", "uuid4", "guid"), "3fa85f64-5717-4562-b3fc-2c963f66afa6"),
}


def count_of(value: Any, otherwise: int) -> int:
    return value if type(value) is int and value >= 0 else otherwise


def string_for(flat: Node, least: int, turn: int) -> str:
    if known := _FORMATS.get(text_of(flat.get("format"))):
        return known[:-1] + str(turn % 10) if turn and known[-1].isdigit() else known
    if isinstance(flat.get("pattern"), str) and (text := text_matching(flat["pattern"], least)) is not None:
        return text
    most, ending = count_of(flat.get("maxLength"), least + 20), str(turn or "")
    return "example".ljust(least, "x")[: max(most - len(ending), 0)] + ending


def number_for(flat: Node, turn: int, *, whole: bool) -> int | Numeral:
    """1 if it is allowed, since a first row has that id and one item is a fair amount."""

    def read(key: str) -> Decimal | None:
        value = flat.get(key)
        return Decimal(json_of(value)) if type(value) in (int, Numeral) else None

    def bound(key: str, exclusive_key: str) -> tuple[Decimal | None, bool]:
        exclusive = read(exclusive_key)  # a number in 3.1, and a switch before
        return (read(key), flat.get(exclusive_key) is True) if exclusive is None else (exclusive, True)

    try:
        (low, above), (high, below) = (
            bound("minimum", "exclusiveMinimum"),
            bound("maximum", "exclusiveMaximum"),
        )

        def fits(value: Decimal) -> bool:
            too_low = low is not None and (value <= low if above else value < low)
            return not too_low and not (high is not None and (value >= high if below else value > high))

        step = abs(read("multipleOf") or Decimal(1))
        anchors = [(Decimal(1), ROUND_CEILING), (low, ROUND_CEILING), (high, ROUND_FLOOR)]
        nearest = [(at / step).to_integral_value(way) * step for at, way in anchors if at is not None]
        tried = [at + (turn + shift) * step for at in nearest for shift in (0, 1, -1)]
        if not whole and low is not None and high is not None:
            tried.append((low + high) / 2)
        value = next((each for each in tried if fits(each) and not (whole and each % 1)), Decimal(1))
    except DecimalException:
        return 1
    return (
        (numeral_of(format(value.normalize(), "f")) or 0)
        if abs(value.adjusted()) < 30
        else Numeral(str(value))
    )
