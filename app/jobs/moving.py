"""Moving the owners who write in another language to the multilingual encoder.

The vectors job marks such an owner, and goes on with the default encoder. Every process then loads
the multilingual one, and a worker queues the owner's pages again. No job waits for the loading.
"""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from app.domain.errors import UnavailableError, safe_message
from app.jobs.worker import MAX_RETRY_SECONDS, POLL_SECONDS
from app.repository.jobs import moves
from app.services.gam import Gam

log = logging.getLogger(__name__)


async def resume_moves(gam: Gam) -> None:
    """At start, so that the owners who have moved are served in full by the first request."""
    if gam.readers.is_at_hand and await _is_needed(gam):
        await _try_loading(gam)


async def move_owners(gam: Gam) -> None:
    readers, pause = gam.readers, gam.settings.enrichment.retry_seconds
    await readers.wakeup.until(lambda: _is_needed(gam), POLL_SECONDS)
    while not readers.multilingual:
        if not readers.is_at_hand:
            await _stall(gam)
        if not await _try_loading(gam):
            await _stall(gam)
            await asyncio.sleep(pause)
            pause = min(2 * pause, MAX_RETRY_SECONDS)
    if gam.settings.enrichment.enabled:
        await readers.wakeup.until(lambda: _advance(gam), POLL_SECONDS)


async def _is_needed(gam: Gam) -> bool:
    if not gam.readers.is_wanted:
        with _surviving():
            async with gam.database.connection() as db:
                gam.readers.is_wanted |= await moves.any_begun(db)
    return gam.readers.is_wanted


async def _try_loading(gam: Gam) -> bool:
    log.info("loading the multilingual encoder, since an owner writes in another language")
    try:
        await gam.readers.load()
    except Exception as error:
        cause = safe_message(error).removeprefix("GAM_EMBEDDING__MODEL: ")
        log.warning("GAM goes on without the multilingual encoder until it loads: %s", cause)
    return gam.readers.multilingual is not None


async def _stall(gam: Gam) -> None:
    with _surviving():
        async with gam.database.connection() as db:
            await moves.stall(db)
    gam.database.work_done.notify()


async def _advance(gam: Gam) -> bool:
    """Always false, as more owners may come."""
    assert gam.readers.multilingual
    encoders = gam.readers.multilingual.encoders
    space = encoders.space(await encoders.dimensions())
    with _surviving():
        async with gam.database.connection() as db:
            owner_ids = await moves.to_advance(db)
        for owner_id in owner_ids:
            with _surviving():
                async with gam.database.writing(owner_id) as store:
                    await moves.advance(store, space)
    return False


@contextmanager
def _surviving() -> Iterator[None]:
    try:
        yield
    except UnavailableError:
        # The workers tell of an outage.
        pass
    except Exception as error:
        log.warning("a move to the multilingual encoder is put off: %s", safe_message(error))
