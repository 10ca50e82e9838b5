"""What an abstract is written from, and dropping it when any of that is forgotten."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from app.domain.pages import Page
from app.domain.passages import Part, Passage
from app.repository.index import passages
from app.repository.jobs import claims
from app.repository.pages import order, reading, writing
from app.repository.store import Store

EARLIER_TURNS = 2


async def with_earlier_turns(store: Store, page: int) -> dict[int, Page]:
    """In the order said, so the page itself comes last. Empty if it is gone."""
    earlier = await store.column(
        f"""
        SELECT near.number
        FROM pages AS here, LATERAL (SELECT * {order.BEFORE} LIMIT {EARLIER_TURNS}) AS near
        WHERE here.owner = $owner AND here.number = $page AND {order.SEEN_ALIKE}
        ORDER BY {order.place("near")}
        """,
        page=page,
    )
    turns = await reading.by_number(store, [*earlier, page])
    return turns if page in turns else {}


async def save(
    store: Store, number: int, page: Page, written: Sequence[Passage], sources: Sequence[UUID]
) -> None:
    """Store the abstract that `page` now has. Needs `owners.lock_for_deletion`."""
    await writing.update(store, {number: page})
    await passages.add(store, [(number, written)])
    await link_sources(store, [(page.id, source) for source in sources])
    await claims.extend(store, "vectors", number)


async def link_sources(store: Store, links: Sequence[tuple[UUID, UUID]]) -> list[tuple[UUID, UUID]]:
    """Record pairs of a page and its source. Returns those whose source is not stored."""
    rows = await store.rows(
        """
        SELECT page_id, source_id,
               (SELECT number FROM pages WHERE owner = $owner AND id = page_id) AS page,
               (SELECT number FROM pages WHERE owner = $owner AND id = source_id) AS source
        FROM unnest($pages::uuid[], $sources::uuid[]) AS link (page_id, source_id)
        """,
        pages=[page_id for page_id, _ in links],
        sources=[source_id for _, source_id in links],
    )
    await store.each(
        """
        INSERT INTO abstract_sources (owner, page, source) VALUES ($owner, $page, $source)
        ON CONFLICT DO NOTHING
        """,
        (row for row in rows if row["source"] is not None),
    )
    return [(row["page_id"], row["source_id"]) for row in rows if row["source"] is None]


async def with_sources(store: Store, numbers: Sequence[int]) -> list[Any]:
    """Rows of pages, each with the ids of its abstract's `sources`."""
    sources = """, ARRAY(
        SELECT (SELECT id FROM pages AS earlier WHERE owner = $owner AND number = source)
        FROM abstract_sources WHERE owner = $owner AND page = pages.number ORDER BY source
    ) AS sources"""
    return await reading.raw(store, numbers, sources)


async def written_from(store: Store, pages: Sequence[int]) -> set[int]:
    statement = """
        SELECT page FROM unnest($pages::integer[]) AS wanted, LATERAL (
            SELECT page FROM abstract_sources WHERE owner = $owner AND source = wanted OFFSET 0
        ) AS written
    """
    return set(await store.column(statement, pages=pages))


async def shared_with(store: Store, page: int) -> list[int]:
    """The pages whose abstracts drew on this one, and itself if its own drew on another."""
    statement = """
        SELECT page FROM abstract_sources WHERE owner = $owner AND source = $page
        UNION SELECT page FROM abstract_sources WHERE owner = $owner AND page = $page
    """
    return await store.column(statement, page=page)


async def drop(store: Store, pages: Sequence[int]) -> None:
    """Drop these pages' abstracts, and queue them again. Needs `owners.lock_for_deletion`."""
    if not pages:
        return
    await store.each(
        """
        WITH sources AS (DELETE FROM abstract_sources WHERE owner = $owner AND page = $page)
        UPDATE pages SET summary = NULL, headers = NULL, abstract_model = NULL, marks = NULL
        WHERE owner = $owner AND number = $page
        """,
        ({"page": page} for page in pages),
    )
    await passages.remove(store, pages, [Part.SUMMARY, Part.HEADERS])
    await claims.enqueue(store, "abstract", pages)
