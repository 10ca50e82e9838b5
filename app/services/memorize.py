"""Storing turns."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from app.agents.paging import new_page
from app.errors import ConflictError, UnavailableError
from app.models import NewPage, Stored, Turn
from app.repository import jobs, owners, writing
from app.repository.database import Connection
from app.services.runtime import Gam, rung

# Up to here, making a page takes less time than handing it to a thread.
_SHORT_TURN_CHARS = 2_000
_WAIT_POLL_SECONDS = 0.1


async def memorize(gam: Gam, turns: Sequence[Turn], *, wait: bool = False) -> list[Stored]:
    """Commit all of these turns or none. The results are in the same order."""
    pages = await make_pages(turns)
    by_owner: dict[str, list[NewPage]] = defaultdict(list)
    for new in pages:
        by_owner[new.page.turn.owner_id].append(new)

    repeats: dict[UUID, UUID] = {}
    one_statement = len(by_owner) == 1 and all(turn.idempotency_key is None for turn in turns)
    session = gam.database.connection() if one_statement else gam.database.transaction()
    async with gam.gates.writing(by_owner), session as db:
        # Always in one order, so that two batches cannot deadlock.
        for owner_id, own in sorted(by_owner.items()):
            repeats |= await _find_repeats(db, owner_id, own)
            if fresh := [new for new in own if new.page.id not in repeats]:
                await writing.insert_pages(db, owner_id, fresh, gam.to_do)
    gam.work_queued.ring()

    if wait:
        ids = {o: [repeats.get(n.page.id, n.page.id) for n in own] for o, own in by_owner.items()}
        await wait_for_enrichment(gam, ids)
    return [Stored(repeats.get(n.page.id, n.page.id), n.page.id not in repeats) for n in pages]


async def make_pages(turns: Sequence[Turn]) -> list[NewPage]:
    if len(turns) == 1 and _is_short(turns[0]):
        return [new_page(turns[0])]
    return await asyncio.to_thread(lambda: [new_page(turn) for turn in turns])


async def wait_for_enrichment(gam: Gam, page_ids: dict[str, list[UUID]]) -> None:
    """Return once these owners' pages are enriched, or that runs into trouble or out of time."""
    # The pages are committed by now, so no failure here may turn the answer into an error.
    with suppress(TimeoutError, UnavailableError):
        async with asyncio.timeout(gam.settings.enrichment.wait_seconds):
            for owner_id, ids in page_ids.items():
                while True:
                    ring = gam.work_done.listen()
                    async with gam.database.connection() as db:
                        if not await jobs.under_way(db, owner_id, ids):
                            break
                    await rung(ring, _WAIT_POLL_SECONDS)


def _is_short(turn: Turn) -> bool:
    size = len(turn.user_message) + len(turn.assistant_message)
    return size <= _SHORT_TURN_CHARS and not turn.tool_calls


async def _find_repeats(
    db: Connection, owner_id: str, pages: Sequence[NewPage]
) -> dict[UUID, UUID]:
    """For each page whose idempotency key was used before, the id of the first page."""
    keyed = [(key, new) for new in pages if (key := new.page.turn.idempotency_key) is not None]
    if not keyed:
        return {}
    await owners.lock(db, owner_id)
    known = await writing.find_keys(db, owner_id, [key for key, _ in keyed])
    repeats = {}
    for key, new in keyed:
        first_id, fingerprint = known.setdefault(key, (new.page.id, new.fingerprint or b""))
        if fingerprint != new.fingerprint:
            raise ConflictError(
                f"idempotency_key: {key!r} was already used with other content."
                " Use a new key for a new turn."
            )
        if first_id != new.page.id:
            repeats[new.page.id] = first_id
    return repeats
