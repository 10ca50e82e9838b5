"""The statements that a search draws, and those that have changed what it shows."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from pgvector import HalfVector

from app.domain.filters import Filter
from app.repository.index import excerpts
from app.repository.index.excerpts import Excerpt
from app.repository.index.statements import ALL, SEARCHED, WEIGHTIEST
from app.repository.pages.filters import Where
from app.repository.store import Store

_OF_ALLOWED = f"""
    unnest($allowed::integer[]) AS allowed,
    LATERAL (SELECT * FROM {ALL} AND passage = allowed OFFSET 0) AS statements WHERE true
"""
_WITH_PAGES = """
    found AS one,
    LATERAL (SELECT * FROM pages WHERE owner = $owner AND number = one.page OFFSET 0) AS here
"""


class Nearest(NamedTuple):
    """A statement near a query, in the passage that holds it."""

    source: Excerpt
    id: UUID
    text: str
    nearness: float
    lasting: float
    weight: float


async def nearest(
    store: Store,
    wanted: Filter,
    allowed: Sequence[int] | None,
    point: HalfVector,
    space: int,
    limit: int,
) -> list[Nearest]:
    """`allowed` has the passages that pass a narrow filter. A wide one tests what is found."""
    where = Where(wanted)
    rows = await store.rows(
        f"""
        WITH found AS (
            SELECT * FROM (
                SELECT id, page, text, -(point <#> $point) AS nearness, lasting, weight FROM (
                    SELECT * FROM {ALL if allowed is None else _OF_ALLOWED} {WEIGHTIEST}
                ) AS weightiest WHERE space = $space AND lasting > 0
                ORDER BY (point <#> $point) - lasting / 4 OFFSET 0
            ) AS measured WHERE {where.passes("page")} LIMIT $limit
        )
        SELECT {excerpts.COLUMNS}, one.id, one.text, nearness, lasting, weight
        FROM {_WITH_PAGES}, {excerpts.HOLDING}
        """,
        point=point,
        space=space,
        limit=limit,
        among=SEARCHED,
        allowed=allowed,
        **where.values,
    )
    return [Nearest(excerpts.excerpt(store, row), *row[excerpts.WIDTH :]) for row in rows]


class Superseded(NamedTuple):
    page: int
    text: str
    # The later statement, in the passage that holds it.
    source: Excerpt
    later: str


async def superseded(store: Store, wanted: Filter, firsts: Sequence[int]) -> list[Superseded]:
    """The statements of the pages with these first passages, each with all that changed it."""
    where = Where(wanted)
    rows = await store.rows(
        f"""
        WITH RECURSIVE changed (seed_page, seed_text, id, steps) AS (
            SELECT page, text, id, 0 FROM unnest($firsts::integer[]) AS first,
            LATERAL (SELECT * FROM {ALL} AND passage = first OFFSET 0) AS seed
            UNION
            SELECT seed_page, seed_text, later, 1 FROM changed, LATERAL (
                SELECT later FROM statement_links
                WHERE owner = $owner AND earlier = changed.id AND effect <> 'repeats' OFFSET 0
            ) AS links
        ),
        found AS (
            SELECT seed_page, seed_text, page, text FROM changed,
            LATERAL (SELECT * FROM {ALL} AND id = changed.id OFFSET 0) AS later
            WHERE steps > 0 AND kind <> 'forget' AND {where.passes("later.page")}
        )
        SELECT {excerpts.COLUMNS}, seed_page, seed_text, one.text
        FROM {_WITH_PAGES}, {excerpts.HOLDING}
        """,
        firsts=firsts,
        **where.values,
    )
    return [Superseded(row[-3], row[-2], excerpts.excerpt(store, row), row[-1]) for row in rows]
