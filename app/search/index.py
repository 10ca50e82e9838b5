"""What a search runs on."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from app.models import Ranker
from app.repository.database import Database
from app.repository.index import postings
from app.search.encoders import Encoders
from app.search.judge import Judge

# A question often follows a turn at once. It waits this long for that turn's vectors.
FRESH_VECTORS_SECONDS = 0.25
# If another process makes them, no notice comes.
_LOOK_AGAIN_SECONDS = 0.05


@dataclass(frozen=True)
class Index:
    database: Database
    encoders: Encoders
    judge: Judge
    ranker: Ranker
    # False where a separate worker makes them, as it would seldom notice in time.
    awaits_vectors: bool


async def await_vectors(database: Database, owner_id: str) -> None:
    """The same job makes the statements, so this waits for those too."""

    async def are_made() -> bool:
        async with database.store(owner_id) as store:
            return not await postings.vectors_are_fresh(store)

    with suppress(TimeoutError):
        async with asyncio.timeout(FRESH_VECTORS_SECONDS):
            await database.work_done.until(are_made, _LOOK_AGAIN_SECONDS)
