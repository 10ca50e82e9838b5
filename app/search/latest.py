"""What was said last: it answers "what did we talk about last time?", and shows the zone."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from itertools import chain, zip_longest

from app.domain.filters import Filter
from app.domain.pages import zone_at
from app.domain.research import Question
from app.repository.database import Database
from app.repository.index import excerpts
from app.repository.index.excerpts import Opening
from app.search.ranking import Hit

# Turns with no conversation's id belong together until a pause this long.
PAUSE = timedelta(hours=2)
# A conversation with a turn this recent may be the one in which the question is asked.
ONGOING = timedelta(minutes=30)
_PAGES = 200


async def latest_conversation(database: Database, question: Question, now: datetime) -> list[Hit]:
    """Its end first, as that is where it was left."""
    before = min(question.filter.before or now, now)
    wanted = replace(question.filter, before=before, without_files=True)
    found: list[Opening] = []
    for owner_id in question.owner_ids:
        async with database.store(owner_id) as store:
            found += await excerpts.openings(store, wanted, _PAGES, 1)
    found.sort(key=lambda one: one.said_at, reverse=True)
    latest = _first_conversation(found)
    earlier = _first_conversation(found[len(latest) :])
    is_ongoing = latest and now - latest[0].said_at < ONGOING
    pages = filter(None, chain(*zip_longest(earlier, latest))) if is_ongoing else latest
    return [Hit(one.page, one.number, one.tokens, 1.0, {"date": 1.0}) for one in pages]


async def latest_zone(database: Database, owner_id: str, now: datetime) -> tzinfo:
    async with database.store(owner_id) as store:
        latest = await excerpts.openings(store, Filter(before=now), 1, 1)
    return zone_at(latest[0].utc_offset if latest else 0)


def _first_conversation(newest_first: Sequence[Opening]) -> list[Opening]:
    taken = list(newest_first[:1])
    for one in newest_first[1:]:
        is_same = one.conversation_id == taken[-1].conversation_id
        if not is_same or taken[-1].said_at - one.said_at > PAUSE:
            break
        taken.append(one)
    return taken
