"""Showing on the to-do list why its jobs wait."""

from app.models import JobKind
from app.repository.database import Connection


async def explain_wait(connection: Connection, kind: JobKind, cause: str) -> None:
    """Give the waiting jobs an error, with no attempt counted. They stay due."""
    await connection.execute(
        """
        UPDATE jobs SET error = $2 WHERE kind = $1 AND (owner, page) IN (
            SELECT owner, page FROM jobs WHERE kind = $1 AND due_at <= now() AND error IS NULL
            FOR UPDATE SKIP LOCKED
        )
        """,
        kind,
        cause,
    )
