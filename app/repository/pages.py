"""Reading whole pages."""

import json
from datetime import datetime
from typing import Any, NamedTuple

from app.models import Abstract, Filter, Page, ToolCall, Turn
from app.repository.database import Connection, owner_key
from app.repository.filters import Arguments, condition

COLUMNS = """
    pages.*, (
        SELECT CASE WHEN bool_or(due_at IS NULL) THEN 'failed'
                    WHEN count(*) > 0 THEN 'pending' ELSE 'done' END
        FROM jobs WHERE jobs.owner = pages.owner AND jobs.page = pages.number
    ) AS enrichment
"""
# What a page weighs once it is read. PostgreSQL knows a text's length without fetching it.
PAGE_BYTES = """
    octet_length(user_message) + octet_length(assistant_message)
    + octet_length(tool_calls::text) + octet_length(metadata::text)
"""


class Position(NamedTuple):
    """A page's place in time order."""

    said_at: datetime
    number: int


def time_order(
    wanted: Filter, arguments: Arguments, past: Position | None, *, newest_first: bool
) -> tuple[str, str]:
    """The condition and the ORDER BY clause of a listing that goes on from `past`."""
    where = condition(wanted, arguments)
    direction, beyond = ("DESC", "<") if newest_first else ("ASC", ">")
    if past:
        where += f" AND (said_at, number) {beyond} ({', '.join(map(arguments.bind, past))})"
    return where, f"ORDER BY said_at {direction}, number {direction}"


async def in_order(
    connection: Connection,
    owner_id: str,
    wanted: Filter,
    limit: int,
    *,
    past: Position | None = None,
    newest_first: bool = True,
) -> list[tuple[Position, Page]]:
    arguments = Arguments([owner_key(owner_id), limit])
    where, order = time_order(wanted, arguments, past, newest_first=newest_first)
    # A few pages by id are sorted afterwards, or the planner might walk the whole time index.
    fence = "" if wanted.page_ids is None else "OFFSET 0"
    rows = await connection.fetch(
        f"""
        SELECT {COLUMNS} FROM (SELECT * FROM pages WHERE owner = $1 AND {where} {fence}) AS pages
        {order} LIMIT $2
        """,
        *arguments,
    )
    return [(Position(row["said_at"], row["number"]), from_row(owner_id, row)) for row in rows]


async def count(connection: Connection, owner_id: str, wanted: Filter) -> int:
    arguments = Arguments([owner_key(owner_id)])
    where = condition(wanted, arguments)
    total: int = await connection.fetchval(
        f"SELECT count(*) FROM pages WHERE owner = $1 AND {where}", *arguments
    )
    return total


def from_row(owner_id: str, row: Any) -> Page:
    """The page in a row of `COLUMNS`."""
    turn = Turn(
        owner_id=owner_id,
        user_message=row["user_message"],
        assistant_message=row["assistant_message"],
        said_at=row["said_at"],
        conversation_id=row["conversation_id"] or None,
        turn_number=row["turn_number"],
        tool_calls=[ToolCall(**call) for call in json.loads(row["tool_calls"])],
        metadata=json.loads(row["metadata"]),
        tags=row["tags"],
        idempotency_key=row["idempotency_key"],
        document_id=row["document_id"],
    )
    written = row["summary"] is not None
    return Page(
        id=row["id"],
        turn=turn,
        said_at=row["said_at"],
        stored_at=row["stored_at"],
        abstract=Abstract(row["summary"], row["headers"], row["abstract_model"])
        if written
        else None,
        enrichment=row["enrichment"],
    )
