"""Times as programs and spreadsheets write them. One that can be read two ways is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum

from dateutil import parser

from app.domain.errors import InvalidInputError


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


_NUMBER = re.compile(r"\d+([.,]\d+)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_RUN_TOGETHER = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6}(?:\.\d+|\d{3})?)?(?:\.0)?")
# Unix time's units, by its digits. Other lengths are likelier a count of days or of ticks.
_PER_SECOND = {9: 1, 10: 1, 13: 10**3, 16: 10**6, 19: 10**9}
# The calendar's two ends, which is how .NET, Go and others spell "no time".
_NO_TIME = re.compile(r"0001-01-01|9999-12-31|0?1[./]0?1[./]0001|(12/31|31[./]12)[./]9999")
_LONGEST = 100


def order_shown_by(text: str) -> DateOrder | None:
    """The only order in which this date makes sense, as for 25/12/2024."""
    if (found := _YEAR_LAST.search(text)) and (int(found[1]) > 12) != (int(found[3]) > 12):
        return DateOrder.DAY_FIRST if int(found[1]) > 12 else DateOrder.MONTH_FIRST
    return None


def read_time(value: object, order: DateOrder | None = None) -> datetime | None:
    """A time with no zone is taken to be in UTC."""
    text = " ".join(str(value or "").split())
    if not text or _NO_TIME.match(text):
        return None
    try:
        time = _parse(text, order)
        time = time if time.tzinfo else time.replace(tzinfo=UTC)
        day = time.astimezone(UTC).date()
    except (ValueError, ArithmeticError):
        raise InvalidInputError(
            f"{text[:_LONGEST]!r} is not a time that GAM can read; "
            "write it like 2024-03-25 14:30, with an offset such as +01:00 unless it is UTC"
        ) from None
    return time if date.min < day < date.max else None


def _parse(text: str, order: DateOrder | None) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if _NUMBER.fullmatch(text):
        return _from_number(text.replace(",", "."))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text = _YEAR_LAST.sub(lambda found: _as_iso(found, order), text)
    # dateutil reads GMT+2 as POSIX does, two hours behind.
    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)
    # JavaScript adds the zone's name to its offset.
    text = re.sub(r"(?<=[+-]\d{4}) \(.*\)$", "", text)
    # dateutil fills what is missing from a default, so two defaults show up half a date.
    first, second = (
        parser.parse(text, default=datetime(2000 + n, n, n, tzinfo=UTC), tzinfos=_offset)
        for n in (1, 3)
    )
    if first != second:
        raise ValueError(text)
    return first


def _from_number(text: str) -> datetime:
    if parts := _RUN_TOGETHER.fullmatch(text):
        clock = (parts[2] or "").replace(".", "").ljust(6, "0")
        return datetime.fromisoformat(f"{parts[1]}T{clock[:6]}.{clock[6:] or 0}")
    if unit := _PER_SECOND.get(len(text.partition(".")[0])):
        time = datetime.fromtimestamp(float(text) / unit, UTC)
        # 2024030409 is an hour of 2024, and not a second of 2034.
        if time < datetime.now(UTC) + timedelta(days=365):
            return time
    raise InvalidInputError(
        f"the time {text!r} is a bare number, and no likely Unix time; "
        "if it comes from a spreadsheet, format its column as a date and save it again"
    )


def _as_iso(found: re.Match[str], order: DateOrder | None) -> str:
    first, second, year = int(found[1]), int(found[3]), found[4]
    # 24-03-05 may also begin with its year.
    unclear_year = len(year) == 2 and found[2] == "-"
    if not order and not unclear_year:
        order = DateOrder.DAY_FIRST if first == second else order_shown_by(found[0])
    if not order:
        raise InvalidInputError(
            f"the date {found[0]!r} can be read in more than one way; "
            "add --date-order dmy if the day comes first, or --date-order mdy if the month does"
        )
    day, month = (first, second) if order is DateOrder.DAY_FIRST else (second, first)
    if month > 12:
        raise InvalidInputError(f"the date {found[0]!r} does not fit the date order {order}")
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year  # as POSIX reads it
    return f"{year}-{month:02}-{day:02}"


def _offset(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError(name)  # CST and IST each name several zones
    return offset or 0
