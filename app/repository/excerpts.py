"""Reading the chosen passages of the chosen pages."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from app.models import Filter
from app.repository.database import Connection, owner_key
from app.repository.filters import Arguments, condition


class Excerpt(NamedTuple):
    number: int
    role: int
    tokens: int
    text: str


class Source(NamedTuple):
    number: int
    passages: int
    id: UUID
    said_at: datetime
    conversation_id: str
    document_id: str | None
    tags: list[str]
    metadata_json: str


async def read(
    connection: Connection, owner_id: str, wanted: Filter, passages: Sequence[int]
) -> dict[int, tuple[Source, list[Excerpt]]]:
    """By page number. The filter is applied again, as the owner may have changed since."""
    arguments = Arguments([owner_key(owner_id), passages])
    rows = await connection.fetch(
        f"""
        SELECT passages.number, role, passages.tokens, text, page.*
        FROM passages, LATERAL (
            SELECT number, passages, id, said_at, conversation_id, document_id, tags,
                   metadata::text
            FROM pages WHERE owner = $1 AND number = passages.page
            AND {condition(wanted, arguments)} OFFSET 0
        ) AS page
        WHERE owner = $1 AND passages.number = ANY($2) ORDER BY passages.number
        """,
        *arguments,
    )
    found: dict[int, tuple[Source, list[Excerpt]]] = {}
    for row in rows:
        if row[4] not in found:
            found[row[4]] = (Source(*row[4:]), [])
        found[row[4]][1].append(Excerpt(*row[:4]))
    return found
