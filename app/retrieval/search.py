"""One search of an owner's passages, with no LLM."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, Self

import numpy as np

from app.errors import ProviderError
from app.models import Filter, Lane, Question
from app.providers.base import Embedder, Vectors
from app.repository import candidates, postings
from app.repository.bm25_extensions import Extension
from app.repository.database import Database, to_halfvec
from app.repository.excerpts import Excerpt
from app.repository.spaces import Space
from app.retrieval.bm25 import holding
from app.retrieval.encoders import Encoders
from app.retrieval.keywords import keyword_scores
from app.retrieval.late import late_scores, weigh
from app.retrieval.ranking import Hit, Matches, rank
from app.retrieval.timing import Stopwatch
from app.retrieval.wording import read_query

# How many passages each retriever takes from each lane.
THOROUGH_DEPTHS = {Lane.OWN: 60, Lane.REPLY: 20, Lane.ABSTRACT: 20}
QUICK_DEPTHS = {Lane.OWN: 20, Lane.REPLY: 5, Lane.ABSTRACT: 5}
# Past this, a search goes on by keyword alone.
EMBEDDING_SECONDS = 5
# A question often follows a turn at once. It waits this long for that turn's vectors.
FRESH_VECTORS_SECONDS = 0.25
_POLL_SECONDS = 0.005


@dataclass(frozen=True, kw_only=True)
class Query:
    owner_id: str
    text: str
    filter: Filter = field(default_factory=Filter)
    now: datetime | None = None
    thorough: bool = True
    # `headers` searches abstracts alone.
    by: Literal["everything", "keywords", "meaning", "headers"] = "everything"

    @classmethod
    def of(cls, question: Question) -> Self:
        return cls(
            owner_id=question.owner_id,
            text=question.query,
            filter=question.filter,
            now=question.now,
            thorough=question.budget != "low",
        )


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    degraded: list[str]
    # What was looked up by keyword.
    terms: set[str]
    # The hits' passages, by number, if they have been read already.
    excerpts: Mapping[int, Excerpt] = field(default_factory=dict)

    def at_least(self, score: float) -> list[Hit]:
        return [hit for hit in self.hits if hit.score >= score]


@dataclass(frozen=True)
class Index:
    """What a search runs on."""

    database: Database
    encoders: Encoders
    # None for the built-in BM25.
    keyword_extension: Extension | None
    # False where a separate worker makes them, as it would seldom notice in time.
    awaits_vectors: bool


async def search(index: Index, query: Query, watch: Stopwatch) -> Ranking:
    database, encoders = index.database, index.encoders
    wording = read_query(query.text, (query.now or datetime.now(UTC)).date())
    by_meaning = query.by != "keywords"
    token_space = encoders.token_space if by_meaning and query.thorough else None
    local = encoders.local if token_space or (by_meaning and not encoders.remote) else None
    if local and not local.can_read(wording.text):
        local = token_space = None
    # The encoder runs in its thread while the keywords are looked up.
    read = wording.text if query.thorough else wording.gist
    encoding = local.encode_query(read) if local else None

    async with database.connection() as db:
        found = await postings.read(db, query.owner_id, [*wording.words, *wording.days])
    if not found.passages:
        return Ranking([], [], set(wording.words))
    weights = wording.weights(found)
    asked = {} if query.by == "meaning" else weights
    keyword = await keyword_scores(database, index.keyword_extension, query.owner_id, found, asked)
    dated, exact = holding(found, wording.days), holding(found, wording.identifiers)
    depths = THOROUGH_DEPTHS if query.thorough else QUICK_DEPTHS
    if query.by == "headers":
        depths = {Lane.ABSTRACT: depths[Lane.OWN]}
    leads, unfiltered = keyword.plus(dated).plus(exact), query.filter == Filter()
    by_keyword = {lane: leads.best(lane, n if unfiltered else None) for lane, n in depths.items()}
    watch.lap("keywords", terms=wording.words, dates=[day[1:] for day in wording.days])

    vector, tokens = None, None
    degraded: list[str] = []
    if encoding:
        encoded = await encoding
        tokens = weigh(encoded, weights)
        vector = tokens.centre if tokens else encoded.vector
    if by_meaning and encoders.remote:
        vector, degraded = await _ask_provider(encoders.remote, wording.text)
    if index.awaits_vectors and found.vectors_imminent and vector is not None:
        await _await_vectors(database, query.owner_id)
    watch.lap("encode")

    wanted = candidates.Wanted(
        owner_id=query.owner_id,
        filter=query.filter,
        depths=depths,
        by_keyword=by_keyword,
        vector=None if vector is None else to_halfvec(vector),
        space=None if vector is None else Space(encoders.name, len(vector)),
        token_space=token_space,
        with_text=not query.thorough,
    )
    async with database.connection() as db:
        pool = await candidates.find(db, wanted, found.passages)
    watch.lap("candidates", count=len(pool.number) if pool else 0)
    if not pool:
        return Ranking([], degraded, set(wording.words))

    numbers = np.array(pool.number)
    matches = Matches(
        keyword=keyword.of(numbers),
        late_interaction=late_scores(tokens, pool.signs)
        if tokens
        else np.full(len(numbers), np.nan),
        identifier=exact.of(numbers),
        date=np.minimum(dated.of(numbers), 1),
    )
    hits = rank(pool, matches, found.passages, open_ended=wording.is_open_ended)
    watch.lap("rank")
    return Ranking(hits, degraded, set(wording.words), pool.excerpts)


async def _await_vectors(database: Database, owner_id: str) -> None:
    give_up = time.monotonic() + FRESH_VECTORS_SECONDS
    while time.monotonic() < give_up:
        async with database.connection() as db:
            if not (await postings.read(db, owner_id, [])).vectors_imminent:
                return
        await asyncio.sleep(_POLL_SECONDS)


async def _ask_provider(provider: Embedder, text: str) -> tuple[Vectors | None, list[str]]:
    try:
        async with asyncio.timeout(EMBEDDING_SECONDS):
            return await provider.embed_query(text), []
    except TimeoutError:
        cause = f"{provider.name} did not answer in {EMBEDDING_SECONDS} seconds"
    except ProviderError as error:
        cause = str(error)
    return None, [f"vector search was skipped: {cause}"]
