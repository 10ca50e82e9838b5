"""Storing standing statements, and the links between them."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from pgvector import HalfVector

from app.domain.owners import OwnerEncoder
from app.domain.statements import Link, Statement
from app.repository.jobs import claims
from app.repository.pages import order
from app.repository.store import Store

# How many of an owner's weightiest statements are searched, and compared with a new one.
SEARCHED = 2_000
# A new one is also compared with so many that were said around the same time.
_AROUND = 100
# Of a statement's repeats, the first and so many of the last are read before all others.
_LAST_REPEATS = 6
_LINKS_LOCK = 0x67616D04

ALL = "statements WHERE owner = $owner"
WEIGHTIEST = "AND weight > 0 ORDER BY is_echo, weight DESC, said_at LIMIT $among"
# Of the row `one`. What `statement` reads is these, and then the point or NULL.
COLUMNS = ", ".join(f"one.{name}" for name in Statement._fields[:-1])
WIDTH = len(Statement._fields)
_NO_POINT = np.zeros(0, np.float16)
_OF_PAGES = f"""unnest($pages::integer[]) AS wanted, LATERAL (
    SELECT * FROM {ALL}
    AND passage = (SELECT first_passage FROM pages WHERE owner = $owner AND number = wanted)
    OFFSET 0
) AS one"""


def statement(row: Any) -> Statement:
    # pgvector sends two short integers, and then the numbers.
    point = np.frombuffer(row[WIDTH - 1], ">f2", offset=4) if row[WIDTH - 1] else _NO_POINT
    return Statement._make([*row[: WIDTH - 1], point])


class Locked(NamedTuple):
    encoder: OwnerEncoder
    # Whether any of the pages has statements already.
    were_read: bool


async def lock(store: Store, pages: Sequence[int]) -> Locked:
    """As `owners.hold`, and then keep out the owner's other workers.

    Else two workers would miss each other's statements, or wait for each other's jobs.
    """
    row = await store.row(
        f"""
        SELECT encoder, EXISTS (SELECT FROM {_OF_PAGES}),
               pg_advisory_xact_lock({_LINKS_LOCK}, hashtext(owner::text))
        FROM (SELECT owner, encoder FROM owners WHERE owner = $owner FOR KEY SHARE OFFSET 0) AS held
        """,
        pages=pages,
    )
    return Locked(OwnerEncoder(row[0]), row[1]) if row else Locked(OwnerEncoder.DEFAULT, False)


async def save(store: Store, by_page: Mapping[int, Sequence[Statement]]) -> None:
    """In place of those that these pages had. Needs `lock`."""
    new = [x._asdict() | {"point": HalfVector(x.point)} for own in by_page.values() for x in own]
    await store.each(
        """
        DELETE FROM statements WHERE owner = $owner
        AND passage = (SELECT first_passage FROM pages WHERE owner = $owner AND number = $page)
        """,
        ({"page": page} for page in by_page),
    )
    await store.each(
        f"""
        INSERT INTO statements (owner, passage, {", ".join(Statement._fields)})
        SELECT $owner, first_passage, {", ".join(f"${name}" for name in Statement._fields)}
        FROM pages WHERE owner = $owner AND number = $page AND passages > 0 ON CONFLICT DO NOTHING
        """,
        new,
    )
    # Else what opens each of a thousand messages would crowd out all that weighs less.
    await store.each(
        f"""
        WITH alike AS (
            SELECT id, said_at, page FROM {ALL} AND md5(gist) = md5($gist) AND NOT is_echo
            AND speaker IS NOT DISTINCT FROM $speaker AND kind = $kind
        )
        UPDATE statements SET is_echo = true WHERE owner = $owner AND id = ANY(ARRAY(
            SELECT id FROM alike ORDER BY said_at, page
            OFFSET 1 LIMIT greatest((SELECT count(*) FROM alike) - 1 - {_LAST_REPEATS}, 0)
        ))
        """,
        {(one["gist"], one["speaker"], one["kind"]): one for one in new}.values(),
    )


async def to_compare(store: Store, new: Sequence[Statement]) -> list[Statement]:
    """The stored statements that these may be linked with, themselves included."""
    around = f"SELECT id FROM {ALL} AND NOT is_echo AND said_at"
    rows = await store.rows(
        f"""
        SELECT {COLUMNS}, halfvec_send(point) FROM (
            (SELECT id FROM {ALL} {WEIGHTIEST})
            UNION ({around} <= $last ORDER BY said_at DESC LIMIT $around)
            UNION ({around} >= $first ORDER BY said_at LIMIT $around)
            UNION SELECT unnest($ids::uuid[])
        ) AS wanted, LATERAL (SELECT * FROM {ALL} AND id = wanted.id OFFSET 0) AS one
        """,
        among=SEARCHED,
        around=_AROUND + len(new),
        first=min(one.said_at for one in new),
        last=max(one.said_at for one in new),
        ids=[known for one in new for known in (one.id, *one.replaces)],
    )
    return list(map(statement, rows))


async def said_before(
    store: Store, one: Statement, least_nearness: float, limit: int
) -> list[Statement]:
    """Its speaker's nearest claims on earlier pages, each as it was last said."""
    rows = await store.rows(
        f"""
        SELECT * FROM (
            SELECT DISTINCT ON (gist) {COLUMNS}, NULL, point <#> $point AS distance FROM (
                SELECT * FROM (SELECT * FROM {ALL} {WEIGHTIEST}) AS weightiest
                WHERE CASE WHEN space = $space THEN -(point <#> $point) >= $least END
                  AND lasting > 0 AND speaker IS NOT DISTINCT FROM $speaker
                  AND (said_at, page) < ($said_at, $page) OFFSET 0
            ) AS one, LATERAL (
                SELECT * FROM pages WHERE owner = $owner AND number = one.page OFFSET 0
            ) AS near, (SELECT * FROM pages WHERE owner = $owner AND number = $page) AS here
            WHERE {order.SEEN_ALIKE} ORDER BY gist, one.said_at DESC, one.page DESC
        ) AS found ORDER BY distance LIMIT $limit
        """,
        among=SEARCHED,
        point=HalfVector(one.point),
        least=least_nearness,
        limit=limit,
        **{name: getattr(one, name) for name in ("space", "speaker", "said_at", "page")},
    )
    return list(map(statement, rows))


