"""A column of times: counted from 1970 in any unit, or written as dates."""

import re
from datetime import UTC, datetime, timedelta, timezone

import numpy as np

from ....stats.histogram import Ints
from .delimited import RowBlock

_CLOCK = re.compile(r"(.*?\d:\d\d):(\d\d)(?:[.,:](\d{1,9}))?(.*)")
# Not calendar's, which follow the locale once Qt has set it.
_MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS = {name: number for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_ZONE = re.compile(r"(?:Z|UTC|GMT)\b(?![+-])|([+-])(\d\d):?(\d\d)?\b")
_LONGEST_DATE = 80
_YEARS_NS = (3 * 10**17, 8 * 10**18)  # 1979 to 2223


class Timestamps:
    """A date without a zone is local time. `day_is_known` turns false at a date such as 01/02/2024."""

    def __init__(self) -> None:
        self.day_is_known = True
        self._minutes_ns: dict[tuple[str, str], int] = {}
        self._days: set[tuple[str, ...]] = set()

    def read(self, batch: RowBlock, name: str) -> Ints:
        """Nanoseconds since 1970."""
        cells = batch.columns[name]
        if ":" in cells[0]:
            return self._dates_ns(batch, name)
        if re.search(r"^\d(?:[.,]\d{0,8})?E", cells[0], re.IGNORECASE):
            raise batch.problem(name, 0, "which a spreadsheet has rounded; import the original file")
        values = batch.numbers(name, whole=not re.fullmatch(r"\d+[.,]\d+", cells[0].strip()))
        scale = next((scale for scale in (1, 10**3, 10**6) if values[0] >= _YEARS_NS[0] / scale), 10**9)
        if len(bad := np.flatnonzero((values < _YEARS_NS[0] / scale) | (values > _YEARS_NS[1] / scale))):
            raise batch.problem(name, bad[0], "which is not a time since 1970")
        return (values * scale).astype(np.int64)

    def _dates_ns(self, batch: RowBlock, name: str) -> Ints:
        """Dates that differ from the row above only in their seconds are read together, as arrays."""
        cells = batch.columns[name]
        match = _CLOCK.match(cells[0][:_LONGEST_DATE])
        if not match or len(cells[0]) > _LONGEST_DATE or len(set(map(len, cells))) > 1:
            return np.array([self._date_ns(batch, name, index, cell) for index, cell in enumerate(cells)])
        letters = np.array(cells).view(np.uint32).reshape(len(cells), -1)
        places = [*range(*match.span(2)), *range(*match.span(3))]
        digits = letters[:, places].astype(np.int64) - ord("0")
        seconds_ns = digits @ 10 ** (10 - np.arange(len(places)))
        odd = np.count_nonzero((digits < 0) | (digits > 9), axis=1) > 0
        rest = np.delete(letters, places, axis=1)
        firsts = np.flatnonzero(
            odd | np.concatenate(([True], odd[:-1] | (rest[1:] != rest[:-1]).any(axis=1)))
        )
        minutes_ns = [self._date_ns(batch, name, i, cells[i]) for i in firsts.tolist()] - seconds_ns[firsts]
        return minutes_ns.repeat(np.diff(firsts, append=len(cells))) + seconds_ns

    def _date_ns(self, batch: RowBlock, name: str, index: int, cell: str) -> int:
        try:
            if not (match := _CLOCK.match(cell[:_LONGEST_DATE])):
                raise ValueError("which is not a date and time with seconds")
            before, second, fraction, after = match.groups("")
            if (minute_ns := self._minutes_ns.get((before, after))) is None:
                minute_ns = self._minutes_ns[before, after] = self._minute_ns(before, after)
        except ValueError as error:
            raise batch.problem(name, index, str(error)) from error
        return minute_ns + int(second + fraction.ljust(9, "0"))

    def _minute_ns(self, before: str, after: str) -> int:
        day_text = before[:-3].rstrip("0123456789")
        year, month, day = self._day(f"{day_text} {_ZONE.sub('', after)}")
        hour, minute = map(int, before[len(day_text) :].split(":"))
        if half := re.search(r"\b([ap])\.?m\b", after, re.IGNORECASE):
            hour = hour % 12 + 12 * (half[1].lower() == "p")
        try:
            zone = _ZONE.search(after)
            offset = timedelta(hours=int(zone[2] or 0), minutes=int(zone[3] or 0)) if zone else timedelta()
            tzinfo = timezone(-offset if zone[1] == "-" else offset) if zone else None
            at_ns = int(datetime(year, month, day, hour, minute, tzinfo=tzinfo).timestamp()) * 10**9
        except (ValueError, OverflowError, OSError):
            at_ns = 0
        if not _YEARS_NS[0] < at_ns < _YEARS_NS[1]:
            raise ValueError("which is not a possible date")
        return at_ns

    def _day(self, text: str) -> tuple[int, int, int]:
        parts = re.findall(r"\d+", text)
        named = [_MONTHS[word[:3]] for word in re.findall(r"[a-z]{3,}", text.lower()) if word[:3] in _MONTHS]
        if len(parts) == 1 and len(parts[0]) == 8:
            parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
        if len(parts) + len(named) != 3 or len(named) > 1:
            raise ValueError("which is not a date like 2024-12-31 23:59:59.999")
        self._days.add((*parts, *map(str, named)))
        first, *middle, last = map(int, parts)
        if len(parts[0]) == 4:
            return first, (named or middle)[0], last
        year = last + 2000 * (last < 100)
        if named:
            return year, named[0], first
        day_first = first > 12 or bool(re.search(r"\d\.\d+\.", text))
        if not day_first and first != middle[0] <= 12:
            self.day_is_known = False
        if not self.day_is_known and len(self._days) > 1:
            raise ValueError("where the day and the month cannot be told apart; write dates as 2024-12-31")
        return (year, middle[0], first) if day_first else (year, first, middle[0])


def moment(since_1970_s: float) -> datetime:
    return datetime.fromtimestamp(since_1970_s, UTC)
