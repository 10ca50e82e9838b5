"""Working through one kind of job on the to-do list."""

import asyncio
import logging
from contextlib import suppress
from typing import Protocol

from app.errors import GamError, ProviderError, UnavailableError
from app.models import JobKind
from app.repository import jobs
from app.repository.jobs import Claim
from app.services.runtime import Gam, rung

POLL_SECONDS = 1.0
MAX_RETRY_SECONDS = 3_600

log = logging.getLogger(__name__)


class Handler(Protocol):
    async def is_ready(self) -> bool: ...

    async def __call__(self, claim: Claim) -> None:
        """Do the work, and strike it off in the transaction that saves its result."""


class Worker:
    def __init__(self, gam: Gam, kind: JobKind, handler: Handler, batch: int) -> None:
        self._gam = gam
        self._kind = kind
        self._handler = handler
        self._batch = batch
        self._settings = gam.settings.enrichment
        self._last_owner = ""

    async def run(self) -> None:
        while True:
            ring = self._gam.work_queued.listen()
            try:
                if not await self._work_once():
                    await rung(ring, min(POLL_SECONDS, self._settings.retry_seconds))
            except Exception as error:
                # Whatever was claimed comes back when its lease runs out.
                log.warning("%s work is paused: %s", self._kind, _describe(error))
                await asyncio.sleep(POLL_SECONDS)

    async def _work_once(self) -> bool:
        if not await self._handler.is_ready():
            return False
        async with self._gam.database.connection() as db:
            claim = await jobs.claim(
                db,
                self._kind,
                after_owner=self._last_owner,
                limit=self._batch,
                lease_seconds=self._settings.lease_seconds,
            )
        if claim is None:
            return False
        self._last_owner = claim.owner_id
        heartbeat = asyncio.create_task(self._keep_lease(claim))
        try:
            for part in _apart_if_retried(claim):
                await self._attempt(part)
                self._gam.work_done.ring()
        finally:
            heartbeat.cancel()
        return True

    async def _attempt(self, claim: Claim) -> None:
        try:
            await self._handler(claim)
        except UnavailableError:
            raise
        except Exception as error:
            log.warning("%s work failed: %s", self._kind, _describe(error))
            async with self._gam.database.connection() as db:
                await jobs.fail(db, claim, _describe(error), self._retry_in(claim, error))

    def _retry_in(self, claim: Claim, error: Exception) -> float | None:
        attempts = max(claim.attempts.values())
        # A batch gets one more try, page by page, so that only the page at fault is given up.
        if attempts >= self._settings.max_attempts and len(claim.pages) == 1:
            return None
        backoff = self._settings.retry_seconds * 2.0 ** min(attempts - 1, 20)
        asked = error.retry_after if isinstance(error, ProviderError) else None
        return min(max(backoff, asked or 0), MAX_RETRY_SECONDS)

    async def _keep_lease(self, claim: Claim) -> None:
        while True:
            await asyncio.sleep(self._settings.lease_seconds / 3)
            with suppress(UnavailableError):
                async with self._gam.database.connection() as db:
                    await jobs.renew(db, claim, self._settings.lease_seconds)


def _apart_if_retried(claim: Claim) -> list[Claim]:
    """A page that failed before goes alone, so that it cannot fail others again."""
    fresh = [page for page, attempts in claim.attempts.items() if attempts == 1]
    retried = [[page] for page, attempts in claim.attempts.items() if attempts > 1]
    return [claim.only(pages) for pages in (fresh, *retried) if pages]


def _describe(error: Exception) -> str:
    """A foreign error's message may quote memory text, so only its kind is told."""
    return str(error) if isinstance(error, GamError) else type(error).__name__
