"""Finding where a text names a time, and what each could mean."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from typing import Literal

import regex

from app.text.dates import english
from app.text.dates.grammar import Grammar
from app.text.dates.spans import UNITS, Span
from app.text.dates.vocabulary import look_up
from app.text.stopwords import stopwords

# No date reaches further than this from a word that marks it.
REACH_CHARS = 40
# A number that would be a later year than this is more likely a size, such as 2048.
YEARS_AHEAD = 10
FIRST_YEAR = 1900
_BUDDHIST_ERA = 543

_DIGITS = re.compile(r"\d+")
_PLURAL = re.compile(r" ([^\W\d]+s|px|[kmg]b)\b")
# "Tomorrow" is also "morning" in German and Spanish.
_MORNING = re.compile(r"\b(?:(?:guten|heute|gestern|am|jeden) morgen|(?:la|esta|cada) manana)$")


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    language: str
    kind: Literal["date", "weekday", "relative"]
    # What it means, if it says so itself.
    spans: Sequence[Span] = ()
    # Or else, as for "5 April" and "Friday": each time that it comes round near a day, in order.
    recurs: Callable[[date], list[Span]] | None = None


def mentions(text: str, written: str, grammar: Grammar, today: date) -> Iterator[Mention]:
    """`text` is `written` in plain spelling."""
    for start, end in _windows(text, grammar):
        for match in grammar.pattern.finditer(text, start, end):
            yield from _Reader(match, written, grammar, today).mentions()


def _windows(text: str, grammar: Grammar) -> list[list[int]]:
    windows: list[list[int]] = []
    for at in (found.start() for found in grammar.anchor.finditer(text)):
        if not windows or at - REACH_CHARS > windows[-1][1]:
            windows.append([max(0, at - REACH_CHARS), 0])
        windows[-1][1] = at + REACH_CHARS
    return windows


class _Reader:
    """Reads one match of a grammar's pattern."""

    def __init__(self, match: regex.Match[str], written: str, grammar: Grammar, today: date):
        self.parts = {name: part for name, part in match.groupdict().items() if part is not None}
        self.start, self.end = match.span()
        self.phrase, self.written = match[0], written
        self.before = match.string[max(0, self.start - REACH_CHARS) : self.start]
        self.after = match.string[self.end : self.end + REACH_CHARS]
        self.language, self.words, self.today = grammar.language, grammar.words, today

    def mentions(self) -> Iterator[Mention]:
        parts, place = self.parts, (self.start, self.end, self.language)
        if "mark" in parts:
            yield Mention(*place, "date", self._numeric())
        elif "month" in parts or "short" in parts:
            yield from self._written()
        elif "season" in parts:
            yield self._season()
        elif "weekend" in parts:
            yield self._weekday(5, days=2)
        elif "weekday" in parts:
            if english.is_one_day(self.before):
                yield self._weekday(look_up(self.words.weekdays, parts["weekday"]))
        elif "phrase" in parts:
            if not _MORNING.search(self.before + self.phrase):
                meant = self.words.phrases[parts["phrase"]]
                yield Mention(*place, "relative", [Span.around(self.today, *one) for one in meant])
        elif "unit" in parts:
            yield Mention(*place, "relative", self._counted())
        elif (year := self._year()) and not self._is_a_count():
            yield Mention(*place, "date", [Span.around(date(year, 1, 1), "year")])

    def _numeric(self) -> list[Span]:
        first, second = int(self.parts.get("first", 0)), int(self.parts["second"])
        readings = [(second, first), (first, second)]
        if "third" in self.parts:
            readings = [(second, int(self.parts["third"]))]
        spans = [span for one in readings for span in _days(*one, one[1], self._year())]
        # Speakers of English differ on which comes first, but none of them uses dots.
        return spans if self.language == "en" and self.parts["mark"] != "." else spans[:1]

    def _written(self) -> Iterator[Mention]:
        parts, year = self.parts, self._year()
        name = parts.get("month") or parts["short"]
        month = look_up(self.words.months if "month" in parts else self.words.short_months, name)
        if year and self._is_a_count() and "day" not in parts:
            year = None
        if not year and not self._is_month(name):
            return
        first, last = self._number("day"), self._number("last_day")
        ranges = [(first, last or first)]
        is_list = parts.get("link", "").startswith(" and") and not english.is_range(self.before)
        if first and last and (is_list or last < first):
            ranges = [(first, first), (last, last)]

        place = (self.start, self.end, self.language)
        for days in ranges:
            in_year = partial(_days, month, *days)
            if year:
                yield Mention(*place, "date", in_year(year))
            else:
                way = 0 if first else self.before.endswith("next ") - self.before.endswith("last ")
                yield self._yearly(in_year, way)

    def _is_month(self, name: str) -> bool:
        has_day = "day" in self.parts
        if self.language != "en":
            return has_day or ("month" in self.parts and name not in stopwords(self.language))
        is_ordinal = has_day and not self.parts["day"].isdigit()
        is_capital = name.title() in self.written
        return is_ordinal or english.is_month(
            name, self.before, self.after, has_day=has_day, is_capital=is_capital
        )

    def _season(self) -> Mention:
        name = self.parts["season"]
        if year := self._year():
            return Mention(self.start, self.end, "en", "date", [english.season(name, year)])
        return self._yearly(lambda year: [english.season(name, year)], self._way("shift") or 0)

    def _yearly(self, in_year: Callable[[int], list[Span]], way: int) -> Mention:
        """`way` is -1 for the last one that has ended, and 1 for the next to begin."""

        def recurs(near: date) -> list[Span]:
            return [span for shift in range(-2, 2) for span in in_year(near.year + shift)]

        today, place = self.today, (self.start, self.end, self.language)
        if not way:
            return Mention(*place, "date", (), recurs)
        ended = [span for span in recurs(today) if span.last < today]
        ahead = [span for span in recurs(today) if span.first > today]
        return Mention(*place, "date", ended[-1:] if way < 0 else ahead[:1])

    def _weekday(self, weekday: int, days: int = 1) -> Mention:
        def recurs(near: date) -> list[Span]:
            firsts = (near + timedelta(weekday - near.weekday() + 7 * n) for n in range(-2, 3))
            return [Span(first, first + timedelta(days - 1)) for first in firsts]

        today, place = self.today, (self.start, self.end, self.language)
        way, near = self._way("shift"), recurs(today)
        if way is None:
            return Mention(*place, "weekday", (), recurs)
        if way == 0:
            # Said once it has passed, "this Friday" may mean that one or the next.
            return (
                Mention(*place, "relative", near[2:3])
                if near[2].last >= today
                else Mention(*place, "weekday", (), recurs)
            )
        # To some it is the nearest one, and to others the one in that week.
        past = [span for span in near if span.last < today]
        ahead = [span for span in near if span.first > today]
        return Mention(
            *place, "relative", sorted({past[-1] if way < 0 else ahead[0], near[2 + way]})
        )

    def _counted(self) -> list[Span]:
        unit, count = look_up(self.words.units, self.parts["unit"]), self._number("number")
        if way := self._way("way"):
            is_vague = self.parts["number"] == "few"
            return [] if is_vague else [Span.around(self.today, unit, way * (count or 0))]
        way = self._way("shift") or 0
        if count or self.parts["shift"] == "past":
            other = self.today + UNITS[unit] * way * (count or 1)
            return [Span(*sorted([self.today, other]))] if way else []
        # "The last week of August" and "the next day" are not counted from today.
        if unit == "day" or (self.before.endswith("the ") and self.after.startswith(" of ")):
            return []
        return [Span.around(self.today, unit, way)]

    def _way(self, part: str) -> int | None:
        if part not in self.parts:
            return None
        table = self.words.shifts if part == "shift" else self.words.counts
        ways = {word: way for sides, way in table.items() for word in sides}
        return look_up(ways, self.parts[part])

    def _number(self, part: str) -> int | None:
        if part not in self.parts:
            return None
        digits = _DIGITS.match(self.parts[part])
        return int(digits[0]) if digits else look_up(self.words.numbers, self.parts[part])

    def _year(self) -> int | None:
        year, latest = int(self.parts.get("year", 0)), self.today.year + YEARS_AHEAD
        if self.language == "th" and year > latest:
            year -= _BUDDHIST_ERA
        is_whole_date = "mark" in self.parts or "day" in self.parts
        return year if FIRST_YEAR <= year <= (2200 if is_whole_date else latest) else None

    def _is_a_count(self) -> bool:
        """As in "2000 tokens"."""
        plural = _PLURAL.match(self.after)
        return plural is not None and plural[1] not in stopwords(self.language)


def _days(month: int, first: int | None, last: int | None, year: int | None) -> list[Span]:
    """The whole month if no day is given, and nothing if the calendar has no such day."""
    with suppress(ValueError):
        if year and first is not None and last is not None:
            return [Span(date(year, month, first), date(year, month, last))]
        if year:
            return [Span.around(date(year, month, 1), "month")]
    return []
