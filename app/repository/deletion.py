"""Deleting pages with all that was derived from them.

The caller holds `owners.lock_for_deletion`. Foreign keys take the passages, vectors and jobs.
"""

from app.models import Filter
from app.repository import abstracts, postings, vectors
from app.repository.database import Connection, owner_key
from app.repository.filters import Arguments, condition


async def delete_pages(
    connection: Connection, owner_id: str, wanted: Filter, limit: int | None = None
) -> int:
    arguments = Arguments([owner_key(owner_id), limit])
    row = await connection.fetchrow(
        f"""
        WITH gone AS (
            DELETE FROM pages WHERE owner = $1 AND number = ANY(ARRAY(
                SELECT number FROM pages WHERE owner = $1 AND {condition(wanted, arguments)}
                LIMIT $2
            ))
            RETURNING number
        ),
        parts AS (
            SELECT number, terms FROM passages
            WHERE owner = $1 AND page = ANY(ARRAY(SELECT number FROM gone))
        )
        UPDATE owners SET
            pages = pages - (SELECT count(*) FROM gone),
            passages = passages - (SELECT count(*) FROM parts),
            terms = terms - (SELECT coalesce(sum(terms), 0) FROM parts)
        WHERE owner = $1
        RETURNING ARRAY(TABLE gone), ARRAY(SELECT number FROM parts)
        """,
        *arguments,
    )
    if row is None or not row[0]:
        return 0
    pages, passages = row
    await postings.remove(connection, owner_id, passages)
    await abstracts.drop_written_from(connection, owner_id, pages)
    await vectors.drop_led_in_by(connection, owner_id, pages)
    return len(pages)


async def delete_owner(connection: Connection, owner_id: str) -> int:
    pages = await connection.fetchval(
        """
        WITH keywords AS (DELETE FROM postings WHERE owner = $1)
        DELETE FROM owners WHERE owner = $1 RETURNING pages
        """,
        owner_key(owner_id),
    )
    return int(pages or 0)
