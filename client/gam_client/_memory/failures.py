"""Memory never breaks a run."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from gam_client import StatusError, TimedOutError

OnError = Callable[[Exception], object]

log = logging.getLogger("gam_client")


@asynccontextmanager
async def harmless(what: str, seconds: float, on_error: OnError | None) -> AsyncIterator[None]:
    try:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise TimedOutError(f"no answer in {seconds} s") from None
    except Exception as error:
        # A server's message may quote what was sent, so it stays out of the log.
        cause = f"HTTP {error.status}" if isinstance(error, StatusError) else type(error).__name__
        log.warning("GAM's %s failed (%s); the run goes on", what, cause)
        if on_error:
            with suppress(Exception):
                on_error(error)
