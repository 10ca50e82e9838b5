"""Listing owners and pages."""

from collections.abc import Collection
from uuid import UUID

from app.errors import NotFoundError
from app.models import Filter, Owner, Page
from app.repository import listing, owners, pages
from app.repository.pages import Position
from app.services.runtime import Gam

# A listing ends with the page that takes its text past this.
MAX_LISTING_BYTES = 8_000_000


async def list_owners(
    gam: Gam, only: Collection[str] | None, after: str, limit: int, search: str | None = None
) -> tuple[list[Owner], str | None]:
    """Owners by name, and the name to go on from if there are more."""
    names = None if only is None else list(only)
    async with gam.database.connection() as db:
        if search:
            names = await listing.owners_named(db, search, after, limit + 1, names)
        found = await owners.after(db, after, limit + 1, only=names)
    return found[:limit], found[limit - 1].owner_id if len(found) > limit else None


async def get_owner(gam: Gam, owner_id: str) -> Owner:
    async with gam.database.connection() as db:
        owner = await owners.get(db, owner_id)
    if not owner:
        raise NotFoundError("owner_id: there is no such owner.")
    return owner


async def list_pages(
    gam: Gam, owner_id: str, wanted: Filter, past: Position | None, limit: int, newest_first: bool
) -> tuple[list[Page], Position | None]:
    """Pages in time order, and the position to go on from if there are more."""
    async with gam.database.connection() as db:
        end = await listing.early_end(
            db, owner_id, wanted, limit + 1, MAX_LISTING_BYTES, past=past, newest_first=newest_first
        )
        found = await pages.in_order(
            db, owner_id, wanted, end or limit + 1, past=past, newest_first=newest_first
        )
    listed = found[:limit]
    more = len(found) in (end, limit + 1)
    return [page for _, page in listed], listed[-1][0] if more else None


async def count_pages(gam: Gam, owner_id: str, wanted: Filter) -> int:
    async with gam.database.connection() as db:
        return await pages.count(db, owner_id, wanted)


async def get_page(gam: Gam, owner_id: str, page_id: UUID) -> tuple[Position, Page]:
    async with gam.database.connection() as db:
        found = await pages.in_order(db, owner_id, Filter(page_ids=[page_id]), 1)
    if not found:
        raise NotFoundError("page_id: this owner has no such page.")
    return found[0]
