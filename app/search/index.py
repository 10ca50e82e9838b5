"""What a search runs on."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from app.models import Ranker
from app.repository.database import Database
from app.repository.index import postings
from app.search.readers import Readers

# A question often follows a turn at once. It waits this long for that turn's vectors.
FRESH_VECTORS_SECONDS = 0.25
# If another process makes them, no notice comes.
_LOOK_AGAIN_SECONDS = 0.05


@dataclass(frozen=True)
class Index:
    database: Database
    readers: Readers
    ranker: Ranker
    # False where a separate worker makes them, as it would seldom notice in time.
    awaits_vectors: bool


async def await_statements(index: Index, owner_ids: Iterable[str]) -> None:
    """The job that makes a page's vectors finds its statements too."""
    for owner_id in owner_ids if index.awaits_vectors else ():
        await await_vectors(index.database, owner_id)


async def await_vectors(database: Database, owner_id: str) -> None:
    async def are_made() -> bool:
        async with database.store(owner_id) as store:
            return not await postings.vectors_are_fresh(store)

    with suppress(TimeoutError):
        async with asyncio.timeout(FRESH_VECTORS_SECONDS):
            await database.work_done.until(are_made, _LOOK_AGAIN_SECONDS)
