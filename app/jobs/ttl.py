"""Deleting pages past their time to live."""

import asyncio
import logging

from app.errors import UnavailableError
from app.repository.leases import cleanup_turn
from app.services.forget import clean_up, days_ago
from app.services.runtime import Gam

log = logging.getLogger(__name__)


async def expire(gam: Gam) -> None:
    ttl = gam.settings.ttl
    try:
        async with cleanup_turn(gam.database) as ours:
            if ours:
                deleted = await clean_up(gam, days_ago(ttl.max_age_days), ttl.owner_ids or None)
                log.log(logging.INFO if deleted else logging.DEBUG, "%d pages expired", deleted)
    except UnavailableError as error:
        log.warning("cleanup is put off: %s", error)
    except asyncio.CancelledError:
        # GAM is stopping. The scheduler would log this with a stack.
        log.info("cleanup was broken off")
