"""The ResearchAgent's view of the pages. The request's owners and filter bind all of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import NamedTuple
from uuid import UUID

from app.agents.plans import Search
from app.domain.filters import Filter
from app.domain.pages import Page
from app.domain.research import Question
from app.repository.index import excerpts
from app.repository.index.excerpts import Excerpt, PageKey
from app.repository.pages import reading
from app.search.candidates import Candidate, messages_of
from app.search.index import Index
from app.search.search import search
from app.search.timing import Stopwatch

# How much of a long page is taken up: its best passages, or by id its first ones.
_BEST_PASSAGES = 2
_OPENING_PASSAGES = 4


class Lead(NamedTuple):
    """A page worth a look, with its candidates and the words that found them."""

    page: PageKey
    candidates: list[Candidate]
    query: str

    def after(self, earlier: "Lead | None") -> "Lead":
        """Joined to an earlier lead to the same page."""
        return self._replace(candidates=earlier.candidates + self.candidates) if earlier else self

    @property
    def parts(self) -> list[Excerpt]:
        sources = {one.source.number: one.source for one in self.candidates}
        return [sources[number] for number in sorted(sources)]


class Evidence(NamedTuple):
    lead: Lead
    page: Page


def leads(found: Iterable[Candidate], query: str, passages: int = _BEST_PASSAGES) -> list[Lead]:
    """Best first."""
    by_page: dict[PageKey, list[Candidate]] = {}
    for one in sorted(found, key=lambda one: -one.score):
        own = by_page.setdefault(one.source.page_key, [])
        if len({other.source.number for other in (*own, one)}) <= passages:
            own.append(one)
    return [Lead(page, own, query) for page, own in by_page.items()]


@dataclass(frozen=True)
class Searcher:
    index: Index
    question: Question
    min_score: float
    # What searches had to skip. After any of that, they go by keyword and wait for no provider.
    degraded: list[str] = field(default_factory=list)

    async def find(self, asked: Search, limit: int) -> list[Lead]:
        """Best first. `limit` bounds a listing by date, which has no ranking to bound it."""
        wanted = _narrowed(self.question.wanted, asked, self.question.zone or UTC)
        if not asked.query:
            return await self._list(wanted, len(asked.page_ids) or limit)
        by = "keywords" if self.degraded else asked.by
        question = replace(self.question, query=asked.query, chat=(), filter=wanted, by=by)
        ranking = await search(self.index, question, self.min_score, Stopwatch())
        self.degraded.extend(ranking.degraded)
        return leads(ranking.chosen, asked.query)

    async def read(self, wanted: Sequence[Lead]) -> list[Evidence]:
        """In the same order, less any page that is gone or was edited by now."""
        whole: dict[PageKey, Page] = {}
        for owner_id in {lead.page[0] for lead in wanted}:
            numbers = [number for owner, number in (x.page for x in wanted) if owner == owner_id]
            async with self.index.database.store(owner_id) as store:
                pages = await reading.by_number(store, numbers)
            whole |= {(owner_id, number): page for number, page in pages.items()}
        stored = set(await self.still_stored(lead.candidates[0] for lead in wanted))
        return [Evidence(x, whole[x.page]) for x in wanted if x.candidates[0] in stored]

    async def still_stored(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """A model's calls take long, and meanwhile a page may be forgotten, edited or retagged."""
        found, stored = list(candidates), set[tuple[str, int, UUID]]()
        for owner_id in {one.source.owner_id for one in found}:
            numbers = [one.source.number for one in found if one.source.owner_id == owner_id]
            async with self.index.database.store(owner_id) as store:
                rows = await excerpts.existing(store, self.question.wanted, numbers)
            stored |= {(owner_id, *row) for row in rows}
        return [one for one in found if (*one.key[:2], one.source.id) in stored]

    async def _list(self, wanted: Filter, limit: int) -> list[Lead]:
        passages, found = _OPENING_PASSAGES if wanted.page_ids else _BEST_PASSAGES, []
        for owner_id in self.question.owner_ids:
            async with self.index.database.store(owner_id) as store:
                found += await excerpts.openings(store, wanted, limit, passages)
        messages = (one for source in found for one in messages_of(source))
        return leads((replace(one, score=self.min_score) for one in messages), "", passages)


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
