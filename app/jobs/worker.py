"""Working through one kind of job on the to-do list."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Protocol

from app.agents.model import NonsenseError
from app.errors import ProviderError, UnavailableError, safe_message
from app.jobs.outage import Outage, Probe
from app.metrics import record_job_failure
from app.models import JobKind
from app.repository import jobs, outages
from app.repository.jobs import Claim
from app.services.runtime import Gam, rung

POLL_SECONDS = 1.0
# Every lane meets an outage at every poll, which would flood the log.
WARN_SECONDS = 60
MAX_RETRY_SECONDS = 3_600
# Each of these attempts is paid for, and a model that made no sense twice seldom will.
MAX_NONSENSE_ATTEMPTS = 2

log = logging.getLogger(__name__)


class Handler(Protocol):
    async def is_ready(self) -> bool: ...

    async def __call__(self, claim: Claim) -> None:
        """Do the work, and strike it off in the transaction that saves its result."""


class Worker:
    """Each call of `run` is a lane. The lanes take turns over owners, and pause, together."""

    def __init__(
        self, gam: Gam, kind: JobKind, handler: Handler, batch: int, probe: Probe | None = None
    ) -> None:
        self._gam = gam
        self._kind = kind
        self._handler = handler
        self._batch = batch
        self._settings = gam.settings.enrichment
        self._last_owner = ""
        self._outage = Outage(kind, probe, self._settings.retry_seconds)
        self._explain_at = 0.0
        self._warn_at = 0.0

    async def run(self) -> None:
        while True:
            ring = self._gam.work_queued.listen()
            try:
                if not await self._work_once():
                    await rung(ring, min(POLL_SECONDS, self._settings.retry_seconds))
            except Exception as error:
                # Whatever was claimed comes back when its lease runs out.
                if time.monotonic() >= self._warn_at:
                    self._warn_at = time.monotonic() + WARN_SECONDS
                    log.warning("%s work is paused: %s", self._kind, safe_message(error))
                await asyncio.sleep(POLL_SECONDS)

    async def _work_once(self) -> bool:
        if not await self._is_ready():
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

    async def _is_ready(self) -> bool:
        if self._outage.cause and time.monotonic() >= self._explain_at:
            # So that new pages show the cause too, and no caller waits for them in vain.
            self._explain_at = time.monotonic() + POLL_SECONDS / 2
            async with self._gam.database.connection() as db:
                await outages.explain_wait(db, self._kind, self._outage.cause)
        try:
            return not await self._outage.lasts() and await self._handler.is_ready()
        except ProviderError as error:
            self._outage.begin(error)
            return False

    async def _attempt(self, claim: Claim) -> None:
        if self._outage.cause:
            async with self._gam.database.connection() as db:
                await jobs.release(db, claim)
            return
        try:
            await self._handler(claim)
        except UnavailableError:
            raise
        except Exception as error:
            log.warning("%s work failed: %s", self._kind, safe_message(error))
            record_job_failure(self._kind)
            blameless = isinstance(error, ProviderError) and await self._outage.explains(error)
            give_up = not blameless and self._was_last_try(claim, error)
            retry_in = None if give_up else self._backoff(claim, error)
            async with self._gam.database.connection() as db:
                await jobs.fail(db, claim, safe_message(error), retry_in)

    def _was_last_try(self, claim: Claim, error: Exception) -> bool:
        allowed = self._settings.max_attempts
        if isinstance(error, NonsenseError):
            allowed = min(allowed, MAX_NONSENSE_ATTEMPTS)
        # A batch gets one more try, page by page, so that only the page at fault is given up.
        return len(claim.pages) == 1 and max(claim.attempts.values()) >= allowed

    def _backoff(self, claim: Claim, error: Exception) -> float:
        attempts = max(claim.attempts.values())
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
