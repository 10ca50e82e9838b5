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
from app.repository.index.excerpts import Excerpt, Excerpts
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
# Each is compared with all that is looked through.
_MAX_FOLLOWED = 24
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


class Sought(NamedTuple):
    """The `limit` statements with the most nearness to `point` plus `lean` times lasting."""

    point: HalfVector | None
    space: int
    least_nearness: float
    lean: float
    limit: int
    # How many of the owner's weightiest are looked through.
    among: int


async def for_search(
    store: Store,
    wanted: Filter,
    allowed: Sequence[int] | None,
    sought: Sought,
    first_passages: Sequence[int],
) -> tuple[list[Said], Excerpts]:
    """All the statements of the pages sought and of these, and later ones that may follow them.

    With them come their pages' first passages. `allowed` has the passages that pass a narrow
    filter. A wide one tests what is found, as it would take long to list its pages.
    """
    where = Where(wanted)
    rows = await store.rows(
        f"""
        WITH pool AS MATERIALIZED (
            SELECT page, passage, place, said_at, is_change, matter, lasting, point FROM (
                SELECT * FROM {_ALL if allowed is None else _OF_ALLOWED} {_WEIGHTIEST}
            ) AS weightiest WHERE space = $space
        ),
        bearing AS (
            SELECT passage FROM (
                SELECT page, passage, lasting, -(point <#> $point) AS nearness FROM pool OFFSET 0
            ) AS measured
            WHERE nearness >= $least_nearness AND {where.passes("page")}
            ORDER BY nearness + $lean * lasting DESC LIMIT $limit
        ),
        seeds AS MATERIALIZED (
            SELECT seed.* FROM (TABLE bearing UNION SELECT unnest($passages::integer[])) AS pages,
            LATERAL (
                SELECT * FROM statements WHERE owner = $owner AND passage = pages.passage OFFSET 0
            ) AS seed
        ),
        later AS (
            SELECT near.passage, near.place
            FROM (SELECT * FROM seeds ORDER BY weight DESC LIMIT {_MAX_FOLLOWED}) AS seed, LATERAL (
                SELECT * FROM (
                    SELECT page, passage, place, is_change, matter,
                           -(point <#> seed.point) AS nearness
                    FROM pool WHERE said_at >= seed.said_at AND passage <> seed.passage
                    AND seed.space = $space
                    AND (is_change OR lasting >= {SURE} AND matter = seed.matter) OFFSET 0
                ) AS measured
                WHERE nearness >= CASE
                    WHEN NOT is_change OR matter <> seed.matter THEN {NEAR_IF_SINGLE}
                    WHEN matter IN {SINGLE_MATTERS} THEN {NEAR_FOR_CHANGE_IF_SINGLE}
                    ELSE {NEAR_FOR_CHANGE} END AND {where.passes("page")}
                ORDER BY nearness DESC LIMIT 6
            ) AS near
            EXCEPT SELECT passage, place FROM seeds
        ),
        found AS (
            TABLE seeds UNION ALL SELECT one.* FROM later, LATERAL (
                SELECT * FROM statements
                WHERE owner = $owner AND passage = later.passage AND place = later.place OFFSET 0
            ) AS one
        )
        SELECT {excerpts.COLUMNS}, {_SAID} FROM {_WITH_PAGES}, LATERAL (
            SELECT * FROM passages WHERE owner = $owner AND number = one.passage OFFSET 0
        ) AS passage
        """,
        passages=first_passages,
        allowed=allowed,
        **sought._asdict(),
        **where.values,
    )
    split = len(Excerpt._fields)
    sources = {(store.owner_id, row[0]): Excerpt._make(row[:split]) for row in rows}
    return [_said(row[split:]) for row in rows], sources


def _said(row: Any) -> Said:
    # pgvector sends two short integers, and then the numbers.
    point = np.frombuffer(row[-1], ">f2", offset=4)
    return Said._make([*row[:6], Statement._make([*row[6:-1], point])])
