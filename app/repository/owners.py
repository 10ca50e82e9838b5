"""Owners, and the lock on an owner's row that orders all writes to its data."""

from collections.abc import Sequence

from app.models import Owner
from app.repository.database import Connection, owner_key


async def lock(connection: Connection, owner_id: str) -> None:
    """Create the owner if need be, and keep other writers out until the transaction ends."""
    await connection.execute(
        """
        INSERT INTO owners (owner, name) VALUES ($1, $2)
        ON CONFLICT (owner) DO UPDATE SET pages = owners.pages WHERE false
        """,
        owner_key(owner_id),
        owner_id,
    )


async def lock_for_deletion(connection: Connection, owner_id: str) -> bool:
    """Keep out writers, and also workers that are about to save. False if there is no owner."""
    found = await connection.fetchval(
        "SELECT true FROM owners WHERE owner = $1 FOR UPDATE", owner_key(owner_id)
    )
    return bool(found)


async def hold(connection: Connection, owner_id: str) -> None:
    """Keep out deletions alone, so that saving derived data does not slow new turns."""
    await connection.execute(
        "SELECT FROM owners WHERE owner = $1 FOR KEY SHARE", owner_key(owner_id)
    )


async def get(connection: Connection, owner_id: str) -> Owner | None:
    return next(iter(await after(connection, "", 1, only=[owner_id])), None)


async def after(
    connection: Connection, name: str, limit: int, *, only: Sequence[str] | None = None
) -> list[Owner]:
    """The owners whose names sort after `name`."""
    rows = await connection.fetch(
        f"""
        SELECT name, pages,
               (SELECT min(said_at) FROM pages WHERE pages.owner = owners.owner),
               (SELECT max(said_at) FROM pages WHERE pages.owner = owners.owner),
               mission
        FROM owners
        WHERE name > $1 AND {"$3::text[] IS NULL" if only is None else "name = ANY($3)"}
        ORDER BY name LIMIT $2
        """,
        name,
        limit,
        only,
    )
    return [Owner(*row) for row in rows]
