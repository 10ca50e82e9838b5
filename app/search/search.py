"""One search, with no LLM: read the query, gather candidates, and rank them."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, time

from app.domain.pages import now
from app.domain.research import Question
from app.providers.base import Vectors
from app.repository.database import Database
from app.repository.index.edge_lines import boilerplate_among
from app.repository.index.excerpts import Excerpts
from app.search.folding import fold
from app.search.gathering import Allowed, Index, gather
from app.search.latest import latest_conversation, latest_zone
from app.search.query import Query, read_off_the_loop
from app.search.ranking import Hit, rank
from app.search.request import QUERY_CHARS
from app.search.small_talk import damped, is_small_talk
from app.search.timing import Stopwatch
from app.text.boilerplate import edges_of, unwrapped
from app.text.noise import cleaned_request


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    degraded: list[str]
    query: Query
    # The passages that have been read already.
    excerpts: Excerpts
    # The query's by the local encoder, if the search made one.
    local_vector: Vectors | None = None
    allowed: Allowed = field(default_factory=dict)

    def at_least(self, score: float) -> list[Hit]:
        return [hit for hit in self.hits if hit.score >= score]


async def search(index: Index, question: Question, watch: Stopwatch) -> Ranking:
    query = await _read(index.database, question)
    if query.is_about_last_time and query.is_open_ended and not query.days:
        hits = await latest_conversation(index.database, question, question.now or now())
        return Ranking(hits, [], query, {})
    found = await gather(index, question, query, watch)
    hits = rank(
        found.candidates,
        found.matches,
        found.passages,
        open_ended=query.is_open_ended,
        broad=query.is_broad,
    )
    hits = fold(hits, found.routines, keep_numbers=query.is_broad)
    if is_small_talk(query.text):
        hits = damped(hits)
    watch.lap("rank")
    read = {(one.page.owner_id, one.number): one.excerpt for one in found.candidates if one.excerpt}
    return Ranking(hits, found.degraded, query, read, found.local_vector, found.allowed)


async def _read(database: Database, question: Question) -> Query:
    """The query as the owner's messages are read: without its wrapping, and on their calendar."""
    text, moment = question.query, question.now or now()
    if "\n" in text or text.startswith(("[", "<")) or len(text) > QUERY_CHARS:
        text = await asyncio.to_thread(cleaned_request, text)
        lines, boilerplate = await asyncio.to_thread(edges_of, text), set[int]()
        for owner_id in question.owner_ids if lines else ():
            async with database.store(owner_id) as store:
                boilerplate |= await boilerplate_among(store, lines)
        if boilerplate:
            text = await asyncio.to_thread(unwrapped, text, boilerplate)

    today = moment.astimezone(question.zone or UTC).date()
    query = await read_off_the_loop(text, today)
    if query.days and not question.zone:
        zone = await latest_zone(database, question.owner_ids[0], moment)
        their_today = moment.astimezone(zone).date()
        # A date alone is the day that it names, wherever the owner is.
        if their_today != today and moment.time() != time():
            return await read_off_the_loop(text, their_today)
    return query
