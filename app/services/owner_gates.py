"""Keeping one owner's waiting writers from taking every database connection."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

# The database lets one write at a time anyway. A second is kept ready, so that it never idles.
WRITERS = 2


class OwnerGates:
    def __init__(self) -> None:
        self._gates: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def writing(self, owner_ids: Iterable[str]) -> AsyncIterator[None]:
        """Enter before taking a connection."""
        async with AsyncExitStack() as held:
            # Always in one order, so that two batches cannot deadlock.
            for owner_id in sorted(set(owner_ids)):
                gate = self._gates.setdefault(owner_id, asyncio.Semaphore(WRITERS))
                await held.enter_async_context(gate)
            yield
