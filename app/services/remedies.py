"""Finding the least change to a question with which research returns a page.

A remedy is offered only once research has been run with it, so it holds whatever the search does.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from datetime import MAXYEAR, MINYEAR, UTC, datetime, time, timedelta
from decimal import ROUND_FLOOR, Context
from typing import Any
from uuid import UUID

from app.domain.filters import Filter
from app.domain.limits import MAX_CONTEXT_TOKENS
from app.domain.pages import local_time
from app.domain.research import FoundPage, Question
from app.domain.statements import PROFILE_TOKENS
from app.repository.index.excerpts import Excerpt
from app.search.candidates import Candidate
from app.search.context import room_for
from app.search.search import Ranking, search
from app.search.timing import Stopwatch
from app.services.gam import Gam
from app.services.research import bounds, opening_profile, research

# By the names of a request's fields. None leaves a field out.
Changes = dict[str, Any]

_FEWEST_TOKENS = 125


class Trials:
    """One question, asked without the agent and with various changes. Each is asked only once."""

    def __init__(self, gam: Gam, question: Question) -> None:
        self.gam, self.question = gam, question
        self._rankings: dict[str, Ranking] = {}
        self._answers: dict[str, Mapping[UUID, FoundPage | None]] = {}

    def changed(self, changes: Changes) -> Question:
        question = self.question
        of_filter = {x.name: changes[x.name] for x in fields(Filter) if x.name in changes}
        return replace(
            question,
            filter=replace(question.filter, **of_filter),
            chat=() if "messages" in changes else question.chat,
            excluded=() if "exclude_page_ids" in changes else question.excluded,
            budget="low" if changes.get("budget", question.budget) == "low" else "mid",
            min_relevance=changes.get("min_relevance", question.min_relevance),
            max_tokens=changes.get("max_tokens", question.max_tokens),
        )

    async def ranking(self, changes: Changes) -> Ranking:
        """With no floor, so that every candidate has its score."""
        if (key := repr(changes)) not in self._rankings:
            self._rankings[key] = await search(
                self.gam.index, self.changed(changes), 0, Stopwatch()
            )
        return self._rankings[key]

    async def returned(self, changes: Changes) -> Mapping[UUID, FoundPage | None]:
        """The pages in the context. None is for one that only the opening profile quotes."""
        if (key := repr(changes)) not in self._answers:
            question = self.changed(changes)
            profile = await opening_profile(self.gam, question)
            quoted = dict.fromkeys(line.page_id for line in profile.statements)
            found = await research(self.gam, question)
            self._answers[key] = quoted | {page.page_id: page for page in found.pages}
        return self._answers[key]


async def remedy(trials: Trials, page: Excerpt, lifted: Changes, digits: int) -> Changes | None:
    """`lifted` drops what excludes the page. A lowered floor has so many `digits`."""
    # The agent may choose otherwise, and was not tried.
    has_agent = trials.gam.model and trials.question.budget in ("high", None)
    for scope in _scopes(trials.changed(lifted), page):
        ranking = await trials.ranking(lifted | scope)
        for limits in _limits(trials, ranking.chosen, page, digits):
            if page.id in await trials.returned(changes := lifted | scope | limits):
                return changes | ({"budget": "mid"} if has_agent else {})
    return None


def _scopes(question: Question, page: Excerpt) -> Iterator[Changes]:
    """Ways to have the page drawn and not folded, from the widest to the narrowest."""
    yield {}
    if question.budget == "low":
        yield {"budget": "mid"}
    said, given = local_time(page.said_at, page.utc_offset, question.zone), question.filter
    # A request cannot name the calendar's two ends.
    if MINYEAR < said.year < MAXYEAR:
        midnight = datetime.combine(said.date(), time(), said.tzinfo)
        start, end = ((midnight + timedelta(days)).astimezone(UTC) for days in (0, 1))
        yield {"after": max(start, given.after or start), "before": min(end, given.before or end)}
    if page.document_id and not given.document_id:
        yield {"document_id": page.document_id}
    elif page.conversation_id and not given.conversation_id:
        yield {"conversation_id": page.conversation_id}
    yield {"page_ids": [page.id]}


def _limits(
    trials: Trials, chosen: Sequence[Candidate], page: Excerpt, digits: int
) -> Iterator[Changes]:
    """A floor that the page reaches, with the room that was given, and then with more."""
    own = [one for one in chosen if one.source.id == page.id]
    if not own:
        return
    best, (floor, given) = max(own, key=lambda one: one.score), bounds(trials.gam, trials.question)
    lowered: Changes = {}
    if best.score < floor:
        rounding = Context(prec=digits, rounding=ROUND_FLOOR)
        floor = float(rounding.create_decimal(int(best.score * 10_000)) / 10_000)
        lowered = {"min_relevance": floor}
    yield lowered
    ahead = [one for one in chosen[: chosen.index(best) + 1] if one.score >= floor]
    tokens = max(_tokens_for(trials.question, ahead), 2 * given)
    # The estimate leaves out what a candidate brings with it, such as its correction.
    for more in sorted({min(times * tokens, MAX_CONTEXT_TOKENS) for times in (1, 4)} - {given}):
        yield lowered | {"max_tokens": more}


def _tokens_for(question: Question, packed: Sequence[Candidate]) -> int:
    """About what they take, rounded up to a size that other pages' trials share."""
    room = room_for(question, 0)
    headings = len({room.heading_key(one.source) for one in packed}) * room.heading_tokens
    tokens = sum(one.tokens for one in packed) + headings - room.tokens
    tokens += min(tokens, PROFILE_TOKENS) * question.with_profile
    return _FEWEST_TOKENS << ((tokens - 1) // _FEWEST_TOKENS).bit_length()
