"""Finding a page's standing statements, each with what it cannot be understood without."""

import asyncio
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

import numpy as np

from app.domain.pages import Marked, Page
from app.domain.statements import MAX_USUAL_WEIGHT, Kind, Statement
from app.models.words import rarity
from app.profile.exchanges import Exchange, Quote, exchanges, quoted
from app.profile.judge import Judge, Verdict, texts_of, topic_of
from app.profile.slips import Said, find_slips, id_of, with_terse
from app.profile.turns import Turn
from app.profile.withheld import subject_terms
from app.providers.base import Vectors
from app.text.dates import days_ahead
from app.text.layout import one_line
from app.text.statements import gist, is_in_play
from app.text.tokens import count_tokens

# Health and safety come first, and then who someone is.
_PRIORITY = {"health": 2, "name": 2} | dict.fromkeys(
    ["age", "home", "work", "partner", "family", "food", "language", "replies"], MAX_USUAL_WEIGHT
)
# A habit comes after what was said to last.
_MANNER_WEIGHT = 0.3
# How far back the sentence may be that "she" or "that" refers to.
_NEAR_SENTENCES = 4
# A term that is at least this rare says what a sentence is about.
_RARE = 0.25
_NUMBER = re.compile(r"\d+")


class _Judged(NamedTuple):
    exchange: Exchange
    verdict: Verdict
    kind: Kind
    mark: Marked | None
    # What it corrects.
    slip: Said | None


async def find_statements(judge: Judge, turns: Sequence[Turn]) -> dict[int, list[Statement]]:
    """By page."""
    read = await asyncio.to_thread(lambda: [with_terse(x.page, _exchanges(x)) for x in turns])
    vectors = await judge.encode(text for own in read for one in own for text in texts_of(one))
    slips = await find_slips(judge, turns, read, vectors)

    def found(page: Page, own: Sequence[Exchange]) -> list[Statement]:
        judged = [
            _judged(judge, page, one, judge.verdict(one, vectors), slip)
            for one in own
            if (slip := slips.get(id_of(page, one))) or not one.is_terse
        ]
        kept = list(_kept(page, judged))
        made = (_statement(judge, page, at, one, kept, vectors) for at, one in enumerate(kept))
        return list({one.id: one for one in made}.values())

    pairs = zip(turns, read, strict=True)
    return await asyncio.to_thread(lambda: {x.page.number: found(x.page, y) for x, y in pairs})


def _exchanges(turn: Turn) -> list[Exchange]:
    """Words that an LLM marked or a person chose are read even where they are no sentence."""
    page = turn.page
    own = exchanges(page, turn.before)
    chosen = [*page.profile_choices, *(one.text for one in _marks(page) or ())]
    more = [x for words in dict.fromkeys(chosen) if (x := quoted(page, words, own))]
    own = [one for one in own if not is_in_play(one.message, turn.openings)]
    return own + [one for one in more if all(one.text != x.text for x in own)]


def _marks(page: Page) -> Sequence[Marked] | None:
    return page.abstract.marks if page.abstract else None


def _judged(
    judge: Judge, page: Page, one: Exchange, verdict: Verdict, slip: Said | None
) -> _Judged:
    chances, cuts = verdict.chances, verdict.cuts
    # A clear request is heeded though an LLM missed it.
    sure_request = chances.forget * (chances.forget >= cuts.forget)
    if mark := next((x for x in _marks(page) or () if x.text == one.text), None):
        chances = chances._replace(
            fact=max(chances.fact, cuts.fact) if mark.kind in ("lasts", "while", "changes") else 0,
            passing=mark.kind == "while",
            change=max(chances.change, mark.kind == "changes"),
            retraction=mark.kind == "retracts",
            forget=sure_request if mark.kind == "lasts" else mark.kind == "forget",
            manner=0,
        )
    elif _marks(page) is not None and one.text not in page.profile_choices:
        # An LLM sees one turn, so it cannot tell a habit.
        chances = chances._replace(fact=0, change=0, retraction=0, forget=sure_request)
    kinds: dict[Kind, bool] = {
        "forget": chances.forget >= cuts.forget
        or (
            chances.forget >= max(cuts.forget_after_fact, chances.retraction)
            and _follows_fact(judge, one)
        ),
        "fact": chances.fact >= max(cuts.fact, chances.retraction),
        "manner": chances.manner >= cuts.manner,
        "other": True,
    }
    kind = next(kind for kind, holds in kinds.items() if holds)
    # If an LLM has read the page, it must agree that something is changed.
    is_agreed = mark.kind == "changes" if mark else _marks(page) is None
    slip = slip if is_agreed and kind != "forget" else None
    return _Judged(one, verdict._replace(chances=chances), kind, mark, slip)


def _follows_fact(judge: Judge, one: Exchange) -> bool:
    before = (judge.by_words(x.text) for x in one.earlier[:_NEAR_SENTENCES])
    return any(x.chances.fact >= x.cuts.fact for x in before)


def _kept(page: Page, judged: Sequence[_Judged]) -> Iterator[_Judged]:
    """Those in the owner's own voice that may last or take something back."""
    for _, grouped in groupby(judged, lambda one: (one.exchange.speaker, one.exchange.message)):
        is_own_voice, message = True, list(grouped)
        # Of a request in several sentences, the one that names its subject stands for all.
        requests = (
            one for one in message if one.kind == "forget" and not one.exchange.sentence.is_lead
        )
        request = max(requests, key=_rank_as_request, default=None)
        for one in message:
            (chances, _, cuts), sentence = one.verdict, one.exchange.sentence
            is_own_voice |= sentence.is_aside
            if one.mark or sentence.text in page.profile_choices:
                yield one
            elif chances.voice > max(cuts.voice, chances.fact * (not sentence.is_lead)):
                is_own_voice &= sentence.precedes_quote
            elif is_own_voice and not sentence.is_lead and (one.kind != "forget" or one is request):
                may_take_back = chances.retraction + chances.change >= cuts.kept_retraction
                if one.kind != "other" or chances.fact >= cuts.kept or may_take_back or one.slip:
                    yield one


