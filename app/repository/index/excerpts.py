"""Reading passages, each with what a context shows of its page."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from app.domain.filters import Filter
from app.domain.pages import Kind
from app.domain.passages import PageRef
from app.repository.pages import order
from app.repository.pages.filters import Where
from app.repository.store import Store


class Excerpt(NamedTuple):
    number: int
    part: int
    label: str
    text: str
    tokens: int
    # From here, of its page.
    id: UUID
    kind: Kind
    title: str | None
    said_at: datetime
    utc_offset: int
    turn_number: int | None
    conversation_id: str
    document_id: str | None
    tags: list[str]
    metadata: str
    context: str | None


# By owner and number.
Excerpts = Mapping[tuple[str, int], Excerpt]


class Opening(NamedTuple):
    """One of a page's first passages."""

    page: PageRef
    number: int
    tokens: int
    said_at: datetime
    utc_offset: int
    conversation_id: str


_OWN = Excerpt._fields.index("id")
# Of the rows `passage` and `here`, its page.
COLUMNS = ", ".join(
    f"{'passage' if at < _OWN else 'here'}.{name}" for at, name in enumerate(Excerpt._fields)
)
PAGE_REF = "here.number, here.first_passage, here.passages, here.tokens"


async def read(store: Store, wanted: Filter, passages: Sequence[int]) -> Excerpts:
    """The filter is applied again, as the owner may have changed since."""
    where = Where(wanted)
    rows = await store.rows(
        f"""
        SELECT {COLUMNS} FROM unnest($passages::integer[]) AS wanted, LATERAL (
            SELECT * FROM passages WHERE owner = $owner AND number = wanted OFFSET 0
        ) AS passage, LATERAL (
            SELECT * FROM pages WHERE owner = $owner AND number = passage.page AND {where.sql}
            OFFSET 0
        ) AS here
        """,
        passages=passages,
        **where.values,
    )
    return {(store.owner_id, row[0]): Excerpt._make(row) for row in rows}


async def openings(store: Store, wanted: Filter, pages: int, passages: int) -> list[Opening]:
    """The first passages of the newest pages that pass the filter."""
    where = Where(wanted)
    rows = await store.rows(
        f"""
        SELECT {PAGE_REF}, passage.*, said_at, utc_offset, conversation_id FROM (
            SELECT pages.* FROM {where.pages} ORDER BY {order.place("pages", "DESC")} LIMIT $pages
        ) AS here, LATERAL (
            SELECT number, tokens FROM passages WHERE owner = $owner AND number >= first_passage
            AND number < first_passage + least(here.passages, $passages) OFFSET 0
        ) AS passage
        ORDER BY {order.place("here", "DESC")}, passage.number
        """,
        pages=pages,
        passages=passages,
        **where.values,
    )
    return [Opening(PageRef(store.owner_id, *row[:4]), *row[4:]) for row in rows]
