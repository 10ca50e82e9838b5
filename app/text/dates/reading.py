"""Settling what a text's dates mean, from each other and from the tense."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from app.text.dates import english
from app.text.dates.grammar import grammar, loaded
from app.text.dates.mentions import Mention, mentions
from app.text.dates.spans import Span
from app.text.dates.vocabulary import LANGUAGES, plain
from app.text.languages import languages

MAX_PHRASES = 8
CLOSE = timedelta(days=92)

# Up to two short words, or where there are no spaces, a few characters.
_BESIDE = re.compile(r"[ ,(]*(?:[^\s\d.!?]{1,4} ?)?")


def read(written: str, today: date, *, is_query: bool) -> list[tuple[str, list[Span]]]:
    """Each phrase that names a time, in plain spelling, and the days that it may mean."""
    # Near the calendar's ends, arithmetic on dates overflows.
    if not 1100 < today.year < 8900:
        return []
    tried = _tried(written)
    text = plain(unicodedata.normalize("NFKC", written), tried)
    found = [one for code in tried for one in mentions(text, written, grammar(code), today)]
    joined: list[Mention] = []
    for one in _longest(found)[-2 * MAX_PHRASES :]:
        both = _joined(joined[-1], one, text) if joined else None
        joined[len(joined) - bool(both) :] = [both or one]
    phrases = []
    for one in joined[-MAX_PHRASES:]:
        spans = _settled(one, text, today, is_query)
        if is_query and text.endswith("since ", 0, one.start):
            spans = [Span(span.first, today) for span in spans if span.first <= today]
        if spans:
            phrases.append((text[one.start : one.end], spans))
    return phrases


def is_loaded_for(text: str) -> bool:
    """If not, reading it blocks for long enough to belong in a thread."""
    return all(language in loaded for language in _tried(text))


def _tried(text: str) -> list[str]:
    return list(dict.fromkeys([*(one for one in languages(text) if one in LANGUAGES), "en"]))


def _longest(found: Sequence[Mention]) -> list[Mention]:
    """Where languages read the same words, the one that reads the most. In order of place."""
    kept: list[Mention] = []
    for one in sorted(found, key=lambda one: (one.start, -one.end)):
        last = kept[-1] if kept else None
        if not last or one.start >= last.end or one.language == last.language:
            kept.append(one)
        elif one.end - one.start > last.end - last.start:
            kept[-1] = one
    return [one for one in kept if one.spans or one.recurs]


def _joined(first: Mention, second: Mention, text: str) -> Mention | None:
    """Two mentions as one, if they are a range or one narrows the other."""
    if second.start < first.end:
        return None
    between, whole = text[first.end : second.start], replace(first, end=second.end)
    is_english = first.language == second.language == "en"
    is_link = grammar(second.language if first.language == "en" else first.language).link.fullmatch(
        between
    )
    if is_english and between.startswith(" and") and not english.is_range(text[: first.start]):
        return None
    if is_link and first.kind == second.kind != "relative" and (is_english or first.kind == "date"):
        return _range(first, second, whole)
    if not (english.BESIDE if is_english else _BESIDE).fullmatch(between):
        return None
    for one, other in ((first, second), (second, first)):
        # "Friday last week", "May of last year", "Friday, 5 April".
        if one.recurs and len(other.spans) == 1:
            outer = other.spans[0]
            if len(inner := list(filter(outer.holds, one.recurs(outer.first)))) == 1:
                return replace(whole, kind=one.kind, spans=inner, recurs=None)
        if (
            one.kind == "weekday"
            and other.kind == "date"
            and re.search(r"\d", text[other.start : other.end])
        ):
            return replace(other, start=whole.start, end=whole.end)
    return None


def _range(first: Mention, second: Mention, whole: Mention) -> Mention | None:
    def onwards(opening: Span) -> list[Span]:
        closings = second.recurs(opening.first) if second.recurs else second.spans
        return [Span(opening.first, one.last) for one in closings if one.last >= opening.last][:1]

    if (recurs := first.recurs) and second.recurs:
        return replace(whole, recurs=lambda near: [s for one in recurs(near) for s in onwards(one)])
    openings = first.spans
    if recurs:
        closing = second.spans[0]
        openings = [one for one in recurs(closing.first) if one.first <= closing.first][-1:]
    spans = [span for opening in openings for span in onwards(opening)]
    return replace(whole, spans=spans, recurs=None) if spans else None


def _settled(one: Mention, text: str, today: date, is_query: bool) -> list[Span]:
    if not one.recurs:
        return list(one.spans)
    way = english.tense(text, one.start, one.end) if one.language == "en" else 0
    near = one.recurs(today)
    if one.kind == "weekday":
        # Nobody calls today by its weekday.
        near = [span for span in near if span != (today, today)]
    past = [span for span in near if span.first <= today][-1:]
    ahead = [span for span in near if span.last >= today][:1]
    if one.kind == "weekday":
        return list(dict.fromkeys(past * (way <= 0) + ahead * (way >= 0)))
    # A verb may belong to another clause, so a date that is close counts whatever the tense.
    close = [span for span in past + ahead if abs(span.first - today) <= CLOSE]
    if way > 0:
        # "What are my costs in March?" is as likely to be about the last one.
        return list(dict.fromkeys(past * is_query + close + ahead))
    return list(dict.fromkeys((past if way or is_query or not close else []) + close))
