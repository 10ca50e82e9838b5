"""Documents. One is the set of an owner's pages that share a `document_id`."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from app.models import Turn
from app.repository.database import Connection, owner_key, to_json

# How many of the newest pages with one key prefix are looked at, and how many in all.
_PAGES_PER_PREFIX = 32
_PAGES_FOUND = 64


class Part(NamedTuple):
    """A page of a document, without its text."""

    number: int
    key: str | None
    turn_number: int | None
    tags: list[str]


class Sighting(NamedTuple):
    # Which of the prefixes its key has.
    place: int
    document_id: str
    is_last: bool


async def parts(
    connection: Connection, owner_id: str, document_id: str, newest: int | None = None
) -> list[Part]:
    """In order of arrival."""
    rows = await connection.fetch(
        """
        SELECT number, idempotency_key, turn_number, tags FROM pages
        WHERE owner = $1 AND document_id = $2 ORDER BY number DESC LIMIT $3
        """,
        owner_key(owner_id),
        document_id,
        newest,
    )
    return [Part(*row) for row in reversed(rows)]


async def page_ids(connection: Connection, owner_id: str, numbers: Sequence[int]) -> list[UUID]:
    rows = await connection.fetch(
        "SELECT id FROM pages WHERE owner = $1 AND number = ANY($2)", owner_key(owner_id), numbers
    )
    return [page_id for (page_id,) in rows]


async def sightings(
    connection: Connection, owner_id: str, prefixes: Sequence[str]
) -> list[Sighting]:
    """Pages whose keys start with one of these: by the order of the prefixes, then newest first."""
    rows = await connection.fetch(
        f"""
        SELECT place - 1, document_id, number = (
            SELECT max(number) FROM pages WHERE owner = $1 AND document_id = page.document_id
        )
        FROM unnest($2::text[]) WITH ORDINALITY AS wanted (prefix, place), LATERAL (
            SELECT * FROM (
                SELECT document_id, number FROM pages WHERE owner = $1
                AND idempotency_key > prefix AND idempotency_key < prefix || '~' OFFSET 0
            ) AS keyed
            WHERE document_id IS NOT NULL ORDER BY number DESC LIMIT {_PAGES_PER_PREFIX}
        ) AS page
        LIMIT {_PAGES_FOUND}
        """,
        owner_key(owner_id),
        prefixes,
    )
    return [Sighting(*row) for row in rows]


async def relabel(connection: Connection, owner_id: str, turns: dict[int, Turn]) -> None:
    """Give the pages with these numbers the turns' keys, places, tags and metadata."""
    rows = [
        (number, turn.idempotency_key, turn.turn_number, to_json(turn.tags), to_json(turn.metadata))
        for number, turn in turns.items()
    ]
    await connection.execute(
        """
        UPDATE pages SET idempotency_key = key, turn_number = place, metadata = new.metadata,
                         tags = ARRAY(SELECT json_array_elements_text(new.tags))
        FROM unnest($2::integer[], $3::text[], $4::integer[], $5::json[], $6::json[])
            AS new (number, key, place, tags, metadata)
        WHERE owner = $1 AND pages.number = new.number AND (
            idempotency_key, turn_number, to_jsonb(pages.tags), pages.metadata::text
        ) IS DISTINCT FROM (key, place, new.tags::jsonb, new.metadata::text)
        """,
        owner_key(owner_id),
        *zip(*rows, strict=True),
    )
