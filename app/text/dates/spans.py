"""Stretches of whole days."""

from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}


class Span(NamedTuple):
    first: date
    last: date

    @classmethod
    @lru_cache(maxsize=512)
    def around(cls, day: date, unit: str, shift: int = 0) -> "Span":
        """The calendar's day, week, month or year that lies `shift` of them from this day."""
        first = {
            "day": day,
            "week": day - timedelta(day.weekday()),
            "month": day.replace(day=1),
            "year": day.replace(month=1, day=1),
        }[unit] + UNITS[unit] * shift
        return cls(first, first + UNITS[unit] - timedelta(1))

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    def holds(self, other: "Span") -> bool:
        return self.first <= other.first and other.last <= self.last
