"""Tombstones: keyed hashes of what was forgotten, each with the number that its page had."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from app.repository.store import Connection, Rows, Store

_NEW = Rows("new", digest="bytea", page="bigint", is_timed="boolean")


async def stored_key(connection: Connection) -> str:
    """Made once for each database, so that all replicas share it."""
    return str(
        await connection.fetchval("SELECT value FROM shared_state WHERE name = 'tombstone_key'")
    )


async def add(store: Store, new: Sequence[dict[str, Any]]) -> None:
    await store.run(
        f"""
        INSERT INTO tombstones (owner, {_NEW.columns}) SELECT $owner, * FROM {_NEW.table}
        ON CONFLICT (owner, digest, page) DO UPDATE SET made_at = excluded.made_at
        """,
        **_NEW.values(new),
    )


async def exist(store: Store) -> bool:
    return bool(await store.value("SELECT true FROM tombstones WHERE owner = $owner LIMIT 1"))


async def find(store: Store, digests: Sequence[bytes], life: timedelta, most: int) -> list[Any]:
    """For each digest, so many of the last pages."""
    return await store.rows(
        """
        SELECT found.* FROM unnest($digests::bytea[]) AS wanted, LATERAL (
            SELECT digest, page, is_timed FROM tombstones
            WHERE owner = $owner AND digest = wanted AND made_at > now() - $life::interval
            ORDER BY page DESC LIMIT $most
        ) AS found
        """,
        digests=digests,
        life=life,
        most=most,
    )


async def put_before_all(store: Store) -> None:
    """For an owner that is about to go, whose next pages will be numbered from zero again."""
    # Sorting makes it delete every row before it adds one, so that no two keys meet.
    await store.run(
        """
        WITH old AS (DELETE FROM tombstones WHERE owner = $owner RETURNING *)
        INSERT INTO tombstones (owner, digest, page, is_timed, made_at)
        SELECT $owner, digest, page - max(page) OVER () - 1, is_timed, made_at
        FROM old ORDER BY page ON CONFLICT DO NOTHING
        """
    )


async def expire(connection: Connection, life: timedelta) -> None:
    await connection.execute("DELETE FROM tombstones WHERE made_at <= now() - $1::interval", life)
