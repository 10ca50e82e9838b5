"""Storing what the Hindsight protocol retains: notes, transcripts and documents."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from math import inf
from uuid import UUID, uuid4

from app.agents.retelling import Mark, headings, in_order, revise
from app.errors import ConflictError
from app.metrics import record_deletions
from app.models import Filter, Turn
from app.repository import deletion, documents, operations, owners, writing
from app.repository.database import Connection
from app.services.continuing import Transcript
from app.services.memorize import make_pages, wait_for_enrichment
from app.services.runtime import Gam
from app.services.telling import Item, Telling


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
                self._new += [_dated(turn, first.sent_at) for turn in first.turns]
        await self._insert()

    async def _append(self, document_id: str, items: Sequence[Item]) -> None:
        history, start, before = "", 0, []
        if last := await documents.last_part(self._db, self._owner_id, document_id):
            history, start = Mark.of_key(last.key).history, (last.turn_number or 0) + 1
            before = [(last.said_at, last.number)]
        told = await Telling.of(items, history)
        new = range(len(told.marks))
        times = in_order([*before, *((told.time(at), inf) for at in new)])[len(before) :]
        self._new += [told.turn(at, document_id, times[at], start) for at in new]

    async def _replace(self, document_id: str, items: Sequence[Item]) -> None:
        told = await Telling.of(items)
        parts = await documents.parts(self._db, self._owner_id, document_id)
        stored = [Mark.of_key(part.key) for part in parts]
        revision = revise(stored, told.marks)
        times = told.times({at: parts[page] for at, page in revision.kept.items()}, revision.added)
        # Plug-ins stamp each sending with new metadata, which is no reason to rewrite every page.
        grew = revision.added and not revision.removed
        changed = {}
        for at, page in revision.kept.items():
            part = parts[page]
            if stored[page] != told.marks[at]:
                changed[part.number] = told.turn(at, document_id, times[at])
            elif not grew or part.tags != told.tags(at):
                turn = told.turn(at, document_id, times[at])
                changed[part.number] = replace(turn, idempotency_key=part.key)
        if revision.removed:
            await self._delete([parts[page].id for page in revision.removed])
        if changed:
            await documents.relabel(self._db, self._owner_id, changed)
        self._new += [told.turn(at, document_id, times[at]) for at in revision.added]

    async def _continue(self, item: Item) -> None:
        several = len(item.turns) > 1
        if several:
            # It may continue an earlier item of this request.
            await self._insert()
        told = await Telling.of([item])
        transcript = Transcript(self._db, self._owner_id, item.turns, told.marks, item.sent_at)
        found = await transcript.match()
        document_id, conversation_id = str(uuid4()), item.turns[0].conversation_id
        first = start = 0
        if found:
            first, start = found.first_new, found.page.turn_number - found.at
            conversation_id = found.page.conversation_id or None
            if found.page.is_last:
                document_id = found.page.document_id
        # Turns that come one at a time stay outside any conversation, where they are neighbours.
        if several and not conversation_id:
            conversation_id = document_id
            if found:
                await documents.make_conversation(self._db, self._owner_id, document_id)
        new = [
            replace(
                told.turn(at, document_id, told.time(at), start), conversation_id=conversation_id
            )
            for at in range(first, len(item.turns))
        ]
        if found and found.is_draft and (draft := await transcript.superseded(found)):
            new[0] = _completed(draft, new[0])
            await self._delete([found.page.id])
        if found and Mark.of_key(found.page.key).heading != told.marks[0].heading:
            # A changed heading is new words, though the turn under it is not.
            if new:
                new[0] = _with_headings(item.turns[0], new[0])
            else:
                key = f"heading:{told.marks[-1].history}:{told.marks[0].heading}"
                if not await writing.find_keys(self._db, self._owner_id, [key]):
                    new = _heading_alone(item, conversation_id, key)
        self._new += new

    async def _delete(self, page_ids: Sequence[UUID]) -> None:
        await owners.lock_for_deletion(self._db, self._owner_id)
        gone = Filter(page_ids=page_ids)
        self.deleted += await deletion.delete_pages(self._db, self._owner_id, gone)

    async def _insert(self) -> None:
        if self._new:
            pages = await make_pages(self._new)
            await writing.insert_pages(self._db, self._owner_id, pages, self._gam.to_do)
            self.page_ids += [new.page.id for new in pages]
            self._new = []


def _dated(note: Turn, sent_at: datetime | None) -> Turn:
    return replace(note, said_at=sent_at or datetime.now(UTC))


def _heading_alone(item: Item, conversation_id: str | None, key: str) -> list[Turn]:
    first = item.turns[0]
    text = "\n".join(call.result for call in headings(first))
    blank = replace(first, assistant_message="", tool_calls=(), conversation_id=conversation_id)
    note = replace(blank, user_message=text, idempotency_key=key)
    return [_dated(note, item.sent_at)] if text else []


def _completed(draft: Turn, turn: Turn) -> Turn:
    """The turn, with all that its draft's page held."""
    metadata = {**draft.metadata, **turn.metadata}
    return _with_headings(draft, replace(turn, said_at=draft.said_at, metadata=metadata))


def _with_headings(source: Turn, turn: Turn) -> Turn:
    lacking = [call for call in headings(source) if call not in turn.tool_calls]
    return replace(turn, tool_calls=[*lacking, *turn.tool_calls])
