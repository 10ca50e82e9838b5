"""The keyword retriever, by the built-in BM25 or by an extension's."""

from collections.abc import Mapping

import numpy as np

from app.repository import bm25_extensions
from app.repository.bm25_extensions import Extension
from app.repository.database import Database
from app.repository.postings import Postings
from app.retrieval.bm25 import Scores, bm25, holding

# An extension gives only its best matches, and a filter is applied to those.
EXTENSION_MATCHES = 1_000


async def keyword_scores(
    database: Database,
    extension: Extension | None,
    owner_id: str,
    found: Postings,
    weights: Mapping[str, float],
) -> Scores:
    """About 1 for a passage that has every word of the query."""
    if extension is None:
        return bm25(found, weights)
    async with database.connection() as db:
        rows = await bm25_extensions.best(db, extension, owner_id, list(weights), EXTENSION_MATCHES)
    if not rows:
        return bm25(found, {})
    passages, roles, scores = map(np.array, zip(*rows, strict=True))
    # Its scale is its own, so the best match is given the share of the query that it holds.
    share = holding(found, weights).of(passages[[scores.argmax()]])
    return Scores.summed(passages, roles, scores * share / scores.max())
