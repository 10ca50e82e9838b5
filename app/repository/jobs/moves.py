"""The state of each owner's move to the multilingual encoder."""

from app.domain.owners import OwnerEncoder
from app.repository.index.spaces import Space
from app.repository.owners import for_each
from app.repository.store import Connection, Store

# The first condition is that of the index.
_MOVED = "FROM owners WHERE encoder <> 0"
_VECTORS_JOB = "SELECT FROM jobs WHERE owner = {} AND kind = 'vectors' AND due_at IS NOT NULL"


async def any_begun(connection: Connection) -> bool:
    return bool(await connection.fetchval(f"SELECT true {_MOVED} LIMIT 1"))


async def mark(store: Store, encoder: OwnerEncoder) -> None:
    """Needs `owners.lock_for_deletion`, which keeps out the workers that save."""
    await store.run("UPDATE owners SET encoder = $encoder WHERE owner = $owner", encoder=encoder)


async def stall(connection: Connection) -> None:
    """Tell the callers who wait for a move that it will not come soon."""
    due = f"encoder = {OwnerEncoder.DUE:d}"
    stalling = f"UPDATE owners SET encoder = {OwnerEncoder.STALLED:d} WHERE owner = $1 AND {due}"
    await for_each(connection, f"{_MOVED} AND {due}", stalling)


async def to_advance(connection: Connection) -> list[str]:
    """The owners whose pages are not queued yet, or are all done."""
    rows = await connection.fetch(
        f"""
        SELECT name {_MOVED}
        AND encoder IN ({OwnerEncoder.DUE:d}, {OwnerEncoder.STALLED:d}, {OwnerEncoder.CHANGING:d})
        AND (encoder <> {OwnerEncoder.CHANGING:d}
             OR NOT EXISTS ({_VECTORS_JOB.format("owners.owner")}))
        """
    )
    return [name for (name,) in rows]


async def advance(store: Store, space: Space) -> None:
    """Queue the pages that have vectors of another space, or end the move. Needs a transaction."""
    encoder = await store.value("SELECT encoder FROM owners WHERE owner = $owner FOR UPDATE")
    if not encoder:
        return
    if OwnerEncoder(encoder).is_waiting:
        await store.run(
            """
            INSERT INTO jobs (owner, page, kind) SELECT $owner, page, 'vectors' FROM (
                SELECT DISTINCT (
                    SELECT page FROM passages WHERE owner = $owner AND number = passage
                ) AS page FROM vectors WHERE owner = $owner AND space <> $space
            ) AS outdated ON CONFLICT DO NOTHING
            """,
            space=space.id,
        )
    is_left = await store.rows(f"{_VECTORS_JOB.format('$owner')} LIMIT 1")
    await mark(store, OwnerEncoder.CHANGING if is_left else OwnerEncoder.MULTILINGUAL)
