"""Answering a question with the pages that matter."""

import asyncio
import logging
from collections.abc import Callable

from app.agents.context import build_context
from app.agents.library import Library
from app.agents.plans import summarise
from app.agents.research import ResearchAgent
from app.errors import safe_message
from app.metrics import record_steps
from app.models import Findings, Question, Step
from app.repository import owners
from app.retrieval.search import Query, search
from app.retrieval.timing import Stopwatch
from app.services.runtime import Gam

# Kept back from the deadline, to build the context in.
_CONTEXT_SECONDS = 0.25

log = logging.getLogger(__name__)


async def research(
    gam: Gam, question: Question, on_step: Callable[[Step], None] | None = None
) -> Findings:
    settings = gam.settings.research
    watch = Stopwatch(on_step)
    ranking = await search(gam.index, Query.of(question), watch)
    degraded = ranking.degraded
    hits = ranking.at_least(settings.min_relevance_score)
    max_tokens = token_budget(gam, question)

    agent = None
    if question.budget in ("high", None) and max_tokens and (model := gam.model):
        least = settings.min_relevance_score
        library = Library(gam.index, question, least, degraded)
        agent = ResearchAgent(model, library, hits, settings, watch)
        if cause := await _run(gam, agent, question.owner_id, watch):
            degraded.append(f"the research agent stopped early: {cause}")
        hits = agent.hits(max_tokens)
    elif question.budget == "high" and not gam.chat:
        degraded.append("the research agent was skipped: no LLM is configured")

    context = await build_context(gam.database, question, hits, max_tokens, ranking.excerpts)
    summary = None
    if agent and agent.findings:
        if await library.holds(list(agent.seen)):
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
        terms=ranking.terms,
    )


def token_budget(gam: Gam, question: Question) -> int:
    asked = question.max_tokens
    return gam.settings.research.max_context_tokens if asked is None else asked


async def _run(gam: Gam, agent: ResearchAgent, owner_id: str, watch: Stopwatch) -> str | None:
    """Let the agent work until the deadline. Returns why it stopped early, if it did."""
    seconds = gam.settings.research.deadline_seconds
    left = seconds - min(_CONTEXT_SECONDS, seconds / 4) - watch.elapsed_ms / 1000
    try:
        async with asyncio.timeout(left):
            async with gam.database.connection() as db:
                owner = await owners.get(db, owner_id)
            if owner and owner.page_count:
                await agent.run(owner.mission)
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
