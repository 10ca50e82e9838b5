"""Times as programs and spreadsheets write them. One that can be read two ways is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum

from dateutil import parser

from app.errors import InvalidInputError


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


_NUMBER = re.compile(r"\d+([.,]\d+)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
# Smaller numbers, before March 1973, are likelier a spreadsheet's count of days.
_EARLIEST_UNIX = 1e8
_LATEST_UNIX = 1e11
_LONGEST = 100


def order_shown_by(text: str) -> DateOrder | None:
    """The only order in which this date makes sense, as for 25/12/2024."""
    if (date := _YEAR_LAST.search(text)) and (int(date[1]) > 12) != (int(date[3]) > 12):
        return DateOrder.DAY_FIRST if int(date[1]) > 12 else DateOrder.MONTH_FIRST
    return None


def read_time(value: object, order: DateOrder | None = None) -> datetime | None:
    """The time in UTC, which is also what a time with no zone is taken to be."""
    text = " ".join(str(value or "").split())
    if not text:
        return None
    try:
        time = _parse(text, order)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError):
        raise InvalidInputError(
            f"{text[:_LONGEST]!r} is not a time that GAM can read; "
            "write it like 2024-03-25 14:30, with an offset such as +01:00 unless it is UTC"
        ) from None


def _parse(text: str, order: DateOrder | None) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if _NUMBER.fullmatch(text) and (seconds := float(text.replace(",", "."))) >= _EARLIEST_UNIX:
        while seconds >= _LATEST_UNIX:  # milli-, micro- or nanoseconds
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if _NUMBER.fullmatch(text):
        raise InvalidInputError(
            f"the time {text!r} is a bare number, too small for Unix time; "
            "if it comes from a spreadsheet, format its column as a date and save it again"
        )
    text = _YEAR_LAST.sub(lambda date: _as_iso(date, order), text)
    # dateutil reads GMT+2 as POSIX does, two hours behind.
    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)
    # dateutil fills what is missing from a default, so two defaults show up half a date.
    first, second = (
        parser.parse(text, default=datetime(2000 + n, n, n, tzinfo=UTC), tzinfos=_offset)
        for n in (1, 3)
    )
    if first != second:
        raise ValueError(text)
    return first


def _as_iso(date: re.Match[str], order: DateOrder | None) -> str:
    first, second, year = int(date[1]), int(date[3]), date[4]
    # 24-03-05 may also begin with its year.
    unclear_year = len(year) == 2 and date[2] == "-"
    if not order and not unclear_year:
        order = DateOrder.DAY_FIRST if first == second else order_shown_by(date[0])
    if not order:
        raise InvalidInputError(
            f"the date {date[0]!r} can be read in more than one way; "
            "add --date-order dmy if the day comes first, or --date-order mdy if the month does"
        )
    day, month = (first, second) if order is DateOrder.DAY_FIRST else (second, first)
    if month > 12:
        raise InvalidInputError(f"the date {date[0]!r} does not fit the date order {order}")
    return f"{year if len(year) == 4 else '20' + year}-{month:02}-{day:02}"


def _offset(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError(name)  # CST and IST each name several zones
    return offset or 0
