"""Working through one kind of job on the to-do list."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple

from app.agents.model import NonsenseError
from app.domain.errors import ProviderError, UnavailableError, safe_message
from app.domain.passages import JobKind
from app.jobs.outage import Outage, Probe
from app.providers.failures import AccountError
from app.repository import owners
from app.repository.jobs import backlog, claims
from app.repository.jobs.claims import Claim
from app.repository.store import Store
from app.repository.wakeup import Wakeup
from app.services.gam import Gam
from app.telemetry.metrics import record_job_failure

POLL_SECONDS = 1.0
# An outage is met at every poll, which would flood the log.
WARN_SECONDS = 60
MAX_RETRY_SECONDS = 3_600
# These attempts may be paid for, and a page that twice met nonsense or a refusal will again.
MAX_HOPELESS_ATTEMPTS = 2

log = logging.getLogger(__name__)


# Does the work, and strikes it off in the transaction that saves its result.
Handler = Callable[[Claim], Awaitable[None]]


class Lanes(NamedTuple):
    """How many claims are worked on at once."""

    in_all: int = 1
    for_one_owner: int = 1


class Worker:
    """Claims jobs from each owner in turn, while a lane is free."""

    def __init__(
        self,
        gam: Gam,
        kind: JobKind,
        handler: Handler,
        batch: int,
        lanes: Lanes,
        probe: Probe | None = None,
        is_ready: Callable[[], Awaitable[bool]] | None = None,
    ) -> None:
        self._gam = gam
        self._kind = kind
        self._handler = handler
        self._batch = batch
        self._lanes = lanes
        self._may_start = is_ready
        self._settings = gam.settings.enrichment
        # Nobody waits for a rebuild, so its worker need not look after every write.
        self._wakeup = Wakeup() if kind == "rebuild" else gam.database.work_queued
        self._last_owner = ""
        self._under_way: Counter[str] = Counter()
        self._outage = Outage(kind, probe, self._settings.retry_seconds)
        self._explain_at = 0.0
        self._warn_at = 0.0

    async def run(self) -> None:
        pause = min(POLL_SECONDS, self._settings.retry_seconds)
        async with asyncio.TaskGroup() as lanes:
            while True:
                async with self._surviving():
                    await self._wakeup.until(partial(self._start, lanes), pause)

    async def _start(self, lanes: asyncio.TaskGroup) -> bool:
        free = self._lanes.in_all - self._under_way.total()
        if not (free and await self._is_ready()):
            return False
        # Where owners are held to a share, the last lane is kept for one that has none.
        is_kept = free == 1 and self._lanes.for_one_owner < self._lanes.in_all
        most = 1 if is_kept else self._lanes.for_one_owner
        async with self._gam.database.connection() as db:
            claim = await claims.claim(
                db,
                self._kind,
                after_owner=self._last_owner,
                passing=[owner for owner, held in self._under_way.items() if held >= most],
                limit=self._batch,
                lease_seconds=self._settings.lease_seconds,
            )
        if claim is None:
            return False
        self._last_owner = claim.owner_id
        self._under_way[claim.owner_id] += 1
        lanes.create_task(self._work(claim))
        return True

    async def _work(self, claim: Claim) -> None:
        heartbeat = asyncio.create_task(self._keep_lease(claim))
        try:
            async with self._surviving():
                for part in _apart_if_retried(claim):
                    await self._attempt(part)
                    self._gam.database.work_done.notify()
        finally:
            heartbeat.cancel()
            self._under_way -= Counter([claim.owner_id])
            self._wakeup.notify()

    @asynccontextmanager
    async def _surviving(self) -> AsyncIterator[None]:
        try:
            yield
        except Exception as error:
            # Whatever was claimed comes back when its lease runs out.
            if time.monotonic() >= self._warn_at:
                self._warn_at = time.monotonic() + WARN_SECONDS
                log.warning("%s work is paused: %s", self._kind, safe_message(error))
            await asyncio.sleep(POLL_SECONDS)

    async def _is_ready(self) -> bool:
        if self._outage.cause and time.monotonic() >= self._explain_at:
            # So that new pages show the cause too, and no caller waits for them in vain.
            self._explain_at = time.monotonic() + POLL_SECONDS / 2
            async with self._gam.database.connection() as db:
                await backlog.explain_wait(db, self._kind, self._outage.cause)
        try:
            return not await self._outage.lasts() and (
                not self._may_start or await self._may_start()
            )
        except ProviderError as error:
            self._outage.begin(error)
            return False

    async def _attempt(self, claim: Claim) -> None:
        if self._outage.cause:
            async with self._holding(claim) as store:
                await claims.release(store, claim)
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
            async with self._holding(claim) as store:
                await claims.fail(store, claim, safe_message(error), retry_in)

    @asynccontextmanager
    async def _holding(self, claim: Claim) -> AsyncIterator[Store]:
        """A deletion would lock the same jobs in another order."""
        async with self._gam.database.store(claim.owner_id, atomic=True) as store:
            await owners.hold(store)
            yield store

    def _was_last_try(self, claim: Claim, error: Exception) -> bool:
        if isinstance(error, AccountError):
            return False
        allowed = self._settings.max_attempts
        if isinstance(error, NonsenseError) or (isinstance(error, ProviderError) and error.refused):
            allowed = min(allowed, MAX_HOPELESS_ATTEMPTS)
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
                async with self._gam.database.store(claim.owner_id) as store:
                    await claims.renew(store, claim, self._settings.lease_seconds)


def _apart_if_retried(claim: Claim) -> list[Claim]:
    """A page that failed before goes alone, so that it cannot fail others again."""
    fresh = [page for page, attempts in claim.attempts.items() if attempts == 1]
    retried = [[page] for page, attempts in claim.attempts.items() if attempts > 1]
    return [claim.only(pages) for pages in (fresh, *retried) if pages]
