"""Looking over the to-do list: how long it is, and which jobs were given up."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from app.models import JobKind
from app.repository.database import Connection, owner_key


@dataclass(frozen=True)
class Backlog:
    waiting: int = 0
    retrying: int = 0
    failed: int = 0
    oldest_seconds: float = 0


class Place(NamedTuple):
    """A job's key."""

    owner: UUID
    page: int
    kind: str


START = Place(UUID(int=0), -1, "")


@dataclass(frozen=True)
class Failure:
    owner_id: str
    page_id: UUID
    kind: JobKind
    attempts: int
    error: str
    queued_at: datetime


async def measure(connection: Connection) -> dict[str, Backlog]:
    rows = await connection.fetch(
        """
        SELECT kind,
               count(due_at) FILTER (WHERE error IS NULL),
               count(due_at) FILTER (WHERE error IS NOT NULL),
               count(*) - count(due_at),
               coalesce(date_part(
                   'epoch', now() - min(queued_at) FILTER (WHERE due_at IS NOT NULL)
               ), 0)
        FROM jobs GROUP BY kind
        """
    )
    return {kind: Backlog(*figures) for kind, *figures in rows}


async def failures(
    connection: Connection, owner_ids: Collection[str] | None, past: Place, limit: int
) -> list[tuple[Place, Failure]]:
    rows = await connection.fetch(
        f"""
        SELECT owner, page, kind,
               (SELECT name FROM owners WHERE owners.owner = jobs.owner),
               (SELECT id FROM pages WHERE pages.owner = jobs.owner AND number = jobs.page),
               kind, attempts, coalesce(error, ''), queued_at
        FROM jobs WHERE {_given_up(owner_ids)} AND (owner, page, kind) > ($2, $3, $4)
        ORDER BY 1, 2, 3 LIMIT $5
        """,
        _keys(owner_ids),
        *past,
        limit,
    )
    return [(Place(*row[:3]), Failure(*row[3:])) for row in rows]


async def retry(connection: Connection, owner_ids: Collection[str] | None) -> int:
    # A locked job is being deleted or queued again, and waiting for it could deadlock.
    count: int = await connection.fetchval(
        f"""
        WITH again AS (
            UPDATE jobs SET queued_at = now(), due_at = now(), attempts = 0, error = NULL
            WHERE (owner, page, kind) IN (
                SELECT owner, page, kind FROM jobs WHERE {_given_up(owner_ids)}
                FOR UPDATE SKIP LOCKED
            )
            RETURNING 1
        )
        SELECT count(*) FROM again
        """,
        _keys(owner_ids),
    )
    return count


def _given_up(owner_ids: Collection[str] | None) -> str:
    return f"due_at IS NULL AND {'$1::uuid[] IS NULL' if owner_ids is None else 'owner = ANY($1)'}"


def _keys(owner_ids: Collection[str] | None) -> list[UUID] | None:
    return None if owner_ids is None else [owner_key(owner_id) for owner_id in owner_ids]
