"""Finding a page's standing statements."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from app.domain.pages import Page
from app.domain.statements import SURE, Statement
from app.search.judge import Judge, Verdict
from app.text.layout import one_line
from app.text.noise import without_noise
from app.text.statements import Sentence, is_in_play, own_messages, own_sentences, quotations
from app.text.terms import terms
from app.text.tokens import count_tokens

# A statement is kept from here, so that a request or an earlier statement can call it up.
KEPT = 0.4
_CHANGE = 0.4
_OTHER_VOICE = 0.42
# What it costs most to be ignorant of comes first.
_IMPORTANCE = {"name": 0.2, "health": 0.15, "replies": 0.15, "language": 0.15, "food": 0.1}
_IMPORTANCE |= dict.fromkeys(["age", "home", "work", "partner", "family", "drink"], 0.08)

_FILLERS = frozenset(
    terms("btw way fyi oh im ive really remember reminder note please pls said like told still")
)
_DENIAL = re.compile(r"\b(?:no|not|never|cannot|cant|dont|wont|used to)\b|n['’]t\b", re.IGNORECASE)

# As a sentence that the judge is fairly sure of.
_MARKED = 0.85


class _Reading(NamedTuple):
    """Of one message."""

    speaker: str | None
    sentences: list[Sentence]
    marked: list[str]


async def find_statements(
    judge: Judge,
    pages: Mapping[int, Page],
    before: Mapping[int, Sequence[str]] = MappingProxyType({}),
) -> dict[int, list[Statement]]:
    """`before` has, for a page in a conversation, the turns before it, nearest first."""
    read = await asyncio.to_thread(
        lambda: {number: _read(page, before.get(number, ())) for number, page in pages.items()}
    )
    texts = [
        text
        for messages in read.values()
        for message in messages
        for text in (*(one.text for one in message.sentences), *message.marked)
    ]
    verdicts = dict(zip(texts, await judge.judge_all(texts), strict=True))
    return {number: list(_of_page(judge, read[number], verdicts)) for number in pages}


def _read(page: Page, before: Sequence[str]) -> list[_Reading]:
    marked = quotations(page, page.abstract.statements) if page.abstract else []
    return [
        _Reading(
            speaker,
            [] if is_in_play(text, before) else own_sentences(text),
            [one for one in marked if one in text],
        )
        for speaker, text in own_messages(without_noise(page))
    ]


def _of_page(
    judge: Judge, messages: Sequence[_Reading], verdicts: Mapping[str, Verdict]
) -> Iterator[Statement]:
    places = count(1)
    for speaker, sentences, marked in messages:
        is_own_voice, unplaced = True, set(marked)
        for sentence, place in zip(sentences, places, strict=False):
            verdict = verdicts[sentence.text]
            is_own_voice |= sentence.is_aside
            marks = {one for one in marked if one in sentence.text or sentence.text in one}
            if marks and not sentence.is_lead:
                unplaced -= marks
                yield _statement(judge, place, speaker, sentence.text, verdict, _MARKED)
            elif verdict.other_voice > max(_OTHER_VOICE, verdict.lasting * (not sentence.is_lead)):
                is_own_voice &= sentence.precedes_quote
            elif is_own_voice and not sentence.is_lead and verdict.lasting >= KEPT:
                yield _statement(judge, place, speaker, sentence.text, verdict)
        for text in sorted(unplaced):
            yield _statement(judge, next(places), speaker, text, verdicts[text], _MARKED)


def _statement(
    judge: Judge, place: int, speaker: str | None, text: str, verdict: Verdict, least: float = 0
) -> Statement:
    lasting = min(max(verdict.lasting, least), 1)
    gist = {term[:6] for term in terms(text) if term not in _FILLERS}
    return Statement(
        place=place,
        speaker=speaker,
        text=text,
        tokens=count_tokens(one_line(speaker, text)),
        gist=" ".join(["-" if _DENIAL.search(text) else "+", *sorted(gist)]),
        lasting=lasting,
        weight=lasting + _IMPORTANCE.get(verdict.matter, 0) * (lasting >= SURE),
        is_change=verdict.change >= _CHANGE,
        matter=verdict.matter,
        space=judge.space,
        point=verdict.point.astype(np.float16),
    )
