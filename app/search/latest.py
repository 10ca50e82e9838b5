"""What was said last: it answers "what did we talk about last time?", and shows the zone."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from itertools import chain, zip_longest

from app.domain.filters import Filter
from app.domain.pages import now, zone_at
from app.domain.research import Question
from app.repository.database import Database
from app.repository.index import excerpts
from app.repository.index.excerpts import Excerpt

# Turns with no conversation's id belong together until a pause this long.
PAUSE = timedelta(hours=2)
# A conversation with a turn this recent may be the one in which the question is asked.
ONGOING = timedelta(minutes=30)
_PAGES = 200


async def latest_pages(
    database: Database, question: Question, limit: int = _PAGES
) -> list[Excerpt]:
    """The opening of each, newest first."""
    before = min(filter(None, [question.filter.before, question.now or now()]))
    wanted = replace(question.wanted, before=before, without_files=True)
    found: list[Excerpt] = []
    for owner_id in question.owner_ids:
        async with database.store(owner_id) as store:
            found += await excerpts.openings(store, wanted, limit, 1)
    return sorted(found, key=lambda one: one.when, reverse=True)[:limit]


async def latest_conversation(database: Database, question: Question) -> list[Excerpt]:
    """Its end first, as that is where it was left."""
    found = await latest_pages(database, question)
    latest = _first_conversation(found)
    if not latest or (question.now or now()) - latest[0].said_at >= ONGOING:
        return latest
    earlier = _first_conversation(found[len(latest) :])
    return list(filter(None, chain(*zip_longest(earlier, latest))))


async def latest_zone(database: Database, owner_id: str, moment: datetime) -> tzinfo:
    async with database.store(owner_id) as store:
        latest = await excerpts.openings(store, Filter(before=moment), 1, 1)
    return zone_at(latest[0].utc_offset if latest else 0)


def _first_conversation(newest_first: Sequence[Excerpt]) -> list[Excerpt]:
    taken = list(newest_first[:1])
    for one in newest_first[1:]:
        is_same = one.conversation_id == taken[-1].conversation_id
        if not is_same or taken[-1].said_at - one.said_at > PAUSE:
            break
        taken.append(one)
    return taken
