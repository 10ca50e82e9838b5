"""Answering a question with the pages that matter."""

from collections.abc import Callable

from app.agents.context import build_context
from app.models import Findings, Question, Step
from app.retrieval.search import Query, search
from app.retrieval.timing import Stopwatch
from app.services.runtime import Gam


async def research(
    gam: Gam, question: Question, on_step: Callable[[Step], None] | None = None
) -> Findings:
    settings = gam.settings.research
    watch = Stopwatch(on_step)
    query = Query(
        owner_id=question.owner_id,
        text=question.query,
        filter=question.filter,
        now=question.now,
        thorough=question.budget != "low",
    )
    ranking = await search(gam.database, gam.encoders, query, watch)
    degraded = ranking.degraded
    if question.budget == "high":
        degraded.append("the research agent was skipped: no LLM is configured")
    hits = [hit for hit in ranking.hits if hit.score >= settings.min_relevance_score]
    max_tokens = settings.max_context_tokens if question.max_tokens is None else question.max_tokens
    context = await build_context(gam.database, question, hits, max_tokens)
    watch.lap("context", pages=len(context.pages))
    return Findings(
        pages=context.pages,
        formatted_context=context.text,
        total_tokens=context.tokens,
        duration_ms=watch.elapsed_ms,
        degraded=degraded,
        steps=watch.steps,
    )
