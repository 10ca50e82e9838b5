"""Storing standing statements, and reading those that a profile or a search may show."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from pgvector import HalfVector

from app.domain.filters import EVERYTHING, Filter
from app.domain.statements import (
    NEAR_FOR_CHANGE,
    NEAR_FOR_CHANGE_IF_SINGLE,
    NEAR_IF_SINGLE,
    SINGLE_MATTERS,
    SURE,
    Statement,
)
from app.repository.index import excerpts
from app.repository.index.excerpts import Excerpt
from app.repository.pages import order
from app.repository.pages.filters import Where
from app.repository.store import Rows, Store

_NEW = Rows(
    "new",
    page="integer",
    place="integer",
    speaker="text",
    text="text",
    tokens="integer",
    gist="text",
    lasting="real",
    weight="real",
    is_change="boolean",
    matter="text",
    space="integer",
    point="halfvec",
)
# How many of an owner's weightiest statements a search looks through.
SEARCHED = 2_000
_ALL = "statements WHERE owner = $owner"
_OF_ALLOWED = f"""
    unnest($allowed::integer[]) AS allowed,
    LATERAL (SELECT * FROM {_ALL} AND passage = allowed OFFSET 0) AS statements WHERE true
"""
_WEIGHTIEST = "AND weight > 0 ORDER BY is_echo, weight DESC, said_at LIMIT $among"
_OWN = ", ".join(f"one.{name}" for name in Statement._fields[:-1])
_SAID = f"""
    one.passage, here.number, here.id, here.said_at, here.utc_offset, here.in_profile,
    {_OWN}, halfvec_send(one.point)
"""
_WITH_PAGES = """
    found AS one,
    LATERAL (SELECT * FROM pages WHERE owner = $owner AND number = one.page OFFSET 0) AS here
"""


class Said(NamedTuple):
    """A statement, with its page's first passage, number, id and time."""

    passage: int
    page: int
    page_id: UUID
    said_at: datetime
    utc_offset: int
    in_profile: bool | None
    statement: Statement

    @property
    def when(self) -> tuple[datetime, int, int]:
        return self.said_at, self.page, self.statement.place


class Pinned(NamedTuple):
    passage: int
    page: int
    page_id: UUID
    said_at: datetime
    utc_offset: int
    speaker: str | None
    text: str


async def save(store: Store, by_page: Mapping[int, Sequence[Statement]]) -> None:
    """In place of those that these pages had. Needs a transaction."""
    await store.each(
        """
        DELETE FROM statements WHERE owner = $owner
        AND passage = (SELECT first_passage FROM pages WHERE owner = $owner AND number = $page)
        """,
        ({"page": page} for page in by_page),
    )
    new = [
        one._asdict() | {"page": page, "point": HalfVector(one.point)}
        for page, statements in by_page.items()
        for one in statements
    ]
    if not new:
        return
    await store.run(
        f"""
        INSERT INTO statements (owner, passage, said_at, {_NEW.columns})
        SELECT $owner, here.first_passage, here.said_at, new.* FROM {_NEW.table}, LATERAL (
            SELECT * FROM pages WHERE owner = $owner AND number = new.page AND passages > 0 OFFSET 0
        ) AS here ON CONFLICT DO NOTHING
        """,
        **_NEW.values(new),
    )
    # Else what opens each of a thousand messages would crowd out all that weighs less.
    await store.each(
        """
        WITH alike AS (
            SELECT passage, place, said_at, page FROM statements
            WHERE owner = $owner AND weight > 0 AND NOT is_echo AND weight = $weight
              AND text = $text AND speaker IS NOT DISTINCT FROM $speaker
            FOR UPDATE SKIP LOCKED
        )
        UPDATE statements SET is_echo = true FROM (
            SELECT passage, place FROM alike ORDER BY said_at, page
            OFFSET 1 LIMIT greatest((SELECT count(*) FROM alike) - 2, 0)
        ) AS echo
        WHERE owner = $owner AND statements.passage = echo.passage AND statements.place = echo.place
        """,
        new,
    )


async def for_profile(store: Store, wanted: Filter, weightiest: int, changes: int) -> list[Said]:
    """The weightiest statements and the newest changes."""
    where = Where(wanted)
    # `IS TRUE` has the planner look pages up in a hash, and not scan them for each statement.
    passes = f"(page IN (SELECT number FROM {where.pages})) IS TRUE"
    own = _ALL if wanted == EVERYTHING else f"{_ALL} AND {passes}"
    rows = await store.rows(
        f"""
        WITH found AS (
            SELECT DISTINCT ON (passage, place) * FROM (
                (SELECT * FROM {own} {_WEIGHTIEST})
                UNION ALL
                (SELECT * FROM {own} AND is_change AND NOT is_echo
                 ORDER BY said_at DESC LIMIT $changes)
            ) AS either
        )
        SELECT {_SAID} FROM {_WITH_PAGES} WHERE here.in_profile IS NOT false
        """,
        among=weightiest,
        changes=changes,
        **where.values,
    )
    return list(map(_said, rows))


