"""Dates in a question or a passage, as terms that name days and months."""

import calendar
import re
from datetime import date, datetime, time, timedelta
from functools import lru_cache

from dateparser.date import DateDataParser

# No word's term starts with this.
MARK = "@"
MAX_PHRASES = 8
# People often tell of a thing some days after it happened.
TOLD_LATER_DAYS = 7
TOLD_LATER_WEIGHT = 0.5

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_YEAR = r"(?:19|20)\d\d\b"
_COUNT = r"(?:\d{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten)"
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}

# The library reads a phrase well, but is slow and too eager at finding one in running text.
_RELATIVE = rf"""
    (?:the\ day\ before\ )?yesterday | today | tomorrow | (?P<night>last\ night)
    | (?:last|this|next)\ (?:week|month|year)\b | (?P<weekend>last\ weekend)
    | {_COUNT}\ (?:day|week|month|year)s?\ ago
    | (?:last|on)\ (?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b
"""
_ABSOLUTE = rf"""
    {_YEAR}-\d\d-\d\d | {_DAY}\ (?:of\ )?{_MONTH}(?:,?\ {_YEAR})?
    | {_MONTH}\ {_DAY}(?:,?\ ?{_YEAR})? | {_MONTH},?\ (?:of\ )?{_YEAR}
    | (?:in|last|this|during|early|late|mid)\ (?:the\ )?
      (?P<season>{"|".join(_SEASON_STARTS)})\b(?:\ (?:of\ )?(?P<season_year>{_YEAR}))?
    | (?:in|last|this|during|early|late|mid)\ (?P<bare>{_MONTH}(?!,?\ (?:of\ )?\d)|{_YEAR})
"""
_IN_PASSAGE = re.compile(rf"\b(?:{_RELATIVE})", re.VERBOSE)
_IN_QUERY = re.compile(rf"\b(?:{_RELATIVE}|{_ABSOLUTE})", re.VERBOSE)
_HINT = re.compile("day|last |next |this |ago|tomorrow")


def said_on(day: date) -> list[str]:
    return [_day_term(day), _month_term(day)]


def told_of(text: str, said: date) -> list[str]:
    """Terms for the times that a passage points at from the day it was said."""
    lowered = text.lower()
    if not _HINT.search(lowered):
        return []
    spans = [
        span for span in _spans(_IN_PASSAGE, lowered, said).values() if len(_days(*span)) <= 31
    ]
    return [term for span in spans for term in (*_terms(*span), _month_term(span[0]))]


def asked_about(query: str, today: date) -> tuple[dict[str, float], list[str]]:
    """Terms for the times that a query names, each with a weight, and the phrases naming them."""
    spans = _spans(_IN_QUERY, query.lower(), today)
    named = {term: 1.0 for span in spans.values() for term in _terms(*span)}
    soon_after = {
        _day_term(day): TOLD_LATER_WEIGHT
        for _, last in spans.values()
        for day in _days(last + timedelta(1), last + timedelta(TOLD_LATER_DAYS))
    }
    return soon_after | named, list(spans)


def _spans(pattern: re.Pattern[str], text: str, today: date) -> dict[str, tuple[date, date]]:
    # Near the calendar's ends, arithmetic on dates overflows.
    if not 1000 < today.year < 9000:
        return {}
    matches = list(pattern.finditer(text))[-MAX_PHRASES:]
    return {match[0]: span for match in matches if (span := _span(match, today))}


def _span(match: re.Match[str], today: date) -> tuple[date, date] | None:
    """The first and last day that a phrase covers."""
    groups = match.groupdict()
    if groups.get("season"):
        return _season(match, today)
    if groups["weekend"]:
        sunday = today - timedelta(today.isoweekday())
        return sunday - timedelta(1), sunday
    phrase = "yesterday" if groups["night"] else groups["weekday"] or groups.get("bare")
    return _parse(phrase or match[0], today)


@lru_cache(maxsize=1024)
def _parse(phrase: str, today: date) -> tuple[date, date] | None:
    parser = DateDataParser(
        languages=["en"],
        settings={"RELATIVE_BASE": datetime.combine(today, time()), "PREFER_DATES_FROM": "past"},
    )
    found = parser.get_date_data(phrase)
    if found.date_obj is None:
        return None
    day = found.date_obj.date()
    match found.period:
        case "year":
            return date(day.year, 1, 1), date(day.year, 12, 31)
        case "month":
            return day.replace(day=1), _month_end(day.year, day.month)
        case "week":
            monday = day - timedelta(day.weekday())
            return monday, monday + timedelta(6)
    return day, day


def _season(match: re.Match[str], today: date) -> tuple[date, date]:
    """A northern season. Without a year it is the latest one begun, or for "last", ended."""
    month = _SEASON_STARTS[match["season"]]

    def in_year(year: int) -> tuple[date, date]:
        return date(year, month, 1), _month_end(year + (month + 1) // 12, (month + 1) % 12 + 1)

    if match["season_year"]:
        return in_year(int(match["season_year"]))
    edge = 1 if match[0].startswith("last") else 0
    recent = (in_year(today.year - back) for back in range(3))
    return next(span for span in recent if span[edge] <= today)


def _terms(first: date, last: date) -> list[str]:
    days = _days(first, last)
    return list(dict.fromkeys(map(_day_term if len(days) <= 7 else _month_term, days)))


def _days(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


def _month_end(year: int, month: int) -> date:
    return date(year, month, calendar.monthrange(year, month)[1])


def _day_term(day: date) -> str:
    return f"{MARK}{day.isoformat()}"


def _month_term(day: date) -> str:
    return _day_term(day)[:-3]
