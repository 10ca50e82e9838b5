"""The statements that a search draws."""

from typing import NamedTuple

from pgvector import HalfVector

from app.domain.filters import Filter
from app.repository.index import excerpts
from app.repository.index.excerpts import Excerpt
from app.repository.index.narrowing import IS_ALLOWED, Allowed
from app.repository.index.statements import ALL, SEARCHED, WEIGHTIEST
from app.repository.pages.filters import Where
from app.repository.selects import Select

# Up to so many passages that a filter allows, their own weightiest statements are searched.
_FEW_ALLOWED = 2 * SEARCHED
_OF_ALLOWED = (
    f"(SELECT * FROM {ALL} AND passage = ANY($allowed::integer[]) OFFSET 0) AS own WHERE true"
)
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


def select(point: Point, wanted: Filter, allowed: Allowed | None) -> Select:
    """Rows of `Nearest`, with the passage's number for its source."""
    where = Where(wanted)
    are_few = allowed and allowed.is_narrow and allowed.count <= _FEW_ALLOWED
    return Select(
        f"""
        SELECT passage.number, {point.probe}, one.text, nearness, lasting, weight FROM (
            SELECT * FROM (
                SELECT page, text, -(point <#> $point) AS nearness, lasting, weight FROM (
                    SELECT * FROM {_OF_ALLOWED if are_few else ALL} {WEIGHTIEST}
                ) AS weightiest WHERE space = $space AND lasting > 0
                AND {IS_ALLOWED if allowed else "true"}
                ORDER BY (point <#> $point) - lasting / 4 OFFSET 0
            ) AS measured WHERE {where.passes("page")} LIMIT $limit
        ) AS one, {excerpts.HOLDING}
        """,
        {"point": point.vector, "space": point.space, "limit": point.limit}
        | {"among": SEARCHED}
        | (allowed.values if allowed else {})
        | where.values,
    )
