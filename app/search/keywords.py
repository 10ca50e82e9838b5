"""The keyword retriever, by the built-in BM25 or by an extension's."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from app.domain.filters import EVERYTHING, Filter
from app.models.network import Column
from app.repository.database import Database
from app.repository.index import bm25_extensions
from app.repository.index.postings import Postings
from app.search.bm25 import Scores, bm25, holding, other_forms
from app.search.query import Query
from app.search.timing import off_the_loop_if

EXTENSION_MATCHES = 1_000
# What another form of a word counts for, against 1 for the word as typed.
OTHER_FORM_WEIGHT = 0.7
# Scoring this many entries takes about a millisecond.
_FEW_ENTRIES = 30_000

_T = TypeVar("_T")


class KeywordMatches(NamedTuple):
    """One owner's. Each is about 1 for a passage that has all that the query names."""

    keyword: Scores
    identifier: Scores
    date: Scores
    # What proposes candidates.
    leads: Scores

    def of(self, passages: Column) -> list[Column]:
        return [scores.of(passages) for scores in self[:-1]]


async def off_the_loop_if_many(found: Iterable[Postings], work: Callable[[], _T]) -> _T:
    entries = sum(len(own) for one in found for own in one.entries.values())
    return await off_the_loop_if(entries > _FEW_ENTRIES, work)


async def match_keywords(
    database: Database,
    owner_id: str,
    found: Postings,
    query: Query,
    weights: Mapping[str, float],
    nearby_days: Mapping[str, float],
    wanted: Filter,
) -> KeywordMatches:
    # An extension gives only its best matches, and a filter might pass none of those.
    is_served = database.extension and wanted == EVERYTHING
    given = await _by_extension(database, owner_id, found, weights) if is_served else None

    def match() -> KeywordMatches:
        keyword = (given or bm25(found, weights)).plus(_other_forms(found, query, weights))
        identifier, date = holding(found, query.identifiers), holding(found, query.days)
        leads = keyword.plus(date).plus(identifier).plus(holding(found, nearby_days))
        return KeywordMatches(keyword, identifier, date, leads)

    return await off_the_loop_if_many([found], match)


def _other_forms(found: Postings, query: Query, weights: Mapping[str, float]) -> Scores:
    """Always by the built-in BM25, as an extension would count a word and its stems twice."""
    stems = {term: query.keywords[term].stems for term in weights}
    entries = {term: other_forms(found, term, own) for term, own in stems.items() if own}
    lessened = {term: OTHER_FORM_WEIGHT * weights[term] for term in entries}
    return bm25(replace(found, entries=entries), lessened)


async def _by_extension(
    database: Database, owner_id: str, found: Postings, weights: Mapping[str, float]
) -> Scores:
    async with database.store(owner_id) as store:
        rows = await bm25_extensions.best(store, list(weights), EXTENSION_MATCHES)
    if not rows:
        return bm25(found, {})
    passages, parts, scores = map(np.array, zip(*rows, strict=True))
    # Its scale is its own, so the best match is given the share of the query that it holds.
    share = holding(found, weights).of(passages[[scores.argmax()]])
    return Scores.summed(passages, parts, scores * share / scores.max())
