"""Storing pages."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from uuid import UUID

from app.domain.errors import UnavailableError
from app.domain.passages import Analysis
from app.repository.jobs import claims
from app.services.gam import Gam
from app.services.storing import shortcut
from app.services.storing.batch import Batch, Stored
from app.services.storing.sending import Sending
from app.telemetry.metrics import record_deletions
from app.text.analyser import analyse_all

# If another process does the work, no notice comes.
_LOOK_AGAIN_SECONDS = 0.1
_PAGES_SAMPLED = 20


async def memorize(gam: Gam, sent: Sequence[tuple[str, Sending]], *, wait: bool) -> list[Stored]:
    """Commit all of these, each for its owner, or none. The results are in their order."""
    has_shortcut = len(sent) == 1 and shortcut.is_open(gam, sent[0][1])
    # What is likely to be stored as it is needs no connection to be analysed.
    added = [page for _, one in sent if has_shortcut or one.mode == "add" for page in one.pages]
    analyses = await analyse_all(added)
    if has_shortcut and await shortcut.take(gam, *sent[0], analyses[0]):
        stored = [Stored([added[0].id], created=True, forgotten=0)]
    else:
        stored = await _in_batches(gam, sent, analyses)

    if wait:
        ids: dict[str, list[UUID]] = defaultdict(list)
        for (owner_id, _), one in zip(sent, stored, strict=True):
            ids[owner_id] += one.page_ids
        await wait_for_enrichment(gam, ids)
    return stored


async def _in_batches(
    gam: Gam, sent: Sequence[tuple[str, Sending]], analyses: Sequence[Analysis]
) -> list[Stored]:
    by_owner = defaultdict(list)
    for owner_id, sending in sent:
        by_owner[owner_id].append(sending)
    analysed = {one.page.id: one for one in analyses}
    is_plain = all(one.is_plain for _, one in sent)
    async with gam.database.writing_all(
        by_owner, atomic=len(by_owner) > 1 or not is_plain
    ) as stores:
        batches = {owner_id: Batch(gam, store, analysed) for owner_id, store in stores.items()}
        stored = {name: await batch.store(by_owner[name]) for name, batch in batches.items()}
    record_deletions("replace", sum(batch.deleted for batch in batches.values()))
    in_order = {owner_id: iter(own) for owner_id, own in stored.items()}
    return [next(in_order[owner_id]) for owner_id, _ in sent]


def unread(gam: Gam, sent: Sequence[Sending]) -> list[str]:
    """What the encoder cannot read of these."""
    pages = (page for sending in sent for page in sending.pages[-_PAGES_SAMPLED:])
    return gam.readers.notices_of_new(message.text for page in pages for message in page.messages)


async def wait_for_enrichment(gam: Gam, page_ids: Mapping[str, Sequence[UUID]]) -> None:
    """Return once these owners' pages are enriched, or that runs into trouble or out of time."""
    waiting = list(page_ids)

    async def is_done() -> bool:
        while waiting:
            async with gam.database.store(waiting[-1]) as store:
                if await claims.under_way(store, page_ids[waiting[-1]]):
                    return False
            waiting.pop()
        return True

    # The pages are committed by now, so no failure here may turn the answer into an error.
    with suppress(TimeoutError, UnavailableError):
        async with asyncio.timeout(gam.settings.enrichment.wait_seconds):
            await gam.database.work_done.until(is_done, _LOOK_AGAIN_SECONDS)
