"""Reading passages, each with what a context shows of its page."""

from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from app.domain.filters import Filter
from app.domain.pages import Kind
from app.domain.passages import Part
from app.repository.pages import order
from app.repository.pages.filters import PAGE_OF, Where
from app.repository.store import Store

# By owner and number.
PageKey = tuple[str, int]


class Excerpt(NamedTuple):
    owner_id: str
    number: int
    part: int
    label: str
    text: str
    tokens: int
    likeness: int | None
    replies: list[int]
    correction: float
    page: int
    # From here, of its page.
    id: UUID
    first_passage: int
    passages: int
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

    @property
    def page_key(self) -> PageKey:
        return self.owner_id, self.page

    @property
    def note_key(self) -> Hashable:
        """Its document, or if it has none, its page."""
        return self.owner_id, self.document_id or self.page

    @property
    def when(self) -> tuple[datetime, int, int]:
        """Sorts pages in the order in which they were said."""
        return self.said_at, self.turn_number or 0, self.page

    @property
    def thread(self) -> Hashable:
        """The conversation, or for a turn outside any, its day."""
        day = self.conversation_id or (self.said_at.timestamp() + self.utc_offset) // 86_400
        return self.owner_id, day


# Of the rows `passage` and `here`, its page. A statement selects them first.
COLUMNS = ", ".join(
    f"{'passage' if at < Excerpt._fields.index('id') else 'here'}.{name}"
    for at, name in enumerate(Excerpt._fields)
    if at
)
WIDTH = len(Excerpt._fields) - 1
# The passage of the page `one.page` that holds the words `one.text`, or failing that, their start.
HOLDING = f"""
    LATERAL (
        SELECT * FROM passages WHERE owner = $owner AND page = one.page
        AND part NOT IN ({Part.SUMMARY:d}, {Part.HEADERS:d})
        AND strpos(text, left(one.text, 20)) > 0
        ORDER BY strpos(text, one.text) = 0, number LIMIT 1
    ) AS passage
"""


def excerpt(store: Store, row: Any) -> Excerpt:
    return Excerpt._make((store.owner_id, *row[:WIDTH]))


async def existing(store: Store, wanted: Filter, passages: Sequence[int]) -> list[tuple[int, UUID]]:
    """Those that are still stored and pass the filter, each with its page's id."""
    where = Where(wanted)
    return await store.rows(
        f"""
        SELECT wanted, id FROM unnest($passages::integer[]) AS wanted, LATERAL (
            SELECT id FROM pages
            WHERE owner = $owner AND number = {PAGE_OF.format("wanted")} AND {where.sql} OFFSET 0
        ) AS here
        """,
        passages=passages,
        **where.values,
    )


async def holding(store: Store, quotes: Sequence[tuple[int, str]]) -> list[tuple[Excerpt, str]]:
    """For each page's number and words of that page, the passage in which they stand."""
    rows = await store.rows(
        f"""
        SELECT {COLUMNS}, one.text
        FROM unnest($pages::integer[], $texts::text[]) WITH ORDINALITY AS one (page, text, place),
        LATERAL (SELECT * FROM pages WHERE owner = $owner AND number = one.page OFFSET 0) AS here,
        {HOLDING} ORDER BY one.place
        """,
        pages=[page for page, _ in quotes],
        texts=[text for _, text in quotes],
    )
    return [(excerpt(store, row), row[WIDTH]) for row in rows]


async def openings(store: Store, wanted: Filter, pages: int, passages: int) -> list[Excerpt]:
    """The first passages of the newest pages that pass the filter."""
    where = Where(wanted)
    rows = await store.rows(
        f"""
        SELECT {COLUMNS} FROM (
            SELECT pages.* FROM {where.pages} ORDER BY {order.place("pages", "DESC")} LIMIT $pages
        ) AS here, LATERAL (
            SELECT * FROM passages WHERE owner = $owner AND number >= first_passage
            AND number < first_passage + least(here.passages, $passages) OFFSET 0
        ) AS passage
        ORDER BY {order.place("here", "DESC")}, passage.number
        """,
        pages=pages,
        passages=passages,
        **where.values,
    )
    return [excerpt(store, row) for row in rows]
