"""Why a question does or does not bring a page back."""

import asyncio
from dataclasses import dataclass, replace
from typing import Literal
from uuid import UUID

from app.agents.context import build_context
from app.agents.formatting import whole_turn
from app.limits import MAX_CONTEXT_TOKENS
from app.models import FoundPage, Question
from app.retrieval.ranking import Hit
from app.retrieval.search import Query, search
from app.retrieval.terms import matching_words
from app.retrieval.timing import Stopwatch
from app.services.browse import count_pages, get_page
from app.services.research import token_budget
from app.services.runtime import Gam

Outcome = Literal["returned", "no_room", "low_score", "not_a_candidate", "filtered_out"]

NEAR_MISSES = 10


@dataclass(frozen=True)
class Verdict:
    page_id: UUID
    outcome: Outcome
    matching_words: list[str]
    # With its best passage. None if it was not ranked.
    page: FoundPage | None = None


async def near_misses(gam: Gam, question: Question) -> list[Verdict]:
    """The best pages that were ranked and then left out."""
    trial = await _try(gam, question)
    verdicts = await _judge(gam, trial, trial.best[: len(trial.returned) + NEAR_MISSES])
    return [verdict for verdict in verdicts if verdict.outcome != "returned"][:NEAR_MISSES]


async def explain_page(gam: Gam, question: Question, page_id: UUID) -> Verdict:
    position, page = await get_page(gam, question.owner_id, page_id)
    trial = await _try(gam, question)
    if ranked := await _judge(gam, trial, [h for h in trial.best if h.page == position.number]):
        return ranked[0]
    passes = await count_pages(gam, question.owner_id, replace(question.filter, page_ids=[page_id]))
    words = await asyncio.to_thread(matching_words, whole_turn(page.turn), trial.terms)
    return Verdict(page_id, "not_a_candidate" if passes else "filtered_out", words)


@dataclass(frozen=True)
class _Trial:
    question: Question
    returned: set[UUID]
    # Each ranked page's best hit, best first.
    best: list[Hit]
    terms: set[str]


async def _try(gam: Gam, question: Question) -> _Trial:
    """Ask as research does, but without the agent."""
    ranking = await search(gam.index, Query.of(question), Stopwatch())
    hits = ranking.at_least(gam.settings.research.min_relevance_score)
    max_tokens = token_budget(gam, question)
    context = await build_context(gam.database, question, hits, max_tokens, ranking.excerpts)
    best: dict[int, Hit] = {}
    for hit in ranking.hits:
        best.setdefault(hit.page, hit)
    returned = {page.page_id for page in context.pages}
    return _Trial(question, returned, list(best.values()), ranking.terms)


async def _judge(gam: Gam, trial: _Trial, hits: list[Hit]) -> list[Verdict]:
    def outcome(page: FoundPage) -> Outcome:
        if page.page_id in trial.returned:
            return "returned"
        enough = page.relevance_score >= gam.settings.research.min_relevance_score
        return "no_room" if enough else "low_score"

    context = await build_context(gam.database, trial.question, hits, MAX_CONTEXT_TOKENS)
    return [
        Verdict(page.page_id, outcome(page), matching_words(page.content, trial.terms), page)
        for page in context.pages
    ]
