"""Showing on the to-do list why its jobs wait."""

from app.models import JobKind
from app.repository.database import Connection


async def explain_wait(connection: Connection, kind: JobKind, cause: str) -> None:
    """Give the waiting jobs an error, with no attempt counted. They stay due."""
    waiting = "kind = $1 AND due_at <= now() AND error IS NULL"
    owners = await connection.fetch(f"SELECT DISTINCT owner FROM jobs WHERE {waiting}", kind)
    # Owner by owner, since Citus locks rows only within one shard.
    await connection.executemany(
        f"""
        UPDATE jobs SET error = $3 WHERE owner = $2 AND kind = $1 AND page = ANY(ARRAY(
            SELECT page FROM jobs WHERE owner = $2 AND {waiting} FOR UPDATE SKIP LOCKED
        ))
        """,
        [(kind, owner, cause) for (owner,) in owners],
    )
