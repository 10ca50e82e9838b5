"""Reading passages, each with what a context shows of its page."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from app.models import Filter
from app.repository.database import Connection, owner_key
from app.repository.filters import Arguments, condition

# Of the rows `passage` and `here`, its page.
PLACE_COLUMNS = "passage.number, passage.role, passage.tokens, passage.page, here.passages"
COLUMNS = f"""
    {PLACE_COLUMNS}, passage.text, here.id, here.said_at, here.conversation_id, here.document_id,
    here.tags, here.metadata::text
"""


class Excerpt(NamedTuple):
    number: int
    role: int
    tokens: int
    page: int
    page_passages: int
    text: str
    page_id: UUID
    said_at: datetime
    conversation_id: str
    document_id: str | None
    tags: list[str]
    metadata_json: str


async def read(
    connection: Connection, owner_id: str, wanted: Filter, passages: Sequence[int]
) -> dict[int, Excerpt]:
    """By number. The filter is applied again, as the owner may have changed since."""
    arguments = Arguments([owner_key(owner_id), passages])
    rows = await connection.fetch(
        f"""
        SELECT {COLUMNS} FROM passages AS passage, LATERAL (
            SELECT * FROM pages WHERE owner = $1 AND number = passage.page
            AND {condition(wanted, arguments)} OFFSET 0
        ) AS here
        WHERE passage.owner = $1 AND passage.number = ANY($2)
        """,
        *arguments,
    )
    return {row[0]: Excerpt._make(row) for row in rows}


def of_page(found: Mapping[int, Excerpt], page: int, numbers: Iterable[int]) -> list[Excerpt]:
    """Those of these passages that were found, in order."""
    return [one for one in map(found.get, sorted(numbers)) if one and one.page == page]
