"""The ResearchAgent's view of the pages. The request's owners and filter bind all of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from app.agents.plans import Search
from app.domain.filters import Filter
from app.domain.pages import Page
from app.domain.passages import PageRef
from app.domain.research import Question
from app.repository.index import excerpts
from app.repository.index.excerpts import Excerpt
from app.repository.pages import reading
from app.search.context import among, read_passages
from app.search.gathering import Index
from app.search.packing import WHOLE_TURN_TOKENS
from app.search.ranking import Hit
from app.search.search import search
from app.search.timing import Stopwatch

# How much of a long page is taken up: its best passages, or by id its first ones.
_BEST_PASSAGES = 2
_OPENING_PASSAGES = 4


class Lead(NamedTuple):
    """A page worth a look, with its hits and the words that found them."""

    page: PageRef
    hits: list[Hit]
    query: str

    def after(self, earlier: "Lead | None") -> "Lead":
        """Joined to an earlier lead to the same page."""
        if earlier is None:
            return self
        had = {hit.passage for hit in earlier.hits}
        return earlier._replace(hits=earlier.hits + [h for h in self.hits if h.passage not in had])

    @property
    def passages(self) -> Iterable[int]:
        is_short = self.page.tokens <= WHOLE_TURN_TOKENS
        return self.page.shown if is_short else [hit.passage for hit in self.hits]


class Evidence(NamedTuple):
    lead: Lead
    page: Page
    parts: list[Excerpt]


def leads(hits: Iterable[Hit], query: str, passages: int = _BEST_PASSAGES) -> list[Lead]:
    by_page: dict[PageRef, list[Hit]] = {}
    for hit in hits:
        by_page.setdefault(hit.page, []).append(hit)
    return [Lead(page, own[:passages], query) for page, own in by_page.items()]


@dataclass(frozen=True)
class Searcher:
    index: Index
    question: Question
    min_score: float
    # What searches had to skip. After any of that, they go by keyword and wait for no provider.
    degraded: list[str] = field(default_factory=list)

    async def find(self, asked: Search, limit: int) -> list[Lead]:
        """Best first. `limit` bounds a listing by date, which has no ranking to bound it."""
        wanted = _narrowed(self.question.filter, asked, self.question.zone or UTC)
        if not asked.query:
            return await self._list(wanted, len(asked.page_ids) or limit)
        by = "keywords" if self.degraded else asked.by
        question = replace(self.question, query=asked.query, filter=wanted, by=by)
        ranking = await search(self.index, question, Stopwatch())
        self.degraded.extend(ranking.degraded)
        return leads(ranking.at_least(self.min_score), asked.query)

    async def read(self, wanted: Sequence[Lead]) -> list[Evidence]:
        """In the same order, less any page that is gone or was edited by now."""
        database, whole = self.index.database, {}
        for owner_id in {lead.page.owner_id for lead in wanted}:
            numbers = [lead.page.number for lead in wanted if lead.page.owner_id == owner_id]
            async with database.store(owner_id) as store:
                whole[owner_id] = await reading.by_number(store, numbers)
        read = await read_passages(database, self.question, {x.page: x.passages for x in wanted})
        return [
            Evidence(lead, whole[lead.page.owner_id][lead.page.number], parts)
            for lead in wanted
            if (parts := among(read, lead.page, lead.passages))
        ]

    async def _list(self, wanted: Filter, limit: int) -> list[Lead]:
        passages, found = _OPENING_PASSAGES if wanted.page_ids else _BEST_PASSAGES, []
        for owner_id in self.question.owner_ids:
            async with self.index.database.store(owner_id) as store:
                found += await excerpts.openings(store, wanted, limit, passages)
        return leads(
            (Hit(one.page, one.number, one.tokens, self.min_score, {}) for one in found),
            "",
            passages,
        )


def _narrowed(allowed: Filter, asked: Search, zone: tzinfo) -> Filter:
    """What both the request and the planner ask for."""
    after, before, page_ids = allowed.after, allowed.before, allowed.page_ids
    if asked.first_day:
        start = datetime.combine(asked.first_day, time(), zone)
        after = max(start, after or start)
    if asked.last_day:
        end = datetime.combine(asked.last_day + timedelta(days=1), time(), zone)
        before = min(end, before or end)
    if asked.page_ids:
        page_ids = [one for one in asked.page_ids if page_ids is None or one in page_ids]
    return replace(allowed, after=after, before=before, page_ids=page_ids)
