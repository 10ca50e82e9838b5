"""Storing what the Hindsight protocol retains: notes, transcripts and documents."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID, uuid4

from app.agents.retelling import Mark, marks, revise
from app.errors import ConflictError
from app.metrics import record_deletions
from app.models import Filter, Turn
from app.repository import deletion, documents, operations, owners, writing
from app.repository.database import Connection
from app.services.continuing import find_continuation
from app.services.memorize import make_pages, wait_for_enrichment
from app.services.runtime import Gam


@dataclass(frozen=True, kw_only=True)
class Item:
    turns: Sequence[Turn]
    is_transcript: bool
    # Dates the turns that have no time of their own, when they are first stored.
    sent_at: datetime | None = None
    document_id: str | None = None
    append: bool = False


async def retain(
    gam: Gam, owner_id: str, items: Sequence[Item], operation_id: str | None, *, wait: bool
) -> int:
    """Commit all of the items or none. Returns their count, or that of a repeated operation."""
    async with gam.gates.writing([owner_id]), gam.database.transaction() as db:
        await owners.lock(db, owner_id)
        if operation_id is not None:
            if earlier := await operations.holder(db, operation_id):
                if earlier[0] != owner_id:
                    raise ConflictError("operation_id: already used on another bank.")
                return earlier[1]
            from_page = await operations.begin(db, owner_id)
        batch = _Batch(gam, db, owner_id)
        await batch.store(items)
        if operation_id is not None:
            await operations.record(db, owner_id, operation_id, len(items), from_page)
    gam.work_queued.ring()
    record_deletions("replace", batch.deleted)
    if wait:
        await wait_for_enrichment(gam, {owner_id: batch.page_ids})
    return len(items)


class _Batch:
    """One request's writes, under the owner's lock."""

    def __init__(self, gam: Gam, db: Connection, owner_id: str) -> None:
        self._gam = gam
        self._db = db
        self._owner_id = owner_id
        self._new: list[Turn] = []
        self.page_ids: list[UUID] = []
        self.deleted = 0

    async def store(self, items: Sequence[Item]) -> None:
        folded: dict[str | int, list[Item]] = {}
        for place, item in enumerate(items):
            folded.setdefault(item.document_id or place, []).append(item)
        for name, group in folded.items():
            first = group[0]
            if isinstance(name, str):
                await (self._append if first.append else self._replace)(name, group)
            elif first.is_transcript:
                await self._continue(first)
            else:
                self._new += first.turns
        await self._insert()

    async def _append(self, document_id: str, items: Sequence[Item]) -> None:
        history, start = "", 0
        for last in await documents.parts(self._db, self._owner_id, document_id, newest=1):
            history, start = Mark.of_key(last.key).history, (last.turn_number or 0) + 1
        told = _Telling(items, await _marks(items, history))
        self._new += [told.turn(at, document_id, start) for at in range(len(told.marks))]

    async def _replace(self, document_id: str, items: Sequence[Item]) -> None:
        told = _Telling(items, await _marks(items))
        parts = await documents.parts(self._db, self._owner_id, document_id)
        stored = [Mark.of_key(part.key) for part in parts]
        revision = revise(stored, told.marks)
        # Plug-ins stamp each sending with new metadata, which is no reason to rewrite every page.
        grew = revision.added and not revision.removed
        changed = {}
        for at, page in revision.kept.items():
            part = parts[page]
            if stored[page] != told.marks[at]:
                changed[part.number] = told.turn(at, document_id)
            elif not grew or part.tags != told.tags(at):
                changed[part.number] = replace(told.turn(at, document_id), idempotency_key=part.key)
        if revision.removed:
            await owners.lock_for_deletion(self._db, self._owner_id)
            numbers = [parts[page].number for page in revision.removed]
            gone = await documents.page_ids(self._db, self._owner_id, numbers)
            self.deleted += await deletion.delete_pages(
                self._db, self._owner_id, Filter(page_ids=gone)
            )
        if changed:
            await documents.relabel(self._db, self._owner_id, changed)
        self._new += [told.turn(at, document_id) for at in revision.added]

    async def _continue(self, item: Item) -> None:
        if len(item.turns) > 1:
            # It may continue an earlier item of this request.
            await self._insert()
        told = _Telling([item], await _marks([item]))
        found = await find_continuation(self._db, self._owner_id, item.turns, told.marks)
        document_id = found.document_id or str(uuid4())
        new = [
            told.turn(at, document_id, found.start) for at in range(found.known, len(told.marks))
        ]
        if found.question_known:
            new[0] = replace(new[0], user_message="")
        self._new += new

    async def _insert(self) -> None:
        if self._new:
            pages = await make_pages(self._new)
            await writing.insert_pages(self._db, self._owner_id, pages, self._gam.to_do)
            self.page_ids += [new.page.id for new in pages]
            self._new = []


class _Telling:
    """The turns of one document, as a request gives them."""

    def __init__(self, items: Sequence[Item], found: list[Mark]) -> None:
        self._turns = [(turn, item.sent_at) for item in items for turn in item.turns]
        self.marks = found

    def tags(self, at: int) -> Sequence[str]:
        return self._turns[at][0].tags

    def turn(self, at: int, document_id: str, start: int = 0) -> Turn:
        turn, sent_at = self._turns[at]
        return replace(
            turn,
            said_at=turn.said_at or sent_at,
            document_id=document_id,
            turn_number=start + at,
            idempotency_key=self.marks[at].new_key(),
        )


async def _marks(items: Sequence[Item], history: str = "") -> list[Mark]:
    turns = [turn for item in items for turn in item.turns]
    named = items[0].document_id is not None
    return await asyncio.to_thread(marks, turns, named=named, history=history)
