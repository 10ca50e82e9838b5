"""Answering a question with the pages that matter."""

import asyncio
import logging
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate

from app.agents.evidence import Searcher
from app.agents.plans import summarise
from app.agents.research import ResearchAgent
from app.domain.errors import safe_message
from app.domain.owners import Owner
from app.domain.research import Findings, MovedError, Question, Step
from app.domain.statements import PROFILE_TOKENS, Profile
from app.profile.lines import read_material
from app.repository import owners
from app.repository.index.links import Links
from app.search.candidates import Candidate
from app.search.context import context_of, room_for
from app.search.links import link
from app.search.owners import Searched
from app.search.search import opening, search
from app.search.timing import Stopwatch, off_the_loop_if
from app.services.gam import Gam
from app.telemetry.metrics import record_steps

# Kept back from the deadline, to build the context in.
_CONTEXT_SECONDS = 0.25
_RESTARTS = 3
_FEW_CANDIDATES = 150
# How much of what was found is looked at for text that the encoder cannot read.
_SAMPLED = 5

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
    floor, max_tokens = bounds(gam, question)
    ranking = await search(gam.index, question, floor, watch, _profile_tokens(gam, question))
    question, profile, links = ranking.found.question, ranking.profile, ranking.found.links
    chosen, every, degraded = ranking.chosen, ranking.every, ranking.degraded
    asked = set(ranking.request.query.terms)

    agent = None
    if question.budget in ("high", None) and max_tokens and (model := gam.model):
        # Its calls are paid for, so they are not made again.
        question = replace(question, may_start_over=False)
        searcher = Searcher(gam.index, question, floor, degraded)
        agent = ResearchAgent(model, searcher, chosen, gam.settings.research, watch)
        if cause := await _run(gam, agent, question, watch):
            degraded.append(f"the research agent stopped early: {cause}")
        found = agent.candidates(room_for(question, max_tokens))
        chosen = await searcher.still_stored(x for x in found if not ranking.request.holds(x.text))
        every = await searcher.still_stored(every)
        # What was read before its calls may have been forgotten since.
        profile, links = await opening_profile(gam, question), Links()
    elif question.budget == "high" and not gam.chat:
        degraded.append("the research agent was skipped: no LLM is configured")

    max_tokens -= profile.total_tokens
    chosen = _within_reach(chosen, max_tokens + profile.total_tokens)
    await link(gam.index, question, ranking.request, chosen, every, links)
    write = partial(context_of, question, _beyond(profile, chosen), max_tokens, asked)
    context = await off_the_loop_if(len(chosen) > _FEW_CANDIDATES, write)
    # Of a provider's failure, the search has told already.
    if not gam.encoders.remote:
        # With nothing found, what was drawn may still show why.
        degraded += _notices(gam, question.query, ranking.found.owners, chosen or every)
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
        formatted_context="\n\n".join(filter(None, [profile.formatted_context, context.text])),
        total_tokens=profile.total_tokens + context.tokens,
        duration_ms=watch.elapsed_ms,
        iterations=agent.iterations if agent else 1,
        summary=summary,
        degraded=list(dict.fromkeys(degraded)),
        steps=watch.steps,
        terms=asked,
    )


def _notices(
    gam: Gam, query: str, searched: Mapping[str, Searched], found: Sequence[Candidate]
) -> list[str]:
    samples = [
        (owner.encoder, [one.text for one in found[:_SAMPLED] if one.source.owner_id == name])
        for name, owner in searched.items()
        if owner.keywords.passages
    ]
    return gam.readers.notices(query, samples)


def _within_reach(chosen: Sequence[Candidate], max_tokens: int) -> list[Candidate]:
    """Some are passed over, but one that stands this far back is never packed."""
    ends = list(accumulate(one.tokens for one in chosen))
    return list(chosen[: bisect(ends, 2 * max_tokens) + 1])


def _beyond(profile: Profile, chosen: Sequence[Candidate]) -> list[Candidate]:
    """Less those that the profile shows whole. Any other is shown whole below it."""
    lines = {(one.page_id, one.text) for one in profile.statements}
    return [x for x in chosen if x.repeats or x.needs or (x.source.id, x.text.strip()) not in lines]


async def opening_profile(gam: Gam, question: Question) -> Profile:
    """Empty, unless the question asks for it."""
    if not (tokens := _profile_tokens(gam, question)):
        return Profile()
    materials = await read_material(gam.database, question.owner_ids, question.filter)
    return await opening(question, materials, tokens)


def _profile_tokens(gam: Gam, question: Question) -> int:
    return min(PROFILE_TOKENS, bounds(gam, question)[1] // 2) if question.with_profile else 0


def bounds(gam: Gam, question: Question) -> tuple[float, int]:
    """The least relevance that a page must have, and the most tokens that the context may."""
    settings, floor, tokens = gam.settings.research, question.min_relevance, question.max_tokens
    return (
        settings.min_relevance_score if floor is None else floor,
        settings.max_context_tokens if tokens is None else tokens,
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
