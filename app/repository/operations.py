"""Retain operations. One names the pages that it stored, and their jobs give its status."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from app.repository.database import Connection, owner_key

KEPT_FOR = timedelta(days=7)
_LOCKS = 0x67616D02


class Operation(NamedTuple):
    status: Literal["pending", "processing", "completed", "failed"]
    created_at: datetime
    error: str | None


async def holder(connection: Connection, operation_id: str) -> tuple[str, int] | None:
    """The owner that used this id, and its count of items. The id is then locked."""
    await connection.execute("SELECT pg_advisory_xact_lock($1, hashtext($2))", _LOCKS, operation_id)
    row = await connection.fetchrow(
        """
        SELECT (SELECT name FROM owners WHERE owner = operations.owner), items
        FROM operations WHERE id = $1 LIMIT 1
        """,
        operation_id,
    )
    return (row[0], row[1]) if row else None


async def begin(connection: Connection, owner_id: str) -> int:
    """The number that the owner's next page gets. The owner must be locked."""
    number: int = await connection.fetchval(
        "SELECT next_passage FROM owners WHERE owner = $1", owner_key(owner_id)
    )
    return number


async def record(
    connection: Connection, owner_id: str, operation_id: str, items: int, from_page: int
) -> None:
    await connection.execute(
        """
        WITH expired AS (
            DELETE FROM operations WHERE owner = $1 AND created_at < now() - $5::interval
        )
        INSERT INTO operations (owner, id, items, from_page, to_page)
        SELECT owner, $2, $3, $4, next_passage FROM owners WHERE owner = $1
        """,
        owner_key(owner_id),
        operation_id,
        items,
        from_page,
        KEPT_FOR,
    )


async def get(connection: Connection, owner_id: str, operation_id: str) -> Operation | None:
    row = await connection.fetchrow(
        """
        SELECT status, created_at, error FROM operations, LATERAL (
            SELECT CASE WHEN count(*) = 0 THEN 'completed'
                        WHEN count(due_at) = 0 THEN 'failed'
                        WHEN max(attempts) > 0 THEN 'processing' ELSE 'pending' END AS status,
                   max(error) AS error
            FROM jobs WHERE owner = $1 AND page >= from_page AND page < to_page
        ) AS work
        WHERE owner = $1 AND id = $2
        """,
        owner_key(owner_id),
        operation_id,
    )
    return Operation(*row) if row else None
