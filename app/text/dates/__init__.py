"""Dates in a question or a passage, as terms that name days and months."""

import re
from datetime import date, timedelta

from app.text.dates.reading import is_loaded_for, read
from app.text.dates.spans import Span

__all__ = ["MARK", "asked_about", "days_ahead", "is_loaded_for", "said_on", "told_of"]

# No word's term starts with this.
MARK = "@"
# People often tell of a thing some days after it happened, without saying when that was.
TOLD_LATER_DAYS = 7
TOLD_LATER_WEIGHT = 0.5
# A passage that names a longer time says little about any day of it.
LONGEST_TOLD_DAYS = 31
LONGEST_ASKED_DAYS = 3 * 366
_LENGTH = re.compile(
    r"\b(?:for (?:about |another |the next )?|another )(?=\w+ (?:of )?(?:day|week|month))",
    re.IGNORECASE,
)


def said_on(day: date) -> list[str]:
    return [_day_term(day), _month_term(day)]


def told_of(text: str, said: date) -> list[str]:
    """Terms for the times that a passage points at from the day it was said."""
    spans = [
        span
        for _, spans in read(text, said, is_query=False)
        for span in spans
        if span.length <= LONGEST_TOLD_DAYS
    ]
    told = [term for span in spans for term in (*_terms(span), *map(_month_term, span))]
    return told or [_undated_term(said)]


def days_ahead(text: str, said: date) -> int | None:
    """How long a passing state goes on, if it says so: "for two weeks", or "until Friday"."""
    found = read(_LENGTH.sub("in ", text), said, is_query=False)
    days = (_days_to(phrase, span, said) for phrase, spans in found for span in spans)
    return max((one for one in days if one > 0), default=None)


def _days_to(phrase: str, span: Span, said: date) -> int:
    # "In two weeks" is read as a whole week of the calendar, so it is counted from this week.
    if counted := re.fullmatch(r"in \w+ (day|week|month)s?", phrase):
        return (span.first - Span.around(said, counted[1]).first).days
    return (span.last - said).days


def asked_about(query: str, today: date) -> tuple[dict[str, float], list[str]]:
    """Terms for the times that a query names, each with a weight, and the phrases naming them."""
    found = read(query, today, is_query=True)
    spans = [span for _, spans in found for span in spans if span.length <= LONGEST_ASKED_DAYS]
    named = {term: 1.0 for span in spans for term in _terms(span)}
    soon_after = {
        _undated_term(span.last + timedelta(days + 1)): TOLD_LATER_WEIGHT
        for span in spans
        for days in range(TOLD_LATER_DAYS)
    }
    return soon_after | named, [phrase for phrase, _ in found]


def _terms(span: Span) -> list[str]:
    """A term for each whole month, and for each day that is left."""
    found, day = [], span.first
    while day <= span.last:
        month = Span.around(day, "month")
        is_whole = span.holds(month)
        found.append(_month_term(day) if is_whole else _day_term(day))
        day = (month.last if is_whole else day) + timedelta(1)
    return found


def _day_term(day: date) -> str:
    return f"{MARK}{day.isoformat()}"


def _undated_term(day: date) -> str:
    """For what was said on this day, and may have happened before."""
    return f"{_day_term(day)}?"


def _month_term(day: date) -> str:
    return _day_term(day)[:-3]
