"""Writing one request's sendings for one owner."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from app.domain.errors import ConflictError
from app.domain.pages import Page, is_import_key
from app.domain.passages import Analysis
from app.repository import owners, profile
from app.repository.index import postings
from app.repository.index.repeats import retag
from app.repository.pages import deletion, reading, writing
from app.repository.store import Store
from app.services import tombstones
from app.services.gam import Gam
from app.services.rewrite import rewrite
from app.services.storing import conversations, documents
from app.services.storing.sending import Change, Sending
from app.text.analyser import analyse_all
from app.transcripts.forgotten import Forgotten
from app.transcripts.turns import joined

_CHANGES = {
    "continue": conversations.continued,
    "retain": conversations.continued,
    "replace": documents.replaced,
    "append": documents.appended,
}


class Stored(NamedTuple):
    """The pages that hold what was sent, in order, and whether any of them is new."""

    page_ids: list[UUID]
    created: bool
    # How many turns were left out.
    forgotten: int


class KeyConflictError(ConflictError):
    def __init__(self, page: Page) -> None:
        super().__init__(
            f"idempotency_key: {page.idempotency_key!r} was already used with other content."
            " Use a new key for a new turn."
        )
        self.page = page


class Batch:
    """It needs a transaction, unless every sending is only added, and has no key."""

    def __init__(self, gam: Gam, store: Store, analysed: Mapping[UUID, Analysis] = {}) -> None:
        self._gam = gam
        self._store = store
        self._analysed = analysed
        self._waiting: list[Page] = []
        self._waiting_names: set[str] = set()
        self.new_ids: list[UUID] = []
        self.deleted = 0
        # The forgotten pages that turns of this batch were taken for.
        self._used: set[int] = set()

    async def store(self, sendings: Sequence[Sending]) -> list[Stored]:
        if not all(one.is_plain for one in sendings):
            await owners.lock(self._store, may_delete=not all(one.only_adds for one in sendings))
        added = [page for one in sendings if one.mode == "add" for page in one.pages]
        repeats = await find_repeats(self._store, added)
        found = zip(
            sendings, await tombstones.look_up(self._gam, self._store, sendings), strict=True
        )
        stored = [await self._store_one(one, forgotten, repeats) for one, forgotten in found]
        await self._insert()
        return stored

    async def _store_one(
        self, sending: Sending, forgotten: Forgotten, repeats: dict[UUID, UUID]
    ) -> Stored:
        if sending.mode == "add":
            change = Change(new=dict(enumerate(sending.pages)))
        else:
            if self._may_build_on_waiting(sending):
                await self._insert()
            change = await _CHANGES[sending.mode](self._store, sending, forgotten)
            repeats = await find_repeats(self._store, sending.pages)
        held = [page.id for _, page in sorted(change.held.items())]
        if earlier := [repeats[page.id] for page in sending.pages if page.id in repeats]:
            return Stored(list(dict.fromkeys(held + earlier)), False, change.forgotten)
        if sending.only_adds and not sending.restore:
            change.new = {
                at: page for at, page in change.new.items() if not forgotten.alone(at, self._used)
            }
            change.forgotten = len(sending.pages) - len(change.new) - len(change.held)
        await self._write(change)
        ids = [page.id for _, page in sorted((change.held | change.new).items())]
        return Stored(ids, bool(change.new or change.grown), change.forgotten)

    def _may_build_on_waiting(self, sending: Sending) -> bool:
        first = sending.pages[0]
        is_unnamed = not (first.document_id or first.conversation_id)
        may_be_anywhere = sending.skip_copies or (is_unnamed and len(sending.pages) > 1)
        return may_be_anywhere or bool(_names(first) & self._waiting_names)

    async def _write(self, change: Change) -> None:
        if change.removed and await profile.have_choices(self._store, change.removed):
            removed = await reading.by_number(self._store, change.removed)
            change.new = await asyncio.to_thread(_with_choices, change.new, removed.values())
        if change.removed or change.relabelled:
            await writing.update(self._store, change.relabelled)
            await deletion.delete_pages(self._store, change.removed)
            self.deleted += len(change.removed)
        await postings.replace_facets(self._store, change.with_other_facets)
        for number, old_tags in change.retagged.items():
            await retag(self._store, number, old_tags, change.relabelled[number].tags)
        for page, mark, gained in change.grown:
            page = change.relabelled.get(page.number, page)
            longer = replace(page, messages=joined(page.messages, gained), mark=mark)
            await rewrite(self._gam, self._store, [(page, longer)])
        if change.renamed:
            pages = await reading.by_number(self._store, list(change.renamed))
            renamed = ((old, replace(old, title=change.renamed[n])) for n, old in pages.items())
            await rewrite(self._gam, self._store, await asyncio.to_thread(list, renamed))
        # They will come again in this form, and then perhaps with no neighbour to place them.
        if change.retold:
            await tombstones.leave(self._gam, self._store, [(turn, turn) for turn in change.retold])
        if change.redated:
            pages = await reading.by_number(self._store, change.redated)
            analyses = await analyse_all(list(pages.values()))
            await writing.reindex(self._store, dict(zip(pages, analyses, strict=True)))
        self._waiting_names.update(*map(_names, change.new.values()))
        # A key's parts count the pages that were stored, so that a repeat finds the first.
        self._waiting += [
            replace(page, key_part=part) if page.key_part else page
            for part, page in enumerate(change.new.values())
        ]

    async def _insert(self) -> None:
        if pages := self._waiting:
            known = list(map(self._analysis, pages))
            lacking = [page for page, one in zip(pages, known, strict=True) if not one]
            made = iter(await analyse_all(lacking))
            analyses = [one or next(made) for one in known]
            await writing.insert(self._store, analyses, self._gam.to_do)
            self.new_ids += [page.id for page in pages]
            self._waiting, self._waiting_names = [], set()

    def _analysis(self, page: Page) -> Analysis | None:
        """One that was made beforehand holds, wherever the page was placed, if its words do."""
        made = self._analysed.get(page.id)
        return replace(made, page=page) if made and made.page.messages == page.messages else None


def _with_choices(new: Mapping[int, Page], removed: Iterable[Page]) -> dict[int, Page]:
    """A choice for the second page with some words goes to the second new page with them."""
    old, found = sorted(removed, key=lambda x: (x.turn_number or 0, x.number)), dict(new)
    for words in {x for page in old for x in page.profile_choices}:
        were = (page.profile_choices.get(words) for page in old if page.says(words))
        are = (at for at in sorted(new) if new[at].says(words))
        for choice, at in zip(were, are, strict=False):
            if choice is not None:
                choices = {**found[at].profile_choices, words: choice}
                found[at] = replace(found[at], profile_choices=choices)
    return found


def _names(page: Page) -> set[str]:
    return set(filter(None, (page.document_id, page.conversation_id, page.idempotency_key)))


async def find_repeats(store: Store, pages: Sequence[Page]) -> dict[UUID, UUID]:
    """For each page whose idempotency key was used before, the id of the first page.

    The caller holds the owner's lock.
    """
    keyed = [(key, page) for page in pages if (key := page.idempotency_key) is not None]
    if not keyed:
        return {}
    known, repeats = await reading.by_key(store, [key for key, _ in keyed]), {}
    for key, page in keyed:
        sent = reading.Key(page.id, page.first_fingerprint or page.fingerprint())
        first = known.setdefault((key, page.key_part), sent)
        if first.fingerprint != sent.fingerprint and not is_import_key(key):
            raise KeyConflictError(page)
        if first.page_id != page.id:
            repeats[page.id] = first.page_id
    return repeats
