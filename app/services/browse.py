"""Listing and counting owners, conversations, documents and pages.

A listing also gives what to go on from, if there is more.
"""

from datetime import datetime, timedelta
from itertools import accumulate
from typing import TypeVar
from uuid import UUID

from app.domain.errors import NotFoundError
from app.domain.filters import Filter
from app.domain.owners import Owner, OwnerSet
from app.domain.pages import Page
from app.repository import owners
from app.repository.pages import overview, reading
from app.repository.pages.overview import ConversationInfo, DocumentInfo, TimelinePeriod, Unit
from app.repository.pages.reading import Position
from app.repository.store import Store
from app.services.gam import Gam

# A listing ends with the page that takes its text past this.
MAX_LISTING_BYTES = 8_000_000
MAX_PERIODS = 100

_LENGTHS: dict[Unit, timedelta] = {
    "minute": timedelta(minutes=1),
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
    "month": timedelta(days=30),
}
_T = TypeVar("_T")


def first(found: list[_T], limit: int) -> tuple[list[_T], _T | None]:
    """Ask for one more than the limit, which shows whether there are more."""
    return found[:limit], found[limit - 1] if len(found) > limit else None


async def list_owners(
    gam: Gam, only: OwnerSet, after: str, limit: int, search: str = ""
) -> tuple[list[Owner], Owner | None]:
    async with gam.database.connection() as db:
        return first(await owners.listed(db, after, limit + 1, only, search), limit)


async def get_owner(gam: Gam, owner_id: str) -> Owner:
    async with gam.database.store(owner_id) as store:
        if owner := await owners.get(store):
            return owner
    raise NotFoundError("owner_id: there is no such owner.")


async def list_pages(
    gam: Gam, owner_id: str, wanted: Filter, past: Position | None, limit: int, newest_first: bool
) -> tuple[list[Page], Position | None]:
    async with gam.database.store(owner_id) as store:
        found = await reading.in_time_order(
            store, wanted, limit + 1, past, newest_first=newest_first
        )
        before = accumulate((size for _, size in found), initial=0)
        fitting = sum(size < MAX_LISTING_BYTES for size in before)
        listed, last = first([position for position, _ in found], min(limit, fitting))
        pages = await reading.by_number(store, [position.number for position in listed])
    return list(pages.values()), last


async def count_pages(gam: Gam, owner_id: str, wanted: Filter) -> int:
    async with gam.database.store(owner_id) as store:
        return await reading.count(store, wanted)


async def get_page(gam: Gam, owner_id: str, page_id: UUID) -> Page:
    async with gam.database.store(owner_id) as store:
        return await page_in(store, page_id)


async def page_in(store: Store, page_id: UUID) -> Page:
    if found := await reading.by_id(store, [page_id]):
        return found.popitem()[1]
    raise NotFoundError("page_id: this owner has no such page.")


async def timeline(
    gam: Gam, owner_id: str, wanted: Filter, zone: str = "UTC", unit: Unit | None = None
) -> tuple[Unit, list[TimelinePeriod]]:
    """The unit is by default the finest that spans the pages in about `MAX_PERIODS` periods."""
    async with gam.database.store(owner_id) as store:
        if not unit:
            span = await overview.span(store, wanted)
            if not span:
                return "day", []
            least = (span[1] - span[0]) / MAX_PERIODS
            unit = next((unit for unit, length in _LENGTHS.items() if length > least), "year")
        return unit, await overview.periods(store, wanted, unit, zone)


async def list_documents(
    gam: Gam, owner_id: str, wanted: Filter, after: str, limit: int
) -> tuple[list[DocumentInfo], DocumentInfo | None]:
    async with gam.database.store(owner_id) as store:
        return first(await overview.documents(store, wanted, limit + 1, after), limit)


async def list_conversations(
    gam: Gam, owner_id: str, wanted: Filter, past: tuple[datetime, str] | None, limit: int
) -> tuple[list[ConversationInfo], ConversationInfo | None]:
    async with gam.database.store(owner_id) as store:
        return first(await overview.conversations(store, wanted, limit + 1, past), limit)