async def links_across(store: Store, new: Sequence[Statement], pages: Sequence[int]) -> list[Link]:
    """The stored links from these ids to statements of another space, outside these pages."""
    rows = await store.each(
        f"""
        SELECT earlier, later, effect FROM (
            SELECT *, later AS other FROM statement_links WHERE owner = $owner AND earlier = $id
            UNION ALL
            SELECT *, earlier FROM statement_links WHERE owner = $owner AND later = $id
        ) AS links WHERE (SELECT space <> $space AND page <> ALL($pages) FROM {ALL} AND id = other)
        """,
        ({"id": one.id, "space": one.space, "pages": pages} for one in new),
    )
    return list(map(Link._make, rows))


async def of_older_requests(
    store: Store, pages: Sequence[int], space: int
) -> tuple[list[Statement], list[Link]]:
    """On these pages, the requests to forget of another space, and what any such is linked to."""
    is_request = "kind = 'forget' AND space <> $space"
    rows = await store.rows(
        f"""
        SELECT {COLUMNS}, halfvec_send(point), links.*
        FROM {_OF_PAGES} LEFT JOIN LATERAL (
            SELECT earlier, later, effect FROM statement_links AS link
            WHERE owner = $owner AND earlier = one.id
            AND (SELECT {is_request} FROM {ALL} AND id = link.later)
            UNION ALL
            SELECT earlier, later, effect FROM statement_links
            WHERE owner = $owner AND later = one.id AND {is_request}
        ) AS links ON true
        WHERE {is_request} OR links.later IS NOT NULL
        """,
        pages=pages,
        space=space,
    )
    found = {one.id: one for one in map(statement, rows)}
    return list(found.values()), [Link._make(row[WIDTH:]) for row in rows if row["later"]]


async def save_links(store: Store, links: Sequence[Link]) -> None:
    await store.each(
        """
        INSERT INTO statement_links (owner, earlier, later, effect)
        VALUES ($owner, $earlier, $later, $effect) ON CONFLICT DO NOTHING
        """,
        (one._asdict() for one in links),
    )


async def by_id(store: Store, wanted: UUID) -> Statement | None:
    row = await store.row(
        f"SELECT {COLUMNS}, NULL FROM (SELECT * FROM {ALL} AND id = $id) AS one", id=wanted
    )
    return statement(row) if row else None


async def facts_of(store: Store, pages: Sequence[int]) -> list[Statement]:
    facts = f"SELECT {COLUMNS}, NULL FROM {_OF_PAGES} WHERE kind = 'fact'"
    rows = await store.rows(facts, pages=pages)
    return list(map(statement, rows))


async def drop_quoting(store: Store, pages: Sequence[int]) -> None:
    """Drop the statements that quote these pages, and queue their own pages to be read again."""
    quoting = await store.column(
        f"DELETE FROM {ALL} AND sources <> '{{}}' AND sources && $pages RETURNING page", pages=pages
    )
    if again := set(quoting) - set(pages):
        await claims.enqueue(store, "vectors", sorted(again))


async def drop_quotes_of(store: Store, page: int) -> None:
    """Drop this page's statements that quote another, and queue it to be read again."""
    if await store.column(
        f"DELETE FROM {ALL} AND sources <> '{{}}' AND page = $page RETURNING 1", page=page
    ):
        await claims.enqueue(store, "vectors", [page])


async def read_following_again(store: Store, pages: Sequence[int], turns: int) -> None:
    """Queue the turns that were said just after these new pages, but arrived before them."""
    following = await store.column(
        f"SELECT near.number {order.NEXT_OF_EACH} AND near.number < wanted",
        pages=pages,
        turns=turns,
    )
    if again := set(following) - set(pages):
        await claims.enqueue(store, "vectors", sorted(again))


async def turns_before(
    store: Store, pages: Sequence[int], turns: int, within: timedelta
) -> dict[int, list[tuple[int, str]]]:
    """For each turn, the numbers and openings of those just before it, nearest first."""
    rows = await store.rows(
        f"""
        SELECT wanted, near.number,
               (SELECT text FROM passages WHERE owner = $owner AND number = near.first_passage)
        FROM unnest($pages::integer[]) AS wanted,
        LATERAL (SELECT * FROM pages WHERE owner = $owner AND number = wanted OFFSET 0) AS here,
        LATERAL (SELECT * {order.BEFORE} LIMIT $turns) AS near
        WHERE here.kind = 'turn' AND near.kind = 'turn' AND near.passages > 0
          AND (here.conversation_id <> '' OR
               {order.SEEN_ALIKE} AND near.said_at >= here.said_at - $within::interval)
        ORDER BY {order.place("near", "DESC")}
        """,
        pages=pages,
        turns=turns,
        within=within,
    )
    found: dict[int, list[tuple[int, str]]] = {page: [] for page in pages}
    for page, number, opening in rows:
        found[page].append((number, opening))
    return found
