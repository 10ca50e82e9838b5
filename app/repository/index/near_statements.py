"""The statements that a search draws."""

from collections.abc import Sequence
from typing import NamedTuple

from pgvector import HalfVector

from app.domain.filters import Filter
from app.repository.index import excerpts
from app.repository.index.excerpts import Excerpt
from app.repository.index.statements import ALL, SEARCHED, WEIGHTIEST
from app.repository.pages.filters import Where
from app.repository.selects import Select

_OF_ALLOWED = f"""
    unnest($allowed::integer[]) AS allowed,
    LATERAL (SELECT * FROM {ALL} AND passage = allowed OFFSET 0) AS statements WHERE true
"""
NONE = Select("SELECT 0 AS number WHERE false")


class Point(NamedTuple):
    """What statements are looked for near."""

    # 0 for the query, and 1 for its chat.
    probe: int
    vector: HalfVector
    space: int
    limit: int


class Nearest(NamedTuple):
    """A statement near a point, in the passage that holds it."""

    source: Excerpt
    probe: int
    text: str
    nearness: float
    lasting: float
    weight: float


def select(point: Point, wanted: Filter, allowed: Sequence[int] | None) -> Select:
    """Rows of `Nearest`, with the passage's number for its source.

    `allowed` has the passages that pass a narrow filter. A wide one tests what is found.
    """
    where = Where(wanted)
    return Select(
        f"""
        SELECT passage.number, {point.probe}, one.text, nearness, lasting, weight FROM (
            SELECT * FROM (
                SELECT page, text, -(point <#> $point) AS nearness, lasting, weight FROM (
                    SELECT * FROM {ALL if allowed is None else _OF_ALLOWED} {WEIGHTIEST}
                ) AS weightiest WHERE space = $space AND lasting > 0
                ORDER BY (point <#> $point) - lasting / 4 OFFSET 0
            ) AS measured WHERE {where.passes("page")} LIMIT $limit
        ) AS one, {excerpts.HOLDING}
        """,
        {"point": point.vector, "space": point.space, "limit": point.limit}
        | {"among": SEARCHED, "allowed": allowed}
        | where.values,
    )
