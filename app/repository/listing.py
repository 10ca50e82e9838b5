"""Choosing what a listing holds, before any of it is loaded."""

from collections.abc import Sequence

from app.models import Filter
from app.repository.database import Connection, owner_key
from app.repository.filters import Arguments
from app.repository.pages import PAGE_BYTES, Position, time_order


async def owners_named(
    connection: Connection, part: str, after: str, limit: int, only: Sequence[str] | None
) -> list[str]:
    """The names after `after` that hold `part`, in any case."""
    rows = await connection.fetch(
        f"""
        SELECT name FROM owners
        WHERE name > $1 AND strpos(lower(name COLLATE "default"), lower($2)) > 0
          AND {"$4::text[] IS NULL" if only is None else "name = ANY($4)"}
        ORDER BY name LIMIT $3
        """,
        after,
        part,
        limit,
        only,
    )
    return [row["name"] for row in rows]


async def early_end(
    connection: Connection,
    owner_id: str,
    wanted: Filter,
    limit: int,
    max_bytes: int,
    *,
    past: Position | None,
    newest_first: bool,
) -> int | None:
    """How many pages of `pages.in_order` reach `max_bytes`, or None if that leaves none out."""
    arguments = Arguments([owner_key(owner_id), limit, max_bytes])
    where, order = time_order(wanted, arguments, past, newest_first=newest_first)
    # The sum runs row by row, so no page past the first match is measured.
    count: int | None = await connection.fetchval(
        f"""
        SELECT place FROM (
            SELECT row_number() OVER so_far AS place, lead(true) OVER so_far AS followed,
                   sum({PAGE_BYTES}) OVER so_far AS bytes
            FROM (SELECT * FROM pages WHERE owner = $1 AND {where} {order} LIMIT $2) AS pages
            WINDOW so_far AS ({order} ROWS UNBOUNDED PRECEDING)
        ) AS measured
        WHERE bytes >= $3 AND followed LIMIT 1
        """,
        *arguments,
    )
    return count
