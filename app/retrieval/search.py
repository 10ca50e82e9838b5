"""One search of an owner's passages, with no LLM."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from app.errors import ProviderError
from app.models import Filter, Role
from app.providers.base import Vectors
from app.providers.local import Encoded
from app.repository import candidates, postings
from app.repository.database import Database, to_halfvec
from app.repository.vectors import Space
from app.retrieval import dates
from app.retrieval.bm25 import bm25, holding_any, idf
from app.retrieval.encoders import Encoders
from app.retrieval.late import late_scores
from app.retrieval.ranking import Hit, rank
from app.retrieval.terms import terms
from app.retrieval.timing import Stopwatch

# A long query is usually a transcript, and its question comes last.
QUERY_CHARS = 1_000
# Past this, a search goes on by keyword alone.
EMBEDDING_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class Query:
    owner_id: str
    text: str
    filter: Filter = field(default_factory=Filter)
    now: datetime | None = None
    thorough: bool = True
    by: Literal["everything", "keywords", "meaning", "headers"] = "everything"


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    degraded: list[str]


async def search(database: Database, encoders: Encoders, query: Query, watch: Stopwatch) -> Ranking:
    text = query.text[-QUERY_CHARS:]
    by_meaning = query.by != "keywords"
    late = by_meaning and query.thorough and encoders.token_space is not None
    local = encoders.local if late or (by_meaning and not encoders.remote) else None
    encoding = local.encode_query(text) if local else None

    words = list(dict.fromkeys(terms(text)))
    days = dates.asked_about(text, (query.now or datetime.now(UTC)).date())
    async with database.connection() as db:
        found = await postings.read(db, query.owner_id, words + days)
    if not found.passages:
        return Ranking([], [])
    weights = {word: idf(found, word) for word in words}
    keyword = bm25(found, {} if query.by == "meaning" else weights)
    seeds = bm25(found, weights | {day: idf(found, day) for day in days}) if days else keyword
    watch.lap("keywords", terms=words, dates=[day[1:] for day in days])

    encoded = await encoding if encoding else None
    vector, degraded = await _vector(encoders, text, encoded) if by_meaning else (None, [])
    watch.lap("encode")

    depth = 50 if query.thorough else 25
    role = Role.HEADERS if query.by == "headers" else None
    wanted = candidates.Wanted(
        owner_id=query.owner_id,
        filter=query.filter,
        by_keyword=seeds.best(depth if query.filter == Filter() and not role else None),
        vector=None if vector is None else to_halfvec(vector),
        space=None if vector is None else Space(encoders.name, len(vector)),
        token_space=encoders.token_space if late else None,
        depth=depth,
        with_neighbours=5 if query.thorough else 2,
        role=role,
    )
    async with database.connection() as db:
        pool = await candidates.find(db, wanted, found.passages)
    watch.lap("candidates", count=len(pool))
    if not pool:
        return Ranking([], degraded)

    numbers = np.array([one.number for one in pool], dtype=np.int32)
    signals = {
        "keyword": keyword.of(numbers),
        "vector": np.array([one.cosine for one in pool], dtype=np.float32),
        "late_interaction": late_scores(encoded, weights, [one.signs for one in pool])
        if late and encoded
        else np.full(len(pool), np.nan, dtype=np.float32),
        "date": holding_any(found, days).of(numbers),
    }
    hits = rank(pool, signals)
    watch.lap("rank")
    return Ranking(hits, degraded)


async def _vector(
    encoders: Encoders, text: str, encoded: Encoded | None
) -> tuple[Vectors | None, list[str]]:
    if not encoders.remote:
        return encoded.vector if encoded else None, []
    try:
        async with asyncio.timeout(EMBEDDING_SECONDS):
            return await encoders.remote.embed_query(text), []
    except TimeoutError:
        cause = f"{encoders.name} did not answer in {EMBEDDING_SECONDS} seconds"
    except ProviderError as error:
        cause = str(error)
    return None, [f"vector search was skipped: {cause}"]
