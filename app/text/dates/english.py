"""What locale data does not hold, for English alone: seasons, tense, and words of two meanings."""

import re
from dataclasses import replace
from datetime import date, timedelta

from app.text.dates.spans import UNITS, Span
from app.text.dates.vocabulary import Vocabulary
from app.text.stopwords import STOPWORDS

_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}

# What makes a date of a lone month, season or year.
CUE = (
    "in|during|since|until|early|late|mid|end of|start of|beginning of|from|between"
    r"|(?:from|between)(?: \w+){1,3} (?:and|to|through)"
)
LINK = r" ?[-–] ?| (?:to|and|through|until|till) (?:the )?"
BESIDE = re.compile(r"[ ,(]*(?:(?:of|in|on|the) )?")
SHAPES = (
    rf"(?:(?P<shift>last|this|next) |(?<=\b(?:{CUE}) )(?:the )?)"
    rf"(?P<season>{'|'.join(_SEASON_STARTS)})"
    r"(?: (?:of )?(?P<year>\d{4}))?",
    r"(?:(?P<shift>last|past|this|next|coming)|(?:on|over|at|for) the) (?P<weekend>weekend)",
)
ANCHORS = ("weekend", *_SEASON_STARTS)

_TENSE = re.compile(
    r"""\b(?:
    (?P<ahead>(?:is|are|am|be|[a-z]+['’](?:s|m|re))\ (?:scheduled|booked|planned|expected|invited)
      | will|[a-z]+['’]ll|won['’]t|gonna|upcoming|due|can|should|must|let['’]s|remind|need|plan)
    | (?P<past>did(?:\ \w+){1,3}\ (?:have|need|plan)|(?:did|was|were|had)(?:n['’]t)?(?:\ going)?
      | been|ago|[a-z]{2,}[^\We]ed|went|saw|met|got|came|took|made|ate|ran|bought|said|told|left
      | began|gave|found|lost|won|spent|felt|flew|drove|wrote|sent|paid|heard|broke|fell|sold
      | spoke|slept|swam|drank|taught|brought|caught|sang|rode|woke|forgot|became|built|threw)
    | (?P<present>is|are|am|have|has|going|(?:what|who|it|that|there)['’]s|[a-z]+['’](?:m|re)
      | starts|begins|arrives|leaves)
    )\b""",
    re.VERBOSE,
)
_DEADLINE = re.compile(r"\b(?:for|by|(?:moved|postponed|rescheduled|pushed)(?: \w+){0,3} to) $")
_MONTH_CUE = re.compile(rf"\b(?:{CUE}|for|last|this|next)[ -](?:the month of )?$")
_NO_ONE_DAY = re.compile(r"\b(?:every|each|other|the|a|my|our|your|black|good|cyber) $|\*$")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_NEXT_WORD = re.compile(r" ([a-z]+)")


def extended(words: Vocabulary) -> Vocabulary:
    today = ("tonight", "this morning", "this afternoon", "this evening")
    return replace(
        words,
        numbers=words.numbers | {"a": 1, "an": 1, "a couple of": 2, "couple of": 2, "few": 3},
        units={word: unit for word, unit in words.units.items() if word.rstrip("s") in UNITS},
        phrases={phrase: meant for phrase, meant in words.phrases.items() if meant[0][0] == "day"}
        | {phrase: [("day", 0)] for phrase in today}
        | {"last night": [("day", -1)]},
        shifts=words.shifts | {("past", ""): -1, ("coming", ""): 1},
    )


def tense(text: str, start: int, end: int) -> int:
    """-1, 1 or 0 for unknown, by the nearest verb before a date, or else the first after it."""
    before = _SENTENCE_END.split(text[max(0, start - 120) : start])[-1]
    if before.endswith("since "):
        return -1
    if _DEADLINE.search(before):
        return 1
    after = _SENTENCE_END.split(text[end : end + 80])[0]
    verb = [_TENSE.search(after), *_TENSE.finditer(before)][-1]
    return 0 if verb is None else -1 if verb["past"] else 1


def is_month(name: str, before: str, after: str, *, has_day: bool, is_capital: bool) -> bool:
    """For one with no year. "May" and "march" are verbs too, and "April" is a name."""
    if not has_day and not _MONTH_CUE.search(before):
        return False
    if name not in ("may", "march", "mar") or before.endswith(("in ", "on ", "on the ")):
        return True
    following = _NEXT_WORD.match(after)
    if following is None:
        return True
    return is_capital and (bool(before.strip()) or following[1] in STOPWORDS)


def is_range(before: str) -> bool:
    """Whether "and" after this gives both ends of a range, and not a list."""
    return before.endswith(("between ", "between the "))


def is_one_day(before: str) -> bool:
    return not _NO_ONE_DAY.search(before)


def season(name: str, year: int) -> Span:
    """In the north."""
    first = date(year, _SEASON_STARTS[name], 1)
    return Span(first, first + UNITS["month"] * 3 - timedelta(1))
