"""What an abstract is written from, and dropping it when any of that is forgotten."""

from collections.abc import Sequence
from uuid import UUID

from app.models import Page, Role
from app.repository import jobs, order, pages, postings
from app.repository.database import Connection, owner_key

EARLIER_TURNS = 2

# The turns just before the page `here`. Tags can decide who sees a page, so they must be the same.
_EARLIER = f"""
    SELECT * FROM (SELECT * {order.BEFORE} LIMIT {EARLIER_TURNS}) AS near
    WHERE tags @> here.tags AND tags <@ here.tags
      AND document_id IS NOT DISTINCT FROM here.document_id
"""


async def with_earlier_turns(connection: Connection, owner_id: str, page: int) -> list[Page]:
    """In the order said, so the page itself comes last. Empty if it is gone."""
    rows = await connection.fetch(
        f"""
        SELECT {pages.COLUMNS}
        FROM pages AS here, LATERAL (({_EARLIER}) UNION ALL SELECT here.*) AS pages
        WHERE here.owner = $1 AND here.number = $2
        ORDER BY {order.place("pages")}
        """,
        owner_key(owner_id),
        page,
    )
    return [pages.from_row(owner_id, row) for row in rows]


async def note_sources(connection: Connection, owner_id: str, page_ids: Sequence[UUID]) -> None:
    """Record that these pages' abstracts draw on the turns now before them. Lock the owner."""
    await connection.execute(
        f"""
        INSERT INTO abstract_sources (owner, page, source)
        SELECT $1, here.number, earlier.number FROM unnest($2::uuid[]) AS wanted,
            LATERAL (SELECT * FROM pages WHERE owner = $1 AND id = wanted OFFSET 0) AS here,
            LATERAL ({_EARLIER}) AS earlier
        ON CONFLICT DO NOTHING
        """,
        owner_key(owner_id),
        page_ids,
    )


async def drop_written_from(connection: Connection, owner_id: str, gone: Sequence[int]) -> None:
    """Drop the abstracts that drew on these deleted pages, and queue them to be written again.

    The caller holds `owners.lock_for_deletion`.
    """
    row = await connection.fetchrow(
        f"""
        WITH tainted AS (
            UPDATE pages SET summary = NULL, headers = NULL, abstract_model = NULL
            WHERE owner = $1 AND number = ANY(ARRAY(
                SELECT page FROM abstract_sources WHERE owner = $1 AND source = ANY($2)
            ))
            RETURNING number
        ),
        sources AS (
            DELETE FROM abstract_sources WHERE owner = $1 AND page = ANY(ARRAY(TABLE tainted))
        ),
        parts AS (
            DELETE FROM passages WHERE owner = $1 AND page = ANY(ARRAY(TABLE tainted))
            AND role IN ({Role.SUMMARY:d}, {Role.HEADERS:d})
            RETURNING number, terms
        )
        UPDATE owners SET
            passages = passages - (SELECT count(*) FROM parts),
            terms = terms - (SELECT coalesce(sum(terms), 0) FROM parts)
        WHERE owner = $1 AND EXISTS (TABLE tainted)
        RETURNING ARRAY(TABLE tainted), ARRAY(SELECT number FROM parts)
        """,
        owner_key(owner_id),
        gone,
    )
    if row:
        await postings.remove(connection, owner_id, row[1])
        await jobs.enqueue(connection, owner_id, "abstract", row[0])
