"""Putting a query into each form in which passages are compared with it."""

import asyncio
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass

from app.domain.errors import ProviderError
from app.domain.research import Question
from app.providers.base import Vectors
from app.providers.embedding import Embedder
from app.providers.local import Encoded
from app.repository.database import Database
from app.repository.index.postings import Postings
from app.search.index import Index
from app.search.keywords import KeywordMatches, match_keywords, off_the_loop_if_many
from app.search.late_interaction import QueryTokens, query_vector, weigh
from app.search.query import Query
from app.search.timing import side_by_side

# Past this, a search goes on by keyword alone.
EMBEDDING_SECONDS = 5


@dataclass
class Probe:
    """The query or its chat."""

    query: Query
    # Of its words. They sum to 1, and `specificity` is what they summed to before.
    weights: dict[str, float]
    specificity: float
    # By owner.
    keywords: dict[str, KeywordMatches]
    tokens: QueryTokens | None = None
    # It leans towards the rare words, and the plain one does not.
    vector: Vectors | None = None
    plain_vector: Vectors | None = None
    # For statements.
    point: Vectors | None = None


def start_encoding(
    index: Index, question: Question, query: Query, is_chat: bool
) -> Awaitable[Encoded] | None:
    local = index.encoders.local
    if question.by == "keywords" or not local or local.unreadable(query.text):
        return None
    return local.encode_query(query.gist if is_chat or question.budget == "low" else query.text)


async def keyword_probe(
    database: Database,
    question: Question,
    query: Query,
    owners: Mapping[str, Postings],
    nearby: Mapping[str, float],
) -> Probe:
    # From all the owners' statistics together, so that their scores are on one scale.
    every = list(owners.values())
    weights = await off_the_loop_if_many(every, lambda: query.weights(every))
    total = sum(weights.values())
    weights = {word: weight / total for word, weight in weights.items()}
    asked = {} if question.by == "meaning" else weights
    matched = await side_by_side(
        match_keywords(database, *owner, query, asked, nearby, question.wanted)
        for owner in owners.items()
    )
    return Probe(query, weights, total, dict(zip(owners, matched, strict=True)))


async def add_vectors(
    index: Index, question: Question, probe: Probe, encoding: Awaitable[Encoded] | None
) -> str | None:
    """Returns why the provider's vector is missing, if it is."""
    if question.by == "keywords":
        return None
    encoded = await encoding if encoding else None
    if encoded:
        probe.tokens = weigh(encoded, probe.weights)
        probe.vector, probe.plain_vector = query_vector(encoded, probe.tokens), encoded.vector
    probe.point = index.judge.point(probe.query.text, encoded.vector if encoded else None)
    if not index.encoders.remote:
        return None
    probe.vector, fault = await _ask_provider(index.encoders.remote, probe.query.text)
    probe.plain_vector = probe.vector
    return fault


async def _ask_provider(provider: Embedder, text: str) -> tuple[Vectors | None, str | None]:
    try:
        async with asyncio.timeout(EMBEDDING_SECONDS):
            return await provider.embed_query(text), None
    except TimeoutError:
        cause = f"{provider.name} did not answer in {EMBEDDING_SECONDS} seconds"
    except ProviderError as error:
        cause = str(error)
    return None, f"vector search was skipped: {cause}"
