"""Storing vectors, and finding the passages that lack them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.models import Role
from app.repository import jobs
from app.repository.database import Connection, owner_key
from app.repository.spaces import Spaces

# The end of the page that arrived just before, if it is of the same talk. The order of arrival
# never changes, so a deleted page is the lead-in of the next page to arrive, and of no other.
_LEAD_IN = """
    SELECT (SELECT text FROM passages
            WHERE owner = $1 AND number = earlier.number + earlier.passages - 1)
    FROM pages AS here, LATERAL (
        SELECT * FROM pages WHERE owner = $1 AND number < here.number ORDER BY number DESC LIMIT 1
    ) AS earlier
    WHERE here.owner = $1 AND here.number = passages.page
      AND earlier.conversation_id = here.conversation_id
      AND here.said_at - earlier.said_at BETWEEN '0' AND '1 hour'
"""

# The passages of the pages $2 that lack a vector of the space $3, or token vectors of the space $4.
_LACKING = """
    FROM passages, LATERAL (SELECT
        (SELECT space FROM vectors WHERE owner = $1 AND passage = number)
            IS DISTINCT FROM $3 AS needs_vector,
        (SELECT space FROM token_vectors WHERE owner = $1 AND passage = number)
            IS DISTINCT FROM $4 AND $4 IS NOT NULL AS needs_signs
    ) AS lacking
    WHERE owner = $1 AND page = ANY($2) AND (needs_vector OR needs_signs)
"""


@dataclass(frozen=True)
class Unembedded:
    number: int
    page: int
    text: str
    # What was said just before a short turn, which often makes no sense alone.
    lead_in: str
    needs_vector: bool


async def unembedded(
    connection: Connection, owner_id: str, pages: Sequence[int], spaces: Spaces, limit: int
) -> list[Unembedded]:
    """The newest pages' passages come first."""
    rows = await connection.fetch(
        f"""
        SELECT number, page, text,
               coalesce(CASE role WHEN {Role.TURN:d} THEN ({_LEAD_IN}) END, ''), needs_vector
        {_LACKING} ORDER BY page DESC LIMIT $5
        """,
        owner_key(owner_id),
        pages,
        spaces.passages.id,
        spaces.token_id,
        limit,
    )
    return [Unembedded(*row) for row in rows]


async def lacking(
    connection: Connection, owner_id: str, pages: Sequence[int], spaces: Spaces
) -> dict[int, int]:
    """The number of each passage that is unembedded, with its page's."""
    rows = await connection.fetch(
        f"SELECT number, page {_LACKING}",
        owner_key(owner_id),
        pages,
        spaces.passages.id,
        spaces.token_id,
    )
    return {row["number"]: row["page"] for row in rows}


async def save(
    connection: Connection,
    owner_id: str,
    spaces: Spaces,
    vectors: Mapping[int, bytes],
    signs: Mapping[int, bytes],
) -> None:
    """Store vectors (from `to_halfvec`) and token signs, each by its passage's number."""
    await connection.execute(
        """
        WITH new_vectors AS (
            INSERT INTO vectors (owner, passage, space, vector, lane)
            SELECT $1, passage, $2, vector,
                   (SELECT role / 2 FROM passages WHERE owner = $1 AND number = passage)
            FROM unnest($3::integer[], $4::halfvec[]) AS new (passage, vector)
            ON CONFLICT (owner, passage)
            DO UPDATE SET space = excluded.space, vector = excluded.vector
        )
        INSERT INTO token_vectors (owner, passage, space, signs)
        SELECT $1, passage, $5, signs
        FROM unnest($6::integer[], $7::bytea[]) AS new (passage, signs)
        ON CONFLICT (owner, passage) DO UPDATE SET space = excluded.space, signs = excluded.signs
        """,
        owner_key(owner_id),
        spaces.passages.id,
        list(vectors),
        list(vectors.values()),
        spaces.token_id,
        list(signs),
        list(signs.values()),
    )


async def drop_led_in_by(connection: Connection, owner_id: str, gone: Sequence[int]) -> None:
    """Drop the vectors that these deleted pages may have coloured, and queue them again."""
    rows = await connection.fetch(
        f"""
        WITH following AS (
            SELECT number FROM passages WHERE owner = $1 AND role = {Role.TURN:d}
            AND number = ANY(ARRAY(
                SELECT (SELECT min(number) FROM pages WHERE owner = $1 AND number > deleted)
                FROM unnest($2::integer[]) AS deleted
            ))
        ),
        whole AS (DELETE FROM vectors WHERE owner = $1 AND passage = ANY(ARRAY(TABLE following))),
        tokens AS (
            DELETE FROM token_vectors WHERE owner = $1 AND passage = ANY(ARRAY(TABLE following))
        )
        TABLE following
        """,
        owner_key(owner_id),
        gone,
    )
    await jobs.enqueue(connection, owner_id, "vectors", [page for (page,) in rows])
