"""Pages that have no abstract from an LLM, and queuing them for one."""

from collections.abc import Collection
from typing import NamedTuple

from app.repository.database import Connection, owner_key
from app.repository.filters import Arguments
from app.repository.jobs import START_OVER

# A job that was given up on does not count as queued.
_QUEUED = """EXISTS (
    SELECT FROM jobs WHERE jobs.owner = pages.owner AND page = pages.number
    AND kind = 'abstract' AND due_at IS NOT NULL
)"""


class Backlog(NamedTuple):
    missing: int
    # Of the missing pages' own text.
    tokens: int
    queued: int


async def count(
    connection: Connection, owner_ids: Collection[str] | None, max_page_tokens: int
) -> Backlog:
    arguments = Arguments([max_page_tokens])
    [row] = await connection.fetch(
        f"""
        SELECT count(*) FILTER (WHERE NOT queued),
               coalesce(sum(least(tokens, $1)) FILTER (WHERE NOT queued), 0),
               count(*) FILTER (WHERE queued)
        FROM (
            SELECT tokens, {_QUEUED} AS queued FROM pages
            WHERE {_lacking(owner_ids, arguments)} OFFSET 0
        ) AS lacking
        """,
        *arguments,
    )
    return Backlog(*row)


async def queue(connection: Connection, owner_ids: Collection[str] | None, limit: int) -> int:
    """Queue the newest of the missing pages. Returns how many."""
    arguments = Arguments([limit])
    status = await connection.execute(
        f"""
        INSERT INTO jobs (owner, page, kind)
        SELECT owner, number, 'abstract' FROM pages
        WHERE {_lacking(owner_ids, arguments)} AND NOT {_QUEUED}
        ORDER BY said_at DESC, number DESC LIMIT $1 FOR KEY SHARE SKIP LOCKED {START_OVER}
        """,
        *arguments,
    )
    return int(status.split()[-1])


def _lacking(owner_ids: Collection[str] | None, arguments: Arguments) -> str:
    if owner_ids is None:
        return "summary IS NULL"
    return f"owner = ANY({arguments.bind([*map(owner_key, owner_ids)])}) AND summary IS NULL"
