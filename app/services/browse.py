"""Listing owners and pages."""

from collections.abc import Collection
from uuid import UUID

from app.errors import NotFoundError
from app.models import Filter, Owner, Page
from app.repository import owners, pages
from app.repository.pages import Position
from app.services.runtime import Gam


async def list_owners(
    gam: Gam, only: Collection[str] | None, after: str, limit: int
) -> tuple[list[Owner], str | None]:
    """Owners by name, and the name to go on from if there are more."""
    async with gam.database.connection() as db:
        found = await owners.after(db, after, limit + 1, only=None if only is None else list(only))
    return found[:limit], found[limit - 1].owner_id if len(found) > limit else None


async def list_pages(
    gam: Gam, owner_id: str, wanted: Filter, past: Position | None, limit: int, newest_first: bool
) -> tuple[list[Page], Position | None]:
    """Pages in time order, and the position to go on from if there are more."""
    async with gam.database.connection() as db:
        found = await pages.in_order(
            db, owner_id, wanted, limit + 1, past=past, newest_first=newest_first
        )
    return [page for _, page in found[:limit]], found[limit - 1][0] if len(found) > limit else None


async def get_page(gam: Gam, owner_id: str, page_id: UUID) -> Page:
    found, _ = await list_pages(gam, owner_id, Filter(page_ids=[page_id]), None, 1, True)
    if not found:
        raise NotFoundError("page_id: this owner has no such page.")
    return found[0]
