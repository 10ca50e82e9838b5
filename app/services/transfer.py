"""Reading out all that an owner has, and storing such pages as they were."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from app.domain.errors import ConflictError
from app.domain.filters import EVERYTHING
from app.domain.owners import Bank
from app.domain.pages import Page
from app.repository import owners
from app.repository.pages import abstracts, reading, rows, writing
from app.repository.store import Store
from app.services.gam import Gam
from app.services.storing.batch import KeyConflictError, find_repeats
from app.text.analyser import analyse_all


class Entry(NamedTuple):
    page: Page
    # The other pages that its abstract drew on. Forgetting one of them drops the abstract.
    sources: Sequence[UUID]


# Each takes time to go through, so do that in a thread.
Batches = AsyncIterator[Iterator[Entry]]
# An owner, with its bank or with some of its pages by their line in the file.
Batch = tuple[str, Bank | dict[int, Entry]]


class _DryRunError(Exception):
    """Rolls a dry run back."""


@asynccontextmanager
async def exporting(gam: Gam, owner_id: str) -> AsyncIterator[tuple[Bank, Batches]]:
    """The owner as of one moment. It holds up no writer, but a connection: wait for no client."""

    async def batches(store: Store) -> Batches:
        async for numbers in reading.batches(store, EVERYTHING):
            found = await abstracts.with_sources(store, numbers)
            yield (Entry(rows.from_row(row), row["sources"]) for row in found)

    async with gam.database.snapshot(owner_id) as store:
        yield await owners.bank(store) or Bank(), batches(store)


async def import_pages(
    gam: Gam, owner_ids: Collection[str], batches: Iterator[Batch], *, dry_run: bool
) -> tuple[int, int]:
    """Commit all or nothing, and count the pages that were new and those that were there.

    `batches` is read in a thread, and names only these owners.
    """
    new = sent = 0
    # An abstract may have drawn on a page that arrived after its own.
    unlinked: dict[str, list[tuple[UUID, UUID]]] = defaultdict(list)
    with suppress(_DryRunError):
        async with gam.database.writing_all(owner_ids) as stores:
            for store in stores.values():
                await owners.lock(store)
            while batch := await asyncio.to_thread(next, batches, None):
                store, part = stores[batch[0]], batch[1]
                if isinstance(part, Bank):
                    # What the owner already has stays.
                    own = vars(await owners.bank(store)).items()
                    kept = {name: value for name, value in own if value is not None}
                    await owners.save_bank(store, replace(part, **kept))
                    continue
                created = await _store(gam, store, part)
                links = [(one.page.id, source) for one in created for source in one.sources]
                unlinked[store.owner_id] += await abstracts.link_sources(store, links)
                new, sent = new + len(created), sent + len(part)
            for owner_id, links in unlinked.items():
                await abstracts.link_sources(stores[owner_id], links)
            if dry_run:
                raise _DryRunError
    return new, sent - new


async def _store(gam: Gam, store: Store, entries: dict[int, Entry]) -> list[Entry]:
    """Returns the entries that were new."""
    stored = await reading.by_id(store, [entry.page.id for entry in entries.values()])
    known, lines = {page.id: page for page in stored.values()}, {}
    for line, (page, _) in entries.items():
        first = known.setdefault(page.id, page)
        if first is page:
            lines[page.id] = line
        elif _words(first) != _words(page):
            raise ConflictError(
                f"line {line}: page_id: this owner has a page of that id with other text."
                " Forget that page first, or give this one a new id."
            )
    try:
        repeats = await find_repeats(store, [known[page_id] for page_id in lines])
    except KeyConflictError as conflict:
        raise ConflictError(
            f"line {lines[conflict.page.id]}: idempotency_key: this owner used that key with other"
            " content. Forget that page first, or take the key out of this line."
        ) from None
    fresh = [entries[line] for page_id, line in lines.items() if page_id not in repeats]
    if fresh:
        await writing.insert(store, await analyse_all([one.page for one in fresh]), gam.to_do)
    return fresh


def _words(page: Page) -> tuple[str, str]:
    return page.user_message, page.assistant_message
