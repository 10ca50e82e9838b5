"""The to-do list of background work on pages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID, uuid4

from app.models import JobKind
from app.repository.database import Connection, owner_key

# Queuing a job again voids any claim on it, so work begun on an older state is not taken as done.
START_OVER = """
    ON CONFLICT (owner, page, kind)
    DO UPDATE SET due_at = now(), attempts = 0, claim = NULL, error = NULL
"""
_CLAIMED = "owner = $1 AND kind = $2 AND page = ANY($3) AND claim = $4"


@dataclass(frozen=True)
class Claim:
    """Some of one owner's jobs, held by one worker until its lease runs out."""

    id: UUID
    kind: JobKind
    owner_id: str
    # For each page's number, the attempts made, this one included.
    attempts: dict[int, int]

    @property
    def pages(self) -> list[int]:
        return list(self.attempts)

    def only(self, pages: Iterable[int]) -> "Claim":
        return Claim(self.id, self.kind, self.owner_id, {n: self.attempts[n] for n in pages})

    @property
    def arguments(self) -> tuple[UUID, str, list[int], UUID]:
        return owner_key(self.owner_id), self.kind, self.pages, self.id


async def enqueue(
    connection: Connection, owner_id: str, kind: JobKind, pages: Sequence[int]
) -> None:
    await connection.execute(
        f"INSERT INTO jobs (owner, page, kind) SELECT $1, unnest($2::integer[]), $3 {START_OVER}",
        owner_key(owner_id),
        pages,
        kind,
    )


async def extend(connection: Connection, owner_id: str, kind: JobKind, page: int) -> None:
    """As `enqueue`, but work under way stands: its worker looks for more before it finishes."""
    await connection.execute(
        f"INSERT INTO jobs (owner, page, kind) VALUES ($1, $2, $3) {START_OVER}"
        " WHERE jobs.claim IS NULL",
        owner_key(owner_id),
        page,
        kind,
    )


async def claim(
    connection: Connection, kind: JobKind, *, after_owner: str, limit: int, lease_seconds: float
) -> Claim | None:
    """Take the next owner's newest due jobs. Owners take turns, so a bulk load starves nobody."""
    claim_id, tried = uuid4(), set()
    owner = await _next_owner(connection, kind, owner_key(after_owner))
    # An owner whose due jobs are all locked, as by a big forget, is passed over.
    while owner and owner not in tried:
        rows = await connection.fetch(
            """
            UPDATE jobs
            SET claim = $4, due_at = now() + make_interval(secs => $5), attempts = attempts + 1
            WHERE owner = $1 AND kind = $2 AND page = ANY(ARRAY(
                SELECT page FROM jobs WHERE owner = $1 AND kind = $2 AND due_at <= now()
                ORDER BY page DESC LIMIT $3 FOR UPDATE SKIP LOCKED
            ))
            RETURNING (SELECT name FROM owners WHERE owner = $1), page, attempts
            """,
            owner,
            kind,
            limit,
            claim_id,
            lease_seconds,
        )
        if rows:
            return Claim(claim_id, kind, rows[0][0], {page: attempts for _, page, attempts in rows})
        tried.add(owner)
        owner = await _next_owner(connection, kind, owner)
    return None


async def _next_owner(connection: Connection, kind: JobKind, after: UUID) -> UUID | None:
    """A statement of its own, since Citus locks rows only in one that names their owner."""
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


async def renew(connection: Connection, held: Claim, lease_seconds: float) -> None:
    await connection.execute(
        f"""
        UPDATE jobs SET due_at = now() + make_interval(secs => $5)
        WHERE owner = $1 AND kind = $2
          AND page = ANY(ARRAY(SELECT page FROM jobs WHERE {_CLAIMED} FOR UPDATE SKIP LOCKED))
        """,
        *held.arguments,
        lease_seconds,
    )


async def finish(connection: Connection, held: Claim) -> list[int]:
    """Strike off the jobs. Returns the pages still held: save results for those alone."""
    rows = await connection.fetch(
        f"DELETE FROM jobs WHERE {_CLAIMED} RETURNING page", *held.arguments
    )
    return [page for (page,) in rows]


async def release(connection: Connection, held: Claim) -> list[int]:
    """Hand the jobs back, with no attempt counted. Returns the pages that were still held."""
    rows = await connection.fetch(
        f"""
        UPDATE jobs SET claim = NULL, due_at = now(), attempts = attempts - 1
        WHERE {_CLAIMED} RETURNING page
        """,
        *held.arguments,
    )
    return [page for (page,) in rows]


async def fail(connection: Connection, held: Claim, error: str, retry_in: float | None) -> None:
    """Put the jobs off, or with no `retry_in` give them up."""
    await connection.execute(
        f"""
        UPDATE jobs SET claim = NULL, error = $5, due_at = now() + make_interval(secs => $6)
        WHERE {_CLAIMED}
        """,
        *held.arguments,
        error,
        retry_in,
    )


async def under_way(connection: Connection, owner_id: str, page_ids: Sequence[UUID]) -> bool:
    """Whether these pages have work left that has not run into an error."""
    found = await connection.fetchval(
        """
        SELECT true FROM unnest($2::uuid[]) AS wanted WHERE (
            SELECT true FROM jobs WHERE owner = $1 AND error IS NULL
            AND page = (SELECT number FROM pages WHERE owner = $1 AND id = wanted) LIMIT 1
        )
        LIMIT 1
        """,
        owner_key(owner_id),
        page_ids,
    )
    return bool(found)
