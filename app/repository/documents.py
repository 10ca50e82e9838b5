"""Documents. One is the set of an owner's pages that share a `document_id`."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from app.models import Turn
from app.repository.database import Connection, owner_key, to_json

# How many of the newest pages with one key prefix are looked at, and how many in all.
_PAGES_PER_PREFIX = 32
_PAGES_FOUND = 64

_PART = "id, number, idempotency_key, turn_number, said_at, tags"
# Sightings of the rows `page`.
_SIGHTING = """
    SELECT page.id, page.idempotency_key, coalesce(page.turn_number, 0), page.said_at,
           page.document_id, page.conversation_id, page.number = last.number, last.said_at
    FROM {pages} AS page, LATERAL (
        SELECT number, said_at FROM pages WHERE owner = $1 AND document_id = page.document_id
        ORDER BY number DESC LIMIT 1
    ) AS last
"""


class Part(NamedTuple):
    """A page of a document, without its text."""

    id: UUID
    number: int
    key: str | None
    turn_number: int | None
    said_at: datetime
    tags: list[str]


class Sighting(NamedTuple):
    """A page that was found by its key, and how its document ends."""

    id: UUID
    key: str
    turn_number: int
    said_at: datetime
    document_id: str
    # Empty for none.
    conversation_id: str
    is_last: bool
    last_said_at: datetime


async def parts(
    connection: Connection, owner_id: str, document_id: str, newest: int | None = None
) -> list[Part]:
    """In order of arrival."""
    rows = await connection.fetch(
        f"""
        SELECT {_PART} FROM pages
        WHERE owner = $1 AND document_id = $2 ORDER BY number DESC LIMIT $3
        """,
        owner_key(owner_id),
        document_id,
        newest,
    )
    return [Part(*row) for row in reversed(rows)]


async def last_part(connection: Connection, owner_id: str, document_id: str) -> Part | None:
    """In the document's own order, which after an edit is not that of arrival."""
    row = await connection.fetchrow(
        f"""
        SELECT {_PART} FROM pages WHERE owner = $1 AND document_id = $2
        ORDER BY coalesce(turn_number, 0) DESC, number DESC LIMIT 1
        """,
        owner_key(owner_id),
        document_id,
    )
    return Part(*row) if row else None


async def sightings(
    connection: Connection, owner_id: str, prefixes: Sequence[str], *, only_last: bool = False
) -> list[Sighting]:
    """Pages whose keys start with one of these: by the order of the prefixes, then newest first."""
    keyed = f"""
        unnest($2::text[]) AS prefix, LATERAL (
            SELECT * FROM (
                SELECT {_PART}, document_id, conversation_id FROM pages WHERE owner = $1
                AND idempotency_key > prefix AND idempotency_key < prefix || '~' OFFSET 0
            ) AS keyed
            WHERE document_id IS NOT NULL ORDER BY number DESC LIMIT {_PAGES_PER_PREFIX}
        )
    """
    where = "WHERE page.number = last.number" if only_last else ""
    rows = await connection.fetch(
        f"{_SIGHTING.format(pages=keyed)} {where} LIMIT {_PAGES_FOUND}",
        owner_key(owner_id),
        prefixes,
    )
    return [Sighting(*row) for row in rows]


async def recent_ends(connection: Connection, owner_id: str, prefix: str) -> list[Sighting]:
    """Those of the owner's newest pages that end a document and have a key that starts so."""
    newest = f"(SELECT * FROM pages WHERE owner = $1 ORDER BY number DESC LIMIT {_PAGES_FOUND})"
    rows = await connection.fetch(
        f"""
        {_SIGHTING.format(pages=newest)}
        WHERE page.number = last.number AND starts_with(page.idempotency_key, $2)
        ORDER BY page.number DESC
        """,
        owner_key(owner_id),
        prefix,
    )
    return [Sighting(*row) for row in rows]


async def make_conversation(connection: Connection, owner_id: str, document_id: str) -> None:
    """Make the document's id its pages' `conversation_id`."""
    await connection.execute(
        "UPDATE pages SET conversation_id = $2 WHERE owner = $1 AND document_id = $2",
        owner_key(owner_id),
        document_id,
    )


async def relabel(connection: Connection, owner_id: str, turns: dict[int, Turn]) -> None:
    """Give the pages with these numbers the turns' keys, places, times, tags and metadata."""
    rows = [
        (number, t.idempotency_key, t.turn_number, t.said_at, to_json(t.tags), to_json(t.metadata))
        for number, t in turns.items()
    ]
    await connection.execute(
        """
        UPDATE pages SET idempotency_key = key, turn_number = place, said_at = time,
            metadata = new.metadata, tags = ARRAY(SELECT json_array_elements_text(new.tags))
        FROM unnest(
            $2::integer[], $3::text[], $4::integer[], $5::timestamptz[], $6::json[], $7::json[]
        ) AS new (number, key, place, time, tags, metadata)
        WHERE owner = $1 AND pages.number = new.number AND (
            idempotency_key, turn_number, said_at, to_jsonb(pages.tags), pages.metadata::text
        ) IS DISTINCT FROM (key, place, time, new.tags::jsonb, new.metadata::text)
        """,
        owner_key(owner_id),
        *zip(*rows, strict=True),
    )
