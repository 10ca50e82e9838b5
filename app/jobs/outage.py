"""Pausing one kind of work while its provider is down, so that no page is blamed for that."""

import logging
import time
from collections.abc import Awaitable, Callable

from app.domain.errors import ProviderError

MAX_PAUSE_SECONDS = 60

Probe = Callable[[], Awaitable[object]]

log = logging.getLogger(__name__)


class Outage:
    """`probe` is a small call that holds no page, so its failure is the provider's own."""

    def __init__(self, kind: str, probe: Probe | None, first_pause: float) -> None:
        self._kind = kind
        self._probe = probe
        self._first_pause = first_pause
        self._pause = 0.0
        self._until = 0.0
        # None while the provider works.
        self.cause: str | None = None

    async def explains(self, error: ProviderError) -> bool:
        """Whether the provider is at fault, and not the page. If so, the pause begins."""
        if self.cause or error.retry_after:
            self.begin(error)
        else:
            await self._try()
        return self.cause is not None

    def begin(self, error: ProviderError) -> None:
        if self.cause is None:
            log.warning("%s work is paused: %s", self._kind, error)
        self.cause = str(error)
        self._pause = min(max(2 * self._pause, self._first_pause), MAX_PAUSE_SECONDS)
        self._until = max(self._until, time.monotonic() + (error.retry_after or self._pause))

    async def lasts(self) -> bool:
        """Once a pause is over, the provider is tried."""
        if self.cause and time.monotonic() >= self._until and await self._try():
            log.info("%s work goes on", self._kind)
            self.cause, self._pause = None, 0
        return self.cause is not None

    async def _try(self) -> bool:
        try:
            if self._probe:
                await self._probe()
        except ProviderError as error:
            self.begin(error)
            return False
        return True
