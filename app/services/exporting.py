"""Reading out all that an owner has."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import Protocol

from app.repository import transfer
from app.repository.transfer import Entry, Profile
from app.services.runtime import Gam

BATCH_PAGES = 500
BATCH_BYTES = 2**20


class Writer(Protocol):
    """Called in a thread, while a pooled connection waits: it must not depend on a client."""

    def begin(self, profile: Profile) -> None: ...

    def add(self, entries: Iterable[Entry]) -> None: ...

    def end(self) -> None: ...


async def export(gam: Gam, owner_id: str, writer: Writer) -> None:
    """The owner as of one moment, its pages in order of arrival. It holds up no writer."""
    async with gam.database.transaction() as db:
        await transfer.freeze(db)
        await asyncio.to_thread(writer.begin, await transfer.profile(db, owner_id))
        last = -1
        while sizes := await transfer.sizes(db, owner_id, last, BATCH_PAGES):
            for first, last in _spans(sizes):
                rows = await transfer.rows_between(db, owner_id, first, last)
                await asyncio.to_thread(writer.add, (transfer.entry(owner_id, row) for row in rows))
    await asyncio.to_thread(writer.end)


def _spans(sizes: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The first and last number of each run of pages that makes a batch."""
    numbers, total = [], 0
    for number, size in sizes:
        numbers.append(number)
        total += size
        if total >= BATCH_BYTES or number == sizes[-1][0]:
            yield numbers[0], number
            numbers, total = [], 0
