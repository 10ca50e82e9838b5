"""Whose day it is. A page is indexed under its own local day, and a question may name a zone."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta, tzinfo

from app.domain.pages import local_time
from app.repository.index.excerpts import Excerpt
from app.text import dates

# Below a day that was named, and above the days that only follow it.
_NEARBY_WEIGHT = 0.75


def nearby(days: Mapping[str, float]) -> dict[str, float]:
    """What to add for the days beside those named, as some of their pages fall inside."""
    named = [term.removeprefix(dates.MARK) for term, weight in days.items() if weight >= 1]
    firsts = [date.fromisoformat(f"{one}-01"[:10]) - timedelta(1) for one in named]
    lasts = [date.fromisoformat(one) + timedelta(1) for one in named if one.count("-") == 2]
    beside = (dates.said_on(day)[0] for day in firsts + lasts)
    return {term: gap for term in beside if (gap := _NEARBY_WEIGHT - days.get(term, 0)) > 0}


def shifts(found: Sequence[Excerpt], days: Mapping[str, float], zone: tzinfo) -> list[float]:
    """What each passage's match of the days gains when its day is read in this zone."""

    def fit(one: Excerpt, zone: tzinfo | None) -> float:
        day = local_time(one.said_at, one.utc_offset, zone).date()
        return sum(days.get(term, 0) for term in dates.said_on(day))

    return [fit(one, zone) - fit(one, None) for one in found]
