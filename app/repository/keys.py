"""The keys that are made at run time, known by their digests."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from app.domain.keys import KeyInfo
from app.repository.store import Connection

_COLUMNS = "key_id, name, read, write, created_at, expires_at, last_used_at"


async def add(
    connection: Connection,
    digest: bytes,
    name: str,
    read: Sequence[str],
    write: Sequence[str],
    expires_at: datetime | None,
) -> KeyInfo:
    [row] = await connection.fetch(
        "INSERT INTO keys (digest, name, read, write, expires_at) VALUES ($1, $2, $3, $4, $5)"
        f" RETURNING {_COLUMNS}",
        *(digest, name, read, write, expires_at),
    )
    return KeyInfo(*row)


async def find(connection: Connection, digests: Sequence[bytes]) -> dict[bytes, KeyInfo]:
    finding = f"SELECT digest, {_COLUMNS} FROM keys WHERE digest = ANY($1)"
    return {digest: KeyInfo(*row) for digest, *row in await connection.fetch(finding, digests)}


async def any_stored(connection: Connection) -> bool:
    return bool(await connection.fetchval("SELECT EXISTS (SELECT FROM keys)"))


async def listed(
    connection: Connection, past: tuple[datetime, UUID] | None, limit: int
) -> list[KeyInfo]:
    """The newest first."""
    rows = await connection.fetch(
        f"""
        SELECT {_COLUMNS} FROM keys
        WHERE (created_at, key_id) < (coalesce($1, 'infinity'::timestamptz), $2)
        ORDER BY created_at DESC, key_id DESC LIMIT $3
        """,
        *(past or (None, UUID(int=0))),
        limit,
    )
    return [KeyInfo(*row) for row in rows]


async def delete(connection: Connection, key_id: UUID) -> bytes | None:
    """Its digest, if there was such a key."""
    deleting = "DELETE FROM keys WHERE key_id = $1 RETURNING digest"
    digest: bytes | None = await connection.fetchval(deleting, key_id)
    return digest


async def missing(connection: Connection, digests: Sequence[bytes]) -> list[bytes]:
    rows = await connection.fetch(
        "SELECT given FROM unnest($1::bytea[]) AS given"
        " WHERE NOT EXISTS (SELECT FROM keys WHERE digest = given)",
        digests,
    )
    return [digest for (digest,) in rows]


async def mark_used(connection: Connection, digests: Sequence[bytes]) -> None:
    """At most once a minute for each. Waiting for another replica's lock could deadlock."""
    await connection.execute(
        """
        UPDATE keys SET last_used_at = now() WHERE key_id IN (
            SELECT key_id FROM keys
            WHERE digest = ANY($1) AND coalesce(last_used_at < now() - interval '1 minute', true)
            FOR UPDATE SKIP LOCKED
        )
        """,
        digests,
    )
