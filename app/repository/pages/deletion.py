"""Deleting pages with all that was derived from them.

The caller holds `owners.lock_for_deletion`. Foreign keys take the vectors and jobs.
"""

from collections.abc import Sequence

from app.repository.index import passages, statements, vectors
from app.repository.pages import abstracts, order
from app.repository.store import Store


async def delete_pages(store: Store, pages: Sequence[int]) -> None:
    if not pages:
        return
    await drop_drawing_on(store, pages)
    await passages.remove(store, pages)
    statement = "DELETE FROM pages WHERE owner = $owner AND number = $page"
    await store.each(statement, ({"page": page} for page in pages))
    await store.run("UPDATE owners SET pages = pages - $gone WHERE owner = $owner", gone=len(pages))


async def mark_gaps(store: Store, pages: Sequence[int]) -> None:
    """Mark the turns that come next after these, which are about to be forgotten."""
    following = await store.column(f"SELECT near.number {order.NEXT_OF_EACH}", pages=pages, turns=1)
    await store.each(
        "UPDATE pages SET follows_gap = true WHERE owner = $owner AND number = $page",
        ({"page": page} for page in set(following) - set(pages)),
    )


async def drop_drawing_on(store: Store, pages: Sequence[int]) -> None:
    """Have the other pages' abstracts, statements and vectors that drew on these made again."""
    await abstracts.drop(store, list(await abstracts.written_from(store, pages) - set(pages)))
    await statements.drop_quoting(store, pages)
    await vectors.drop_lead_ins(store, list(await vectors.led_in_by(store, pages) - set(pages)))


async def delete_owner(store: Store) -> int:
    pages = await store.value(
        """
        WITH keywords AS (DELETE FROM postings WHERE owner = $owner)
        DELETE FROM owners WHERE owner = $owner RETURNING pages
        """
    )
    return int(pages or 0)
