"""The ResearchAgent's view of one owner's pages. The request's filter binds all of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple
from uuid import UUID

from app.agents.packing import WHOLE_TURN_TOKENS
from app.agents.plans import Search
from app.models import Filter, Page, Question
from app.repository import excerpts, openings, pages
from app.repository.excerpts import Excerpt
from app.retrieval.ranking import Hit
from app.retrieval.search import Index, Query, search
from app.retrieval.timing import Stopwatch

# How much of a long page is taken up: its best passages, or by id its first ones.
_BEST_PASSAGES = 2
_OPENING_PASSAGES = 4


class Lead(NamedTuple):
    """A page worth a look, with its hits and the words that found them."""

    page: int
    hits: list[Hit]
    query: str

    def after(self, earlier: "Lead | None") -> "Lead":
        """Joined to an earlier lead to the same page."""
        if earlier is None:
            return self
        had = {hit.passage for hit in earlier.hits}
        return earlier._replace(hits=earlier.hits + [h for h in self.hits if h.passage not in had])


class Evidence(NamedTuple):
    lead: Lead
    page: Page
    parts: list[Excerpt]


def leads(hits: Iterable[Hit], query: str) -> list[Lead]:
    by_page: dict[int, list[Hit]] = {}
    for hit in hits:
        by_page.setdefault(hit.page, []).append(hit)
    return [Lead(page, own[:_BEST_PASSAGES], query) for page, own in by_page.items()]


@dataclass(frozen=True)
class Library:
    index: Index
    question: Question
    min_score: float
    # What searches had to skip. After any of that, they go by keyword and wait for no provider.
    degraded: list[str] = field(default_factory=list)

    async def find(self, asked: Search, limit: int) -> list[Lead]:
        """Best first. `limit` bounds a listing by date, which has no ranking to bound it."""
        wanted = _narrowed(self.question.filter, asked)
        if not asked.query:
            return await self._list(wanted, len(asked.page_ids) or limit)
        query = Query(
            owner_id=self.question.owner_id,
            text=asked.query,
            filter=wanted,
            now=self.question.now,
            by="keywords" if self.degraded else asked.by,
        )
        ranking = await search(self.index, query, Stopwatch())
        self.degraded.extend(ranking.degraded)
        return leads(ranking.at_least(self.min_score), asked.query)

    async def read(self, wanted: Sequence[Lead]) -> list[Evidence]:
        """In the same order, less any page that is gone by now."""
        if not wanted:
            return []
        owner_id = self.question.owner_id
        numbers = [number for lead in wanted for number in _passages(lead)]
        async with self.index.database.connection() as db:
            found = await excerpts.read(db, owner_id, self.question.filter, numbers)
            ids = list({one.page_id for one in found.values()})
            rows = await pages.in_order(db, owner_id, Filter(page_ids=ids), len(ids))
        whole: Mapping[int, Page] = {position.number: page for position, page in rows}
        return [
            Evidence(lead, whole[lead.page], parts)
            for lead in wanted
            if lead.page in whole and (parts := excerpts.of_page(found, lead.page, _passages(lead)))
        ]

    async def holds(self, page_ids: Sequence[UUID]) -> bool:
        async with self.index.database.connection() as db:
            left = await pages.count(db, self.question.owner_id, Filter(page_ids=page_ids))
        return left == len(page_ids)

    async def _list(self, wanted: Filter, limit: int) -> list[Lead]:
        passages = _OPENING_PASSAGES if wanted.page_ids else _BEST_PASSAGES
        async with self.index.database.connection() as db:
            found = await openings.read(db, self.question.owner_id, wanted, limit, passages)
        listed: dict[int, Lead] = {}
        for opening in found:
            hit = Hit(**opening._asdict(), score=self.min_score, signals={})
            listed.setdefault(hit.page, Lead(hit.page, [], "")).hits.append(hit)
        return list(listed.values())


def _passages(lead: Lead) -> Iterable[int]:
    best = lead.hits[0]
    if best.page_tokens <= WHOLE_TURN_TOKENS:
        return range(best.page, best.page + best.page_passages)
    return [hit.passage for hit in lead.hits]


def _narrowed(allowed: Filter, asked: Search) -> Filter:
    """What both the request and the planner ask for."""
    after, before, page_ids = allowed.after, allowed.before, allowed.page_ids
    if asked.first_day:
        start = datetime.combine(asked.first_day, time(), UTC)
        after = max(start, after or start)
    if asked.last_day:
        end = datetime.combine(asked.last_day + timedelta(days=1), time(), UTC)
        before = min(end, before or end)
    if asked.page_ids:
        page_ids = [one for one in asked.page_ids if page_ids is None or one in page_ids]
    return replace(allowed, after=after, before=before, page_ids=page_ids)
