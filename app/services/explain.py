"""Why a question does or does not bring a page back."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal
from uuid import UUID

from app.domain.filters import Filter
from app.domain.limits import MAX_CONTEXT_TOKENS
from app.domain.research import FoundPage, Question
from app.search.candidates import Candidate
from app.search.context import context_of
from app.search.search import Ranking, search
from app.search.timing import Stopwatch
from app.search.withholding import with_withheld
from app.services.browse import count_pages, get_page
from app.services.gam import Gam
from app.services.remedies import Changes, Trials, remedy
from app.services.research import bounds
from app.text.layout import whole_page
from app.text.terms import matching_words

Outcome = Literal[
    "returned",
    "no_room",
    "low_score",
    "folded",
    "not_a_candidate",
    "filtered_out",
    "in_chat",
    "withheld",
    "nothing_searchable",
]

NEAR_MISSES = 10


@dataclass(frozen=True)
class Verdict:
    page_id: UUID
    outcome: Outcome
    matching_words: Sequence[str] = ()
    # Its best stretch, with its score.
    page: FoundPage | None = None
    # The request's filters that it does not pass.
    excluded_by: Sequence[str] = ()
    # The changes to the request with which it is returned.
    remedy: Changes | None = None

    @property
    def tokens_needed(self) -> int | None:
        changes = self.remedy or {}
        return changes.get("max_tokens") if changes.keys() <= {"max_tokens", "budget"} else None


async def explain_page(gam: Gam, question: Question, page_id: UUID) -> Verdict:
    # The page is of the first owner that has it, and if none does, the first one says so.
    by_id = Filter(page_ids=[page_id])
    counts = {owner: await count_pages(gam, owner, by_id) for owner in question.owner_ids}
    owner_id = max(counts, key=counts.__getitem__)
    page = await get_page(gam, owner_id, page_id)
    trials = Trials(gam, await with_withheld(gam.index, question))
    verdict = await _judge(trials, owner_id, page_id, digits=2)
    asked = set((await trials.ranking({})).request.query.terms)
    words = await asyncio.to_thread(matching_words, whole_page(page), asked)
    return replace(verdict, matching_words=words)


async def near_misses(gam: Gam, question: Question) -> list[Verdict]:
    """The best pages that were ranked and then left out, or that only a filter keeps out."""
    trials, (floor, _) = (
        Trials(gam, await with_withheld(gam.index, question)),
        bounds(gam, question),
    )
    ranking, returned = await trials.ranking({}), await trials.returned({})
    unfiltered = await trials.ranking(dict.fromkeys(_filters(question)))
    missed = [x for x in ranking.chosen if x.source.id not in returned]
    others = [x for x in unfiltered.chosen if x.score >= floor and x.source.id not in returned]
    for one in _best_pages(others):
        if await _excluding(trials, one.source.owner_id, one.source.id):
            missed.append(one)
    # With rounder floors, one trial serves several pages.
    verdicts = [
        await _judge(trials, one.source.owner_id, one.source.id, digits=1)
        for one in _best_pages(missed)
    ]
    asked = set(ranking.request.query.terms)
    shown = [(one, one.page) for one in verdicts if one.page]
    return [
        replace(one, matching_words=matching_words(page.content, asked))
        for one, page in sorted(shown, key=lambda pair: -pair[1].relevance_score)
    ]


def _best_pages(found: Iterable[Candidate]) -> list[Candidate]:
    best: dict[UUID, Candidate] = {}
    for one in sorted(found, key=lambda one: -one.score):
        best.setdefault(one.source.id, one)
    return list(best.values())[:NEAR_MISSES]


async def _judge(trials: Trials, owner_id: str, page_id: UUID, digits: int) -> Verdict:
    question, returned = trials.question, await trials.returned({})
    if found := returned.get(page_id):
        return Verdict(page_id, "returned", page=found)
    if page_id in question.withheld:
        return Verdict(page_id, "withheld")
    excluded_by = await _excluding(trials, owner_id, page_id)
    lifted: Changes = dict.fromkeys(excluded_by)
    ranking = await trials.ranking(lifted)
    own = drawn = _of_page(ranking, page_id)
    is_held = False
    if not drawn:
        no_chat = {"messages": None, "recent_context": None, "query": question.query}
        alone = lifted | (no_chat if question.chat else {}) | {"page_ids": [page_id]}
        if not (whole := _of_page(await trials.ranking(alone), page_id)):
            return Verdict(page_id, "nothing_searchable", excluded_by=excluded_by)
        if is_held := all(ranking.request.holds(one.text) for one in whole):
            lifted |= no_chat
        # A score depends on the other candidates, so it is the one that it gets among them.
        also = {owner_id: list({one.source.number for one in whole})}
        beside = replace(trials.changed(lifted), also=also)
        own = _of_page(await search(trials.gam.index, beside, 0, Stopwatch()), page_id) or whole

    best = max(own, key=lambda one: one.score)
    if page_id in returned:
        return Verdict(page_id, "returned", page=_shown(question, best, ("profile",)))
    outcome: Outcome = "filtered_out" if excluded_by else "in_chat"
    if not (excluded_by or is_held):
        outcome = await _cause(trials, own, is_drawn=bool(drawn))
    changes = await remedy(trials, best.source, lifted, digits)
    return Verdict(page_id, outcome, (), _shown(question, best), excluded_by, changes)


async def _cause(trials: Trials, own: Sequence[Candidate], *, is_drawn: bool) -> Outcome:
    """Why a page that nothing excludes is left out."""
    source, (floor, _) = own[0].source, bounds(trials.gam, trials.question)
    enough = [one for one in (await trials.ranking({})).chosen if one.score >= floor]
    if any(one.source.id == source.id for one in enough):
        return "no_room"
    numbers = {one.source.number for one in own}
    routines = (x.repeats for x in enough if x.repeats and x.source.owner_id == source.owner_id)
    if any(numbers.intersection(one.passages) for one in routines):
        return "folded"
    if not is_drawn:
        return "not_a_candidate"
    return "low_score" if all(one.score < floor for one in own) else "folded"


def _of_page(ranking: Ranking, page_id: UUID) -> list[Candidate]:
    """As they compete, or else as they scored before they were folded."""
    chosen, every = (
        [x for x in xs if x.source.id == page_id] for xs in (ranking.chosen, ranking.every)
    )
    return chosen or every


def _shown(question: Question, best: Candidate, reasons: tuple[str, ...] = ()) -> FoundPage:
    alone = replace(best, reasons=reasons or best.reasons)
    return context_of(question, [alone], MAX_CONTEXT_TOKENS, set()).pages[0]


def _filters(question: Question) -> dict[str, Any]:
    """Those that are set, by their names in a request."""
    given = {one.name: getattr(question.filter, one.name) for one in fields(Filter)}
    return {name: x for name, x in (given | {"exclude_page_ids": question.excluded}).items() if x}


async def _excluding(trials: Trials, owner_id: str, page_id: UUID) -> list[str]:
    async def passes(name: str, value: Any) -> bool:
        if name == "exclude_page_ids":
            return page_id not in value
        if name == "page_ids":
            return page_id in value
        wanted = Filter(page_ids=[page_id], **{name: value})
        return bool(await count_pages(trials.gam, owner_id, wanted))

    return [name for name, x in _filters(trials.question).items() if not await passes(name, x)]
