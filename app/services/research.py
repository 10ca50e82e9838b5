"""Answering a question with the pages that matter."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from app.agents.evidence import Searcher
from app.agents.plans import summarise
from app.agents.research import ResearchAgent
from app.domain.errors import safe_message
from app.domain.owners import Owner
from app.domain.research import Findings, FoundPage, MovedError, Question, Step
from app.repository import owners
from app.search.context import pages_for, room_for
from app.search.packing import Room
from app.search.search import Ranking, search
from app.search.standing import context_for
from app.search.timing import Stopwatch
from app.services.gam import Gam
from app.telemetry.metrics import record_steps

# Kept back from the deadline, to build the context in.
_CONTEXT_SECONDS = 0.25
_RESTARTS = 3
# How much of what was found is looked at for text that the encoder cannot read.
_SAMPLED_PAGES, _SAMPLED_TOKENS = 5, 2_000

log = logging.getLogger(__name__)


async def research(
    gam: Gam, question: Question, on_step: Callable[[Step], None] | None = None
) -> Findings:
    watch = Stopwatch(on_step)
    for _ in range(_RESTARTS):
        with suppress(MovedError):
            return await _research(gam, replace(question, may_start_over=True), watch)
    return await _research(gam, question, watch)


async def _research(gam: Gam, question: Question, watch: Stopwatch) -> Findings:
    floor, room = bounds(gam, question)
    ranking = await search(gam.index, question, watch)
    hits, degraded = ranking.at_least(floor), ranking.degraded

    agent = None
    if question.budget in ("high", None) and room.tokens and (model := gam.model):
        # Its calls are paid for, so they are not made again.
        question = replace(question, may_start_over=False)
        searcher = Searcher(gam.index, question, floor, degraded)
        agent = ResearchAgent(model, searcher, hits, gam.settings.research, watch)
        if cause := await _run(gam, agent, question, watch):
            degraded.append(f"the research agent stopped early: {cause}")
        hits = agent.hits(room)
    elif question.budget == "high" and not gam.chat:
        degraded.append("the research agent was skipped: no LLM is configured")

    context = await context_for(gam.index, question, ranking, hits, floor, room)
    # Of a provider's failure, the search has told already.
    if not gam.encoders.remote:
        # With nothing found, what came nearest may still show why.
        nearest = context.pages or await _nearest(gam, question, ranking)
        degraded += gam.encoders.notices(
            [question.query, *(p.content for p in nearest[:_SAMPLED_PAGES])]
        )
    summary = None
    if agent and agent.findings:
        if len(await searcher.read(list(agent.seen.values()))) == len(agent.seen):
            summary = summarise(agent.findings, {page.page_id for page in context.pages})
        else:
            degraded.append("the summary was dropped: a page that it drew on was just forgotten")
    watch.lap("context", pages=len(context.pages))
    record_steps(watch.steps)
    return Findings(
        pages=context.pages,
        formatted_context=context.text,
        total_tokens=context.tokens,
        duration_ms=watch.elapsed_ms,
        iterations=agent.iterations if agent else 1,
        summary=summary,
        degraded=list(dict.fromkeys(degraded)),
        steps=watch.steps,
        terms=set(ranking.query.terms),
    )


async def _nearest(gam: Gam, question: Question, ranking: Ranking) -> list[FoundPage]:
    hits, room = ranking.hits[:_SAMPLED_PAGES], room_for(question, _SAMPLED_TOKENS)
    return await pages_for(gam.database, question, hits, room, ranking.excerpts, ranking.query)


def bounds(gam: Gam, question: Question) -> tuple[float, Room]:
    """The least relevance that a page must have, and the room that the context has."""
    settings, floor, tokens = gam.settings.research, question.min_relevance, question.max_tokens
    return (
        settings.min_relevance_score if floor is None else floor,
        room_for(question, settings.max_context_tokens if tokens is None else tokens),
    )


async def _run(gam: Gam, agent: ResearchAgent, question: Question, watch: Stopwatch) -> str | None:
    """Let the agent work until the deadline. Returns why it stopped early, if it did."""
    seconds = gam.settings.research.deadline_seconds
    left = seconds - min(_CONTEXT_SECONDS, seconds / 4) - watch.elapsed_ms / 1000
    try:
        async with asyncio.timeout(left):
            found: list[Owner] = []
            for owner_id in question.owner_ids:
                async with gam.database.store(owner_id) as store:
                    found += filter(None, [await owners.get(store)])
            if any(owner.page_count for owner in found):
                await agent.run("\n".join(owner.mission for owner in found if owner.mission))
            return None
    except TimeoutError:
        cause = f"it ran out of its {seconds:g} s; see GAM_RESEARCH__DEADLINE_SECONDS"
    except Exception as error:
        # The first search stands whatever went wrong, also in a user's own prompt provider.
        first = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        cause = safe_message(first)
    log.warning("the research agent stopped early: %s", cause)
    watch.lap("stopped", cause=cause)
    return cause
