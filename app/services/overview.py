"""How an owner's pages are spread over time and over conversations."""

from datetime import datetime, timedelta

from app.models import Filter
from app.repository import overview
from app.repository.overview import Conversation, Period, Unit
from app.services.runtime import Gam

MAX_PERIODS = 100
_LENGTHS: dict[Unit, timedelta] = {
    "minute": timedelta(minutes=1),
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
    "month": timedelta(days=30),
}


async def timeline(gam: Gam, owner_id: str, wanted: Filter) -> tuple[Unit, list[Period]]:
    """Counts by the finest unit that spans the pages in about `MAX_PERIODS` periods."""
    async with gam.database.connection() as db:
        span = await overview.span(db, owner_id, wanted)
        if not span:
            return "day", []
        least = (span[1] - span[0]) / MAX_PERIODS
        unit: Unit = next((unit for unit, length in _LENGTHS.items() if length > least), "year")
        return unit, await overview.periods(db, owner_id, wanted, unit)


async def list_conversations(
    gam: Gam, owner_id: str, wanted: Filter, past: tuple[datetime, str] | None, limit: int
) -> tuple[list[Conversation], Conversation | None]:
    """Latest first, and the one to go on from if there are more."""
    async with gam.database.connection() as db:
        found = await overview.conversations(db, owner_id, wanted, limit + 1, past)
    return found[:limit], found[limit - 1] if len(found) > limit else None
