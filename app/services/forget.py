"""Deleting memories, on request or by age."""

from collections.abc import AsyncIterator, Collection
from datetime import UTC, datetime, timedelta

from app.metrics import record_deletions
from app.models import Filter
from app.repository import deletion, owners
from app.services.runtime import Gam

CLEANUP_BATCH_PAGES = 500
_OWNERS_AT_A_TIME = 500


async def forget(gam: Gam, owner_id: str, pages: Filter | None) -> int:
    """Delete these pages, or with None the owner and all it has. Returns how many pages went."""
    deleted = await _delete(gam, owner_id, pages)
    record_deletions("forget", deleted)
    return deleted


async def clean_up(gam: Gam, before: datetime, owner_ids: Collection[str] | None) -> int:
    """Delete what was said before a time, in batches, so that no writer waits for long."""
    deleted = 0
    async for owner_id in _owners_with_older_pages(gam, before, owner_ids):
        while batch := await _delete(gam, owner_id, Filter(before=before), CLEANUP_BATCH_PAGES):
            record_deletions("cleanup", batch)
            deleted += batch
    return deleted


def days_ago(days: float) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


async def _delete(gam: Gam, owner_id: str, pages: Filter | None, limit: int | None = None) -> int:
    async with gam.gates.writing([owner_id]), gam.database.transaction() as db:
        if not await owners.lock_for_deletion(db, owner_id):
            return 0
        if pages is None:
            return await deletion.delete_owner(db, owner_id)
        deleted = await deletion.delete_pages(db, owner_id, pages, limit)
    # What drew on those pages is to be made again.
    gam.work_queued.ring()
    return deleted


async def _owners_with_older_pages(
    gam: Gam, before: datetime, owner_ids: Collection[str] | None
) -> AsyncIterator[str]:
    last, only = "", None if owner_ids is None else list(owner_ids)
    while True:
        async with gam.database.connection() as db:
            found = await owners.after(db, last, _OWNERS_AT_A_TIME, only=only)
        if not found:
            return
        for owner in found:
            if owner.first_said_at and owner.first_said_at < before:
                yield owner.owner_id
        last = found[-1].owner_id
