"""Watching background work, and retrying what was given up. No `owner_ids` means every owner."""

from collections.abc import Collection
from typing import get_args

from app.models import JobKind
from app.repository import backlog
from app.repository.backlog import Backlog, Failure, Place
from app.services.runtime import Gam


async def measure_backlog(gam: Gam) -> dict[str, Backlog]:
    async with gam.database.connection() as db:
        return dict.fromkeys(get_args(JobKind), Backlog()) | await backlog.measure(db)


async def list_failures(
    gam: Gam, owner_ids: Collection[str] | None, past: Place | None, limit: int
) -> tuple[list[Failure], Place | None]:
    """Failures, and the place to go on from if there are more."""
    async with gam.database.connection() as db:
        found = await backlog.failures(db, owner_ids, past or backlog.START, limit + 1)
    return [one for _, one in found[:limit]], found[limit - 1][0] if len(found) > limit else None


async def retry_failures(gam: Gam, owner_ids: Collection[str] | None) -> int:
    async with gam.database.connection() as db:
        retried = await backlog.retry(db, owner_ids)
    gam.work_queued.ring()
    return retried
