"""Waking this process's tasks when the to-do list changes."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress


class Wakeup:
    def __init__(self) -> None:
        self._next = asyncio.Event()

    def notify(self) -> None:
        self._next.set()
        self._next = asyncio.Event()

    async def until(self, holds: Callable[[], Awaitable[bool]], at_least_every: float) -> None:
        """Check at each notice, and now and then, since other processes give none."""
        while True:
            # Taken before the check, so that a notice during it is not missed.
            notice = self._next
            if await holds():
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(at_least_every):
                    await notice.wait()
