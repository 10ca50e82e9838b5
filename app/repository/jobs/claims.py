"""The to-do list of background work on pages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from uuid import UUID, uuid4

import asyncpg

from app.domain.owners import OwnerEncoder
from app.domain.passages import JobKind
from app.repository import sharding
from app.repository.store import Connection, Store, owner_key

# Queuing a job again voids any claim on it, so work begun on an older state is not taken as done.
START_OVER = """
    ON CONFLICT (owner, page, kind)
    DO UPDATE SET due_at = excluded.due_at, attempts = 0, claim = NULL, error = NULL
"""
_CLEANUP_LOCK = 0x67616D03
_CLAIMED = "owner = $owner AND kind = $kind AND page = ANY($pages) AND claim = $claim"


@dataclass(frozen=True)
class Claim:
    """Some of one owner's jobs, held by one worker until its lease runs out."""

    id: UUID
    kind: JobKind
    owner_id: str
    # The owner's, as the jobs were claimed.
    encoder: OwnerEncoder
    # For each page's number, the attempts made, this one included.
    attempts: dict[int, int]

    @property
    def pages(self) -> list[int]:
        return list(self.attempts)

    def only(self, pages: Iterable[int]) -> "Claim":
        return replace(self, attempts={n: self.attempts[n] for n in pages})

    @property
    def values(self) -> dict[str, object]:
        return {"kind": self.kind, "pages": self.pages, "claim": self.id}


_QUEUE = f"""
    INSERT INTO jobs (owner, page, kind)
    SELECT $owner, unnest($pages::integer[]), $kind {START_OVER}
"""


async def enqueue(store: Store, kind: JobKind, pages: Sequence[int]) -> None:
    await store.run(_QUEUE, kind=kind, pages=pages)


async def extend(store: Store, kind: JobKind, page: int) -> None:
    """As `enqueue`, but work under way stands: its worker looks for more before it finishes."""
    await store.run(f"{_QUEUE} WHERE jobs.claim IS NULL", kind=kind, pages=[page])


async def claim(
    connection: Connection,
    kind: JobKind,
    *,
    after_owner: str,
    passing: Sequence[str] = (),
    limit: int,
    lease_seconds: float,
) -> Claim | None:
    """Take the next owner's newest due jobs. Owners take turns, so a bulk load starves nobody."""
    claim_id, owner, seen = uuid4(), owner_key(after_owner), set()
    # An owner whose due jobs are all locked, as by a big forget, is passed over too.
    while (due := await _next_owner(connection, kind, owner)) and due not in seen:
        seen.add(owner := due)
        if owner in map(owner_key, passing):
            continue
        rows = await connection.fetch(
            """
            UPDATE jobs
            SET claim = $4, due_at = now() + make_interval(secs => $5), attempts = attempts + 1
            WHERE owner = $1 AND kind = $2 AND page = ANY(ARRAY(
                SELECT page FROM jobs WHERE owner = $1 AND kind = $2 AND due_at <= now()
                ORDER BY page DESC LIMIT $3 FOR UPDATE SKIP LOCKED
            ))
            RETURNING (SELECT name FROM owners WHERE owner = $1),
                      (SELECT encoder FROM owners WHERE owner = $1), page, attempts
            """,
            owner,
            kind,
            limit,
            claim_id,
            lease_seconds,
        )
        if rows:
            attempts = {page: made for *_, page, made in rows}
            return Claim(claim_id, kind, rows[0][0], OwnerEncoder(rows[0][1]), attempts)
    return None


async def _next_owner(connection: Connection, kind: JobKind, after: UUID) -> UUID | None:
    """A statement of its own, since Citus locks rows only in one that names their owner."""
    if not connection.is_in_transaction():
        return await _next_of_all(connection, kind, after)
    # On Citus all work is in transactions, and one node that is down fails a read of every shard.
    try:
        async with connection.transaction():
            return await _next_of_all(connection, kind, after)
    except asyncpg.ConnectionFailureError:
        due = f"kind = '{kind}' AND due_at <= now()"
        first = f"SELECT owner FROM %s WHERE {due} ORDER BY owner <= '{after}', owner LIMIT 1"
        found = map(UUID, await sharding.ask_living_shards(connection, "jobs", first))
        return min(found, key=lambda owner: (owner <= after, owner), default=None)


async def _next_of_all(connection: Connection, kind: JobKind, after: UUID) -> UUID | None:
    owner: UUID | None = await connection.fetchval(
        """
        SELECT coalesce(
            (SELECT owner FROM jobs WHERE kind = $1 AND due_at <= now() AND owner > $2
             ORDER BY owner LIMIT 1),
            (SELECT owner FROM jobs WHERE kind = $1 AND due_at <= now() ORDER BY owner LIMIT 1)
        )
        """,
        kind,
        after,
    )
    return owner


async def renew(store: Store, held: Claim, lease_seconds: float) -> None:
    await store.run(
        f"""
        UPDATE jobs SET due_at = now() + make_interval(secs => $lease)
        WHERE owner = $owner AND kind = $kind
          AND page = ANY(ARRAY(SELECT page FROM jobs WHERE {_CLAIMED} FOR UPDATE SKIP LOCKED))
        """,
        lease=lease_seconds,
        **held.values,
    )


async def finish(store: Store, held: Claim) -> list[int]:
    """Strike off the jobs. Returns the pages still held: save results for those alone."""
    return await store.column(f"DELETE FROM jobs WHERE {_CLAIMED} RETURNING page", **held.values)


async def release(store: Store, held: Claim) -> list[int]:
    """Hand the jobs back, with no attempt counted. Returns the pages that were still held."""
    return await store.column(
        f"""
        UPDATE jobs SET claim = NULL, due_at = now(), attempts = attempts - 1
        WHERE {_CLAIMED} RETURNING page
        """,
        **held.values,
    )


async def fail(store: Store, held: Claim, error: str, retry_in: float | None) -> None:
    """Put the jobs off, or with no `retry_in` give them up."""
    await store.run(
        f"""
        UPDATE jobs SET claim = NULL, error = $error, due_at = now() + make_interval(secs => $wait)
        WHERE {_CLAIMED}
        """,
        error=error,
        wait=retry_in,
        **held.values,
    )


async def is_ours_to_clean_up(connection: Connection) -> bool:
    """Until the transaction ends, as a pooler keeps no other locks."""
    return bool(await connection.fetchval("SELECT pg_try_advisory_xact_lock($1)", _CLEANUP_LOCK))


async def under_way(store: Store, page_ids: Sequence[UUID]) -> bool:
    """Whether these pages have work left that has not run into an error.

    A move that is due will give them more.
    """
    found = await store.value(
        f"""
        SELECT true FROM unnest($ids::uuid[]) AS wanted WHERE (
            SELECT true FROM jobs WHERE owner = $owner AND error IS NULL
            AND page = (SELECT number FROM pages WHERE owner = $owner AND id = wanted) LIMIT 1
        ) OR (SELECT encoder = {OwnerEncoder.DUE:d} FROM owners WHERE owner = $owner)
        LIMIT 1
        """,
        ids=page_ids,
    )
    return bool(found)
