"""The keyword retriever, by the built-in BM25 or by an extension's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.providers.base import Vectors
from app.repository.database import Database
from app.repository.index import bm25_extensions
from app.repository.index.postings import Postings
from app.search.bm25 import Scores, bm25, holding, other_forms
from app.search.query import Query

# An extension gives only its best matches, and a filter is applied to those.
EXTENSION_MATCHES = 1_000
# What another form of a word counts for, against 1 for the word as typed.
OTHER_FORM_WEIGHT = 0.7


class KeywordMatches(NamedTuple):
    """One owner's. Each is about 1 for a passage that has all that the query names."""

    keyword: Scores
    identifier: Scores
    date: Scores
    speaker: Scores

    def leads(self) -> Scores:
        """What proposes candidates. All that a speaker ever said does not."""
        return self.keyword.plus(self.date).plus(self.identifier)

    def of(self, passages: Sequence[int]) -> list[Vectors]:
        numbers = np.array(passages, dtype=np.int64)
        return [scores.of(numbers) for scores in self]


async def match_keywords(
    database: Database, owner_id: str, found: Postings, query: Query, weights: Mapping[str, float]
) -> KeywordMatches:
    if database.extension:
        as_typed = await _by_extension(database, owner_id, found, weights)
    else:
        as_typed = bm25(found, weights)
    return KeywordMatches(
        keyword=as_typed.plus(_other_forms(found, query, weights)),
        identifier=holding(found, query.identifiers),
        date=holding(found, query.days),
        speaker=holding(found, query.speakers),
    )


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
