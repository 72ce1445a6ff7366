"""Time zones and the intervals of a report, which follow the clock on the wall."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache
from itertools import count
from typing import Literal, Self
from zoneinfo import ZoneInfo, available_timezones

_DAY_MINUTES = 24 * 60
_UNITS = {"m|mins?|minutes?": 1, "h|hrs?|hours?|hourly": 60, "d|days?|daily": _DAY_MINUTES}
_PERIODS: dict[Literal["week", "month", "all"], str] = {
    "week": r"1? ?(w|week)|weekly|p1w|7 ?(d|days)",
    "month": r"1? ?(mo|month)|monthly|p1m",
    "all": "all|total",
}


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def time_zone(text: str) -> tzinfo:
    """From a name such as Europe/Berlin, or an offset such as +02:00, whose + may have become a space in a URL."""
    text = text.strip().lower()
    if text in ("utc", "z"):
        return UTC
    if offset := re.fullmatch(r"(?:utc|gmt)?([-+ ]?)(0?\d|1[0-4])(?::?(00|15|30|45))?", text):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-ahead if offset[1] == "-" else ahead)
    if name := _zone_names().get(text.replace(" ", "_")):
        return ZoneInfo(name)
    raise ValueError("expected a time zone such as Europe/Berlin, UTC or +02:00")


@dataclass(frozen=True)
class Interval:
    """Minutes that divide a day, counted from midnight; a week from Monday; a month; or all the time there is."""

    length: int | Literal["week", "month", "all"]

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.strip().lower()
        for period, pattern in _PERIODS.items():
            if re.fullmatch(pattern, text):
                return cls(period)
        for pattern, unit in _UNITS.items():
            if given := re.fullmatch(rf"(?:pt|p(?=1d))?(\d{{1,4}})? ?(?:{pattern})", text):
                if (minutes := int(given[1] or 1) * unit) and not _DAY_MINUTES % minutes:
                    return cls(minutes)
                raise ValueError("an interval must divide a day evenly, or else be `week`, `month` or `all`")
        raise ValueError("expected an interval such as 5m, 15m, 1h, day, week, month or all")

    def about(self, seconds: float) -> float:
        """Roughly how many there are in that time."""
        return seconds / 60 / (self.length if isinstance(self.length, int) else 7 * _DAY_MINUTES)

    def edges(self, since: float, until: float, zone: tzinfo) -> list[float]:
        """Unix seconds, from the last edge at or before `since` to the first at or after `until`."""
        if self.length == "all":
            return [since, until]
        edges: list[float] = []
        for edge in self._edges_from(datetime.fromtimestamp(since, zone).date(), zone):
            if edge <= since:
                edges = [edge]
            elif edge > edges[-1]:
                edges.append(edge)
                if edge >= until:
                    break
        return edges

    def _edges_from(self, first: date, zone: tzinfo) -> Iterator[float]:
        if self.length == "week":
            first -= timedelta(first.weekday())
        elif self.length == "month":
            first = first.replace(day=1)
        for day in (first + timedelta(days) for days in count(step=7 if self.length == "week" else 1)):
            midnight = datetime(day.year, day.month, day.day, tzinfo=zone)
            if isinstance(self.length, int):
                yield from _within_day(midnight, self.length)
            elif self.length == "week" or day.day == 1:
                yield midnight.timestamp()


def _within_day(midnight: datetime, minutes: int) -> list[float]:
    start = midnight.timestamp()
    if (
        (midnight + timedelta(1)).timestamp() - start
        == 60 * _DAY_MINUTES
        == start - (midnight - timedelta(1)).timestamp()
    ):
        return [start + 60 * minute for minute in range(0, _DAY_MINUTES, minutes)]
    # The clocks change. Intervals of up to an hour come twice or not at all, and longer ones stretch or shrink.
    walls = [midnight + timedelta(minutes=minute) for minute in range(0, _DAY_MINUTES, minutes)]
    edges = {wall.timestamp() for wall in walls}
    if minutes <= 60:
        edges |= {max(wall.timestamp(), wall.replace(fold=1).timestamp()) for wall in walls}
    return sorted(edges)
