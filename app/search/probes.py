"""Putting a query into each form in which passages are compared with it."""

import asyncio
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field

from app.domain.errors import ProviderError
from app.domain.research import Question
from app.providers.base import Vectors
from app.providers.embedding import Embedder
from app.providers.local import Encoded
from app.repository.database import Database
from app.repository.index.postings import Postings
from app.repository.index.spaces import Space
from app.search.keywords import KeywordMatches, match_keywords, off_the_loop_if_many
from app.search.late_interaction import QueryTokens, query_vector, weigh
from app.search.query import Query
from app.search.readers import Reader
from app.search.request import Request
from app.search.timing import side_by_side

# Past this, a search goes on by keyword alone.
EMBEDDING_SECONDS = 5


@dataclass(frozen=True)
class Meaning:
    """A query as one reader sees it."""

    tokens: QueryTokens | None
    # It leans towards the rare words, and the plain one does not.
    vector: Vectors | None
    plain_vector: Vectors | None
    space: Space | None
    # For statements.
    point: Vectors


@dataclass(frozen=True)
class Probe:
    """The query or its chat."""

    query: Query
    # Of its words. They sum to 1, and `specificity` is what they summed to before.
    weights: dict[str, float]
    specificity: float
    # By owner.
    keywords: dict[str, KeywordMatches]
    meanings: dict[Reader, Meaning] = field(default_factory=dict)


class Encodings:
    """A request's query and chat, each encoded once by each reader, in the encoder's threads."""

    def __init__(self, question: Question, request: Request) -> None:
        self._question, self._request = question, request
        self._started: dict[Reader, list[Awaitable[Encoded] | None]] = {}

    def start(self, reader: Reader) -> list[Awaitable[Encoded] | None]:
        if reader not in self._started:
            self._started[reader] = [self._start(reader, one) for one in self._request.queries]
        return self._started[reader]

    def _start(self, reader: Reader, query: Query) -> Awaitable[Encoded] | None:
        local, question = reader.encoders.local, self._question
        if question.by == "keywords" or not local or local.unreadable(query.text):
            return None
        is_brief = query is self._request.chat or question.budget == "low"
        return local.encode_query(query.gist if is_brief else query.text)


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


async def add_meaning(
    probe: Probe, reader: Reader, encoding: Awaitable[Encoded] | None
) -> str | None:
    """Returns why the provider's vector is missing, if it is."""
    tokens = vector = plain = fault = None
    if encoding:
        encoded = await encoding
        tokens = weigh(encoded, probe.weights)
        vector, plain = query_vector(encoded, tokens), encoded.vector
    point = reader.judge.point(probe.query.text, plain)
    if remote := reader.encoders.remote:
        vector, fault = await _ask_provider(remote, probe.query.text)
        plain = vector
    space = None if vector is None else reader.encoders.space(len(vector))
    probe.meanings[reader] = Meaning(tokens, vector, plain, space, point)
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
