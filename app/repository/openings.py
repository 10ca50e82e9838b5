"""Pages picked by id or by date, with no search."""

from typing import NamedTuple

from app.models import Filter
from app.repository.database import Connection, owner_key
from app.repository.filters import Arguments, condition


class Opening(NamedTuple):
    """One of a page's first passages."""

    passage: int
    tokens: int
    page: int
    page_passages: int
    page_tokens: int


async def read(
    connection: Connection, owner_id: str, wanted: Filter, pages: int, passages: int
) -> list[Opening]:
    """The first passages of the newest pages that pass the filter."""
    arguments = Arguments([owner_key(owner_id), pages, passages])
    # A few pages by id are sorted afterwards, or the planner might walk the whole time index.
    fence = "" if wanted.page_ids is None else "OFFSET 0"
    rows = await connection.fetch(
        f"""
        SELECT part.*, page.number, page.passages, page.tokens FROM (
            SELECT * FROM (
                SELECT number, passages, tokens, said_at FROM pages
                WHERE owner = $1 AND {condition(wanted, arguments)} {fence}
            ) AS allowed
            ORDER BY said_at DESC, number DESC LIMIT $2
        ) AS page, LATERAL (
            SELECT number, tokens FROM passages WHERE owner = $1
            AND number >= page.number AND number < page.number + least(page.passages, $3) OFFSET 0
        ) AS part
        ORDER BY page.said_at DESC, page.number DESC, part.number
        """,
        *arguments,
    )
    return [Opening(*row) for row in rows]