def _rank_as_request(one: _Judged) -> tuple[bool, float]:
    return bool(subject_terms(one.exchange.text)), one.verdict.chances.forget


def _statement(
    judge: Judge,
    page: Page,
    place: int,
    judged: _Judged,
    kept: Sequence[_Judged],
    vectors: Mapping[str, Vectors],
) -> Statement:
    one, (chances, _, cuts), kind, mark, slip = judged
    subject = _subject(judged) if kind == "forget" else frozenset()
    if kind == "forget":
        questions, named = [], _pointed_to(page, judged, subject, kept[:place])
    else:
        needed = (chances.question >= cuts.question) * (
            1 + (chances.two_questions >= cuts.two_questions)
        )
        questions = list(one.questions[:needed])[::-1]
        named = _naming(judge, one) if chances.earlier >= cuts.earlier and not questions else []
    question, earlier = (" ".join(x.text for x in own) or None for own in (questions, named))
    meaning = texts_of(one)[-1] if questions else one.text
    point = judge.point(meaning, vectors.get(meaning))
    topic = topic_of(point)
    lasting = chances.fact * (chances.fact >= cuts.kept and kind != "forget")
    weights = {"fact": lasting * _PRIORITY.get(topic, 1), "manner": max(lasting, _MANNER_WEIGHT)}
    statement = Statement(
        id=id_of(page, one),
        page=page.number,
        said_at=page.said_at,
        place=place,
        speaker=one.speaker,
        text=one.text,
        question=question,
        earlier=earlier,
        sources=sorted({x.page for x in (*questions, *named)} - {page.number}),
        subject=sorted(subject),
        previous_page=next((x.page for x in one.earlier if x.page != page.number), None),
        tokens=count_tokens(one_line(one.speaker, one.text, question, earlier)),
        gist=gist(" ".join(filter(None, [earlier, question, one.text]))),
        message=zlib.crc32(_NUMBER.sub("", one.message).encode()) >> 1,
        kind=kind,
        topic=topic,
        lasting=lasting,
        change=chances.change,
        retraction=chances.retraction,
        weight=weights.get(kind, lasting or 0.01),
        until=_until(page.said_at, judged),
        compared=[UUID(x) for x in mark.compared] if mark else [],
        replaces=[UUID(x) for x in mark.replaces] if mark else [],
        space=judge.space,
        point=point.astype(np.float16),
    )
    return _correcting(statement, slip) if slip else statement


def _correcting(one: Statement, slip: Said) -> Statement:
    return one._replace(
        sources=sorted({*one.sources, slip.page} - {one.page}),
        # The same words are no repeat if they correct another slip.
        gist=f"{one.gist} {slip.id.hex}",
        # A slip would be true again once its correction was over.
        until=one.until if one.kind == "fact" else None,
        compared=[x for x in one.compared if x != slip.id],
        replaces=list(dict.fromkeys([*one.replaces, slip.id])),
    )


def _naming(judge: Judge, one: Exchange) -> list[Quote]:
    """The nearest earlier sentence that is about as likely as any to say who or what is meant."""
    chances = {x: judge.by_words(x.text).chances.names for x in one.earlier[:_NEAR_SENTENCES]}
    likely = [x for x, own in chances.items() if 2 * own >= max(chances.values())]
    return [x for x in likely[:1] if x.may_be_shown]


def _subject(request: _Judged) -> frozenset[str]:
    """A request has other words too, so those that it shares with the chat before it count."""
    one, (chances, _, cuts), *_ = request
    # A subject is withheld wherever it comes up, so a doubtful request or a common word has none.
    if chances.forget < cuts.forget:
        return frozenset()
    # What stands before a colon is often the speaker's name.
    words = one.text.rpartition(": ")[2]
    own = frozenset(term for term in subject_terms(words) if rarity(term) >= _RARE)
    return own & subject_terms(" ".join(earlier.text for earlier in one.earlier)) or own


def _pointed_to(
    page: Page, request: _Judged, subject: frozenset[str], before: Sequence[_Judged]
) -> list[Quote]:
    """The earlier words that name a request's subject, or for "forget that", the last ones said."""
    one, (chances, _, cuts), *_ = request
    shared = {earlier: len(subject & subject_terms(earlier.text)) for earlier in one.earlier}
    if any(shared.values()):
        return [max(shared, key=shared.__getitem__)]
    if subject_terms(one.text) and chances.forget >= cuts.forget and chances.earlier < cuts.earlier:
        return []
    pages = {page.number}
    if not any(x.kind == "fact" for x in before):
        pages |= set([x.page for x in one.earlier if x.page != page.number][:1])
    return [earlier for earlier in reversed(one.earlier) if earlier.page in pages]


def _until(said_at: datetime, judged: _Judged) -> datetime | None:
    one, (chances, days, cuts), _, mark, _ = judged
    if chances.passing < cuts.passing:
        return None
    days = (mark and mark.days) or days_ahead(one.text, said_at.date()) or days
    left = datetime.max.replace(tzinfo=said_at.tzinfo) - timedelta(2) - said_at
    return said_at + min(timedelta(round(days) + 1), left)
