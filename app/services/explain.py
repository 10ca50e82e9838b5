"""Why a question does or does not bring a page back.

Each verdict comes from asking: as given, with more room, or without the filters. So it holds
whatever research does between its ranking and its context.
"""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal
from uuid import UUID

from app.domain.filters import EVERYTHING, Filter
from app.domain.limits import MAX_CONTEXT_TOKENS
from app.domain.passages import PageRef
from app.domain.research import Findings, FoundPage, Question
from app.repository.index import repeats
from app.search.context import pages_for, room_for
from app.search.ranking import Hit
from app.search.search import search
from app.search.standing import opening_profile
from app.search.timing import Stopwatch
from app.services.browse import count_pages, get_page
from app.services.gam import Gam
from app.services.research import bounds, research
from app.text.layout import whole_page
from app.text.terms import matching_words

Outcome = Literal["returned", "no_room", "low_score", "folded", "not_a_candidate", "filtered_out"]

NEAR_MISSES = 10
_FEWEST_TOKENS_TRIED = 125


@dataclass(frozen=True)
class Verdict:
    page_id: UUID
    outcome: Outcome
    matching_words: list[str]
    # With its best passage. None if it was not ranked.
    page: FoundPage | None = None
    # The fields of the filter that it does not pass.
    excluded_by: Sequence[str] = ()
    # A `max_tokens` with which it is returned.
    tokens_needed: int | None = None


async def near_misses(gam: Gam, question: Question) -> list[Verdict]:
    """The best pages that were ranked and then left out, or that only a filter keeps out."""
    answer = await _ask(gam, question)
    returned = {page.page_id for page in answer.pages} | await _in_profile(gam, question)
    best: dict[PageRef, Hit] = {}
    for hit in await _hits(gam, question):
        best.setdefault(hit.page, hit)
    hits = list(best.values())[: len(returned) + NEAR_MISSES]
    verdicts = await _judge(gam, question, answer, hits) + await _filtered_out(gam, question)
    misses = [verdict for verdict in verdicts if verdict.page_id not in returned]
    return sorted(misses, key=lambda one: -one.page.relevance_score if one.page else 0)[
        :NEAR_MISSES
    ]


async def explain_page(gam: Gam, question: Question, page_id: UUID) -> Verdict:
    # The page is of the first owner that has it, and if none does, the first one says so.
    by_id = Filter(page_ids=[page_id])
    counts = {owner: await count_pages(gam, owner, by_id) for owner in question.owner_ids}
    owner_id = max(counts, key=counts.__getitem__)
    page = await get_page(gam, owner_id, page_id)
    answer = await _ask(gam, question)
    for found in answer.pages:
        if found.page_id == page_id:
            return _verdict(found, "returned", answer)
    words = await asyncio.to_thread(matching_words, whole_page(page), answer.terms)
    if page_id in await _in_profile(gam, question):
        return Verdict(page_id, "returned", words)
    if excluded_by := await _excluding(gam, owner_id, page_id, question.filter):
        return Verdict(page_id, "filtered_out", words, excluded_by=excluded_by)
    # A statement can bring a page back that was not ranked, or that scored low.
    for found in (await _ask(gam, replace(question, max_tokens=MAX_CONTEXT_TOKENS))).pages:
        if found.page_id == page_id:
            needed = await _tokens_needed(gam, question, [page_id])
            return replace(_verdict(found, "no_room", answer), tokens_needed=needed.get(page_id))
    hits = [hit for hit in await _hits(gam, question) if hit.page.owner_id == owner_id]
    own = [hit for hit in hits if hit.page.number == page.number]
    if ranked := await _judge(gam, question, answer, own[:1]):
        return ranked[0]
    async with gam.database.store(owner_id) as store:
        for hit in hits:
            if hit.repeats and await repeats.include(store, hit.repeats, page.number):
                return Verdict(page_id, "folded", words)
    return Verdict(page_id, "not_a_candidate", words)


async def _ask(gam: Gam, question: Question) -> Findings:
    """Research, without the agent."""
    return await research(
        gam, replace(question, budget="low" if question.budget == "low" else "mid")
    )


async def _in_profile(gam: Gam, question: Question) -> set[UUID]:
    """The pages that the context quotes at its top, which its list of pages may leave out."""
    opening, _ = await opening_profile(gam.index, question, bounds(gam, question)[1])
    return {statement.page_id for statement in opening.statements}


async def _hits(gam: Gam, question: Question) -> list[Hit]:
    return (await search(gam.index, question, Stopwatch())).hits


async def _judge(gam: Gam, question: Question, answer: Findings, hits: list[Hit]) -> list[Verdict]:
    """A verdict on each of these ranked pages that is not in the answer."""
    floor, _ = bounds(gam, question)
    returned = {page.page_id for page in answer.pages}

    async def left_out(some: list[Hit]) -> list[FoundPage]:
        room = room_for(question, MAX_CONTEXT_TOKENS)
        pages = await pages_for(gam.database, question, some, room)
        return [page for page in pages if page.page_id not in returned]

    enough = await left_out([hit for hit in hits if hit.score >= floor])
    too_low = await left_out([hit for hit in hits if hit.score < floor])
    needed = await _tokens_needed(gam, question, {page.page_id for page in enough})
    return [
        replace(_verdict(page, "no_room", answer), tokens_needed=needed.get(page.page_id))
        for page in enough
    ] + [_verdict(page, "low_score", answer) for page in too_low]


async def _tokens_needed(gam: Gam, question: Question, wanted: Collection[UUID]) -> dict[UUID, int]:
    """Doubles the room until each page is returned, or the room is at its limit."""
    needed: dict[UUID, int] = {}
    tokens = bounds(gam, question)[1].tokens
    while len(needed) < len(wanted) and tokens < MAX_CONTEXT_TOKENS:
        tokens = min(max(2 * tokens, _FEWEST_TOKENS_TRIED), MAX_CONTEXT_TOKENS)
        for page in (await _ask(gam, replace(question, max_tokens=tokens))).pages:
            if page.page_id in wanted:
                needed.setdefault(page.page_id, tokens)
    return needed


async def _filtered_out(gam: Gam, question: Question) -> list[Verdict]:
    """The best pages that it returns with no filter, and that its filter excludes."""
    if question.filter == EVERYTHING:
        return []
    answer = await _ask(gam, replace(question, filter=EVERYTHING))
    return [
        replace(_verdict(page, "filtered_out", answer), excluded_by=names)
        for page in answer.pages[:NEAR_MISSES]
        if (names := await _excluding(gam, page.owner_id, page.page_id, question.filter))
    ]


async def _excluding(gam: Gam, owner_id: str, page_id: UUID, wanted: Filter) -> list[str]:
    given = {field.name: getattr(wanted, field.name) for field in fields(wanted)}
    return [
        name
        for name, value in given.items()
        if value is not None
        and not await count_pages(gam, owner_id, Filter(**{"page_ids": [page_id], name: value}))
    ]


def _verdict(page: FoundPage, outcome: Outcome, answer: Findings) -> Verdict:
    return Verdict(page.page_id, outcome, matching_words(page.content, answer.terms), page)