async def pinned(store: Store, wanted: Filter, limit: int, chars: int) -> list[Pinned]:
    """The newest pages that were put in the profile, each with the start of its owner's words.

    Where the owner said nothing, the words are the first that anyone said.
    """
    where = Where(wanted)
    rows = await store.rows(
        f"""
        SELECT first_passage, number, id, said_at, utc_offset, said.*
        FROM (
            SELECT * FROM pages WHERE owner = $owner AND in_profile AND {where.sql}
            ORDER BY said_at DESC, number DESC LIMIT $limit
        ) AS here, LATERAL (
            SELECT speaker, left(text, $chars)
            FROM ROWS FROM (json_to_recordset(messages) AS (role text, speaker text, text text))
                WITH ORDINALITY AS message (role, speaker, text, place)
            WHERE text ~ '\\S' ORDER BY role <> 'user', place LIMIT 1
        ) AS said
        """,
        limit=limit,
        chars=chars,
        **where.values,
    )
    return list(map(Pinned._make, rows))


async def said_before(
    store: Store, pages: Sequence[int], turns: int, within: timedelta
) -> dict[int, list[str]]:
    """For each page, the openings of its conversation's turns just before it, nearest first."""
    rows = await store.rows(
        f"""
        SELECT wanted, ARRAY(
            SELECT (SELECT text FROM passages WHERE owner = $owner AND number = near.first_passage)
            FROM (SELECT * {order.BEFORE} LIMIT $turns) AS near
            WHERE near.said_at >= here.said_at - $within::interval AND near.passages > 0
        )
        FROM unnest($pages::integer[]) AS wanted,
        LATERAL (SELECT * FROM pages WHERE owner = $owner AND number = wanted OFFSET 0) AS here
        """,
        pages=pages,
        turns=turns,
        within=within,
    )
    return dict(rows)


class Nearest(NamedTuple):
    """A statement near a query, in the passage that holds it."""

    source: Excerpt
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
                SELECT page, text, -(point <#> $point) AS nearness, lasting, weight FROM (
                    SELECT * FROM {_ALL if allowed is None else _OF_ALLOWED} {_WEIGHTIEST}
                ) AS weightiest WHERE space = $space
                ORDER BY (point <#> $point) - lasting / 4 OFFSET 0
            ) AS measured WHERE {where.passes("page")} LIMIT $limit
        )
        SELECT {excerpts.COLUMNS}, one.text, nearness, lasting, weight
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
    """The statements of the pages with these first passages that a later one may have changed."""
    where = Where(wanted)
    rows = await store.rows(
        f"""
        WITH pool AS MATERIALIZED (
            SELECT * FROM (SELECT * FROM {_ALL} {_WEIGHTIEST}) AS weightiest
            WHERE is_change OR lasting >= {SURE} AND matter IN {SINGLE_MATTERS}
        ),
        found AS (
            SELECT seed.page AS seed_page, seed.text AS seed_text, later.*
            FROM unnest($firsts::integer[]) AS first,
            LATERAL (
                SELECT * FROM {_ALL} AND passage = first AND lasting >= {SURE} OFFSET 0
            ) AS seed,
            LATERAL (
                SELECT page, text FROM pool
                WHERE (said_at, page) > (seed.said_at, seed.page) AND gist <> seed.gist
                AND speaker IS NOT DISTINCT FROM seed.speaker AND CASE
                    WHEN space <> seed.space OR NOT is_change AND matter <> seed.matter THEN false
                    WHEN NOT is_change OR matter <> seed.matter
                        THEN -(point <#> seed.point) >= {NEAR_IF_SINGLE}
                    WHEN matter IN {SINGLE_MATTERS}
                        THEN -(point <#> seed.point) >= {NEAR_FOR_CHANGE_IF_SINGLE}
                    ELSE -(point <#> seed.point) >= {NEAR_FOR_CHANGE} END
                AND {where.passes("page")} ORDER BY said_at DESC LIMIT 2
            ) AS later
        )
        SELECT {excerpts.COLUMNS}, seed_page, seed_text, one.text
        FROM {_WITH_PAGES}, {excerpts.HOLDING}
        """,
        firsts=firsts,
        among=SEARCHED,
        **where.values,
    )
    return [Superseded(row[-3], row[-2], excerpts.excerpt(store, row), row[-1]) for row in rows]


def _said(row: Any) -> Said:
    # pgvector sends two short integers, and then the numbers.
    point = np.frombuffer(row[-1], ">f2", offset=4)
    return Said._make([*row[:6], Statement._make([*row[6:-1], point])])
