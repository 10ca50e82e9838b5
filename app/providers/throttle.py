"""Bounds on the calls to one remote model: their time, their number, and `Retry-After`."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from app.errors import ProviderError
from app.providers.endpoints import Endpoint
from app.providers.failures import failure

# A longer pause is better spent by the caller: a job is rescheduled, and a search goes on without.
_MAX_WAIT_SECONDS = 2.0


class Throttle:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._slots = asyncio.Semaphore(endpoint.max_concurrency)
        self._urgent_slots = asyncio.Semaphore(endpoint.max_concurrency)
        self._paused_until = 0.0

    @asynccontextmanager
    async def call(self, *, urgent: bool = False) -> AsyncIterator[None]:
        """Hold a slot for one call. The deadline covers the wait for it and the whole reply."""
        seconds, prefix = self._endpoint.timeout_seconds, self._endpoint.prefix
        cause = f"had no free slot in {seconds:g} s; see {prefix}MAX_CONCURRENCY"
        patience = 0 if urgent else min(_MAX_WAIT_SECONDS, seconds / 2)
        try:
            async with (
                asyncio.timeout(seconds),
                self._urgent_slots if urgent else self._slots,
            ):
                await self._sit_out_pause(patience)
                cause = f"did not answer in {seconds:g} s; see {prefix}TIMEOUT_SECONDS"
                try:
                    yield
                except ProviderError as error:
                    until = time.monotonic() + (error.retry_after or 0)
                    self._paused_until = max(self._paused_until, until)
                    raise
        except TimeoutError:
            raise failure(self._endpoint, cause) from None

    async def _sit_out_pause(self, patience: float) -> None:
        while (left := self._paused_until - time.monotonic()) > 0:
            if left > patience:
                error = failure(self._endpoint, f"asked for no calls for {math.ceil(left)} s more")
                error.retry_after = left
                raise error
            await asyncio.sleep(left)
