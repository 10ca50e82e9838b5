"""Putting changed pages in the place of stored ones, with all that is derived from them."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from app.domain.pages import Page
from app.repository.index import repeats, statements
from app.repository.pages import abstracts, deletion, writing
from app.repository.store import Store
from app.services import tombstones
from app.services.gam import Gam
from app.services.headings import rename_headings
from app.text.analyser import analyse_all
from app.text.documents import sections


async def rewrite(gam: Gam, store: Store, changed: Sequence[tuple[Page, Page]]) -> None:
    """Put each second page in the first one's place. Needs `owners.lock_for_deletion`."""
    reworded = [(old, new) for old, new in changed if is_reworded(old, new)]
    await writing.update(
        store, {old.number: replace(new, version=old.version + 1) for old, new in changed}
    )
    for old, new in changed:
        if set(new.tags) != set(old.tags) and not is_reworded(old, new):
            # Tags can decide who sees a page, so it must share nothing with pages of the old ones.
            await abstracts.drop(store, await abstracts.shared_with(store, old.number))
            await statements.drop_quoting(store, [old.number])
            await statements.drop_quotes_of(store, old.number)
            await repeats.retag(store, old.number, old.tags, new.tags)
    if reworded:
        # The sender may make the same edit, so the page is known by its new words too.
        retold = (
            (one, new)
            for old, new in reworded
            if old.messages != new.messages
            for one in (old, new)
        )
        await tombstones.leave(gam, store, retold)
        await _derive_again(gam, store, reworded)


def is_reworded(old: Page, new: Page) -> bool:
    return (new.messages, new.title, new.section) != (old.messages, old.title, old.section)


async def _derive_again(gam: Gam, store: Store, changed: Sequence[tuple[Page, Page]]) -> None:
    numbers = [old.number for old, _ in changed]
    await deletion.drop_drawing_on(store, numbers)
    await abstracts.drop(store, [old.number for old, _ in changed if old.abstract or gam.chat])
    analyses = await analyse_all([replace(new, abstract=None) for _, new in changed])
    await writing.reindex(store, dict(zip(numbers, analyses, strict=True)))
    for old, new in changed:
        if old.kind == "note" and old.document_id:
            names = await asyncio.to_thread(_new_names, old, new)
            if names is not None:
                await rename_headings(store, [old.number], names)


def _new_names(old: Page, new: Page) -> dict[str, str] | None:
    """A heading keeps its name, or else takes the next of those that the edit brought."""
    was, now = _headings(old), _headings(new)
    renamed = zip((x for x in was if x not in now), (x for x in now if x not in was), strict=False)
    return None if was == now else {name: name for name in now} | dict(renamed)


def _headings(note: Page) -> dict[str, None]:
    return dict.fromkeys(x for one in sections(note.user_message, note.title) for x in one.own)
