"""Storing exported pages as they were."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from app.agents.paging import abstract_passages, prepare
from app.errors import ConflictError
from app.models import NewPage, Page, Passage
from app.repository import owners, transfer, writing
from app.repository.database import Connection
from app.repository.transfer import Entry, Profile
from app.services.runtime import Gam


@dataclass(frozen=True)
class Batch:
    """Some of one owner's pages, by their line in the file."""

    owner_id: str
    entries: dict[int, Entry]


@dataclass
class Imported:
    created: int = 0
    existing: int = 0


class _DryRunError(Exception):
    """Rolls a dry run back."""


async def import_pages(
    gam: Gam, owner_ids: Collection[str], parts: Iterator[Profile | Batch], *, dry_run: bool
) -> Imported:
    """Commit all or nothing. `parts` is read in a thread, and names only these owners."""
    imported = Imported()
    # An abstract may have drawn on a page that arrived after its own.
    unlinked: dict[str, list[tuple[UUID, UUID]]] = defaultdict(list)
    with suppress(_DryRunError):
        async with gam.gates.writing(owner_ids), gam.database.transaction() as db:
            # In the order that batches of turns use, so that the two cannot deadlock.
            for owner_id in sorted(owner_ids):
                await owners.lock(db, owner_id)
            while part := await asyncio.to_thread(next, parts, None):
                if isinstance(part, Profile):
                    await transfer.fill_profile(db, part)
                    continue
                created = await _store(gam, db, part)
                links = [(one.page.id, source) for one in created for source in one.sources]
                unlinked[part.owner_id] += await transfer.link_sources(db, part.owner_id, links)
                imported.created += len(created)
                imported.existing += len(part.entries) - len(created)
            for owner_id, links in unlinked.items():
                await transfer.link_sources(db, owner_id, links)
            if dry_run:
                raise _DryRunError
    gam.work_queued.ring()
    return imported


async def _store(gam: Gam, db: Connection, batch: Batch) -> list[Entry]:
    """Returns the entries that were new."""
    unknown = await _with_unknown_ids(db, batch)
    prepared = await asyncio.to_thread(lambda: {n: prepare(page) for n, page in unknown.items()})
    fresh = await _with_unused_keys(db, batch.owner_id, prepared)
    if fresh:
        pages = await asyncio.to_thread(
            lambda: [(new, _abstract_passages(new.page)) for new in fresh.values()]
        )
        await transfer.insert_with_abstracts(db, batch.owner_id, pages, gam.to_do)
    return [batch.entries[line] for line in fresh]


async def _with_unknown_ids(db: Connection, batch: Batch) -> dict[int, Page]:
    pages = {line: entry.page for line, entry in batch.entries.items()}
    known = await transfer.digests(db, batch.owner_id, [page.id for page in pages.values()])
    unknown = {}
    for line, page in pages.items():
        digest = transfer.digest(page.turn)
        if page.id not in known:
            known[page.id], unknown[line] = digest, page
        elif known[page.id] != digest:
            raise ConflictError(
                f"line {line}: page_id: this owner has a page of that id with other text."
                " Forget that page first, or give this one a new id."
            )
    return unknown


async def _with_unused_keys(
    db: Connection, owner_id: str, pages: dict[int, NewPage]
) -> dict[int, NewPage]:
    keys = {n: key for n, new in pages.items() if (key := new.page.turn.idempotency_key)}
    known = await writing.find_keys(db, owner_id, list(keys.values()))
    fresh = {}
    for line, new in pages.items():
        if line in keys:
            first, fingerprint = known.setdefault(keys[line], (new.page.id, new.fingerprint or b""))
            if fingerprint != new.fingerprint:
                raise ConflictError(
                    f"line {line}: idempotency_key: this owner used that key with other content."
                    " Forget that page first, or take the key out of this line."
                )
            if first != new.page.id:
                continue
        fresh[line] = new
    return fresh


def _abstract_passages(page: Page) -> list[Passage]:
    return abstract_passages(page.abstract, page.said_at) if page.abstract else []
