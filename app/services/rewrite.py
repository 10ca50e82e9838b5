"""Putting changed pages in the place of stored ones, with all that is derived from them."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.domain.pages import Page
from app.repository.index import postings, repeats, statements
from app.repository.pages import abstracts, deletion, documents, reading, writing
from app.repository.store import Store
from app.services import tombstones
from app.services.gam import Gam
from app.services.headings import rename_headings
from app.text import facets
from app.text.analyser import analyse_all
from app.text.documents import Path, sections
from app.text.tables import cells, is_header

# Each stored page, with what takes its place.
Changes = Sequence[tuple[Page, Page]]
# Of each kind, in order.
_Names = list[dict[str, None]]


async def rewrite(gam: Gam, store: Store, changed: Changes) -> None:
    """A new title goes to the page's whole document. Needs `owners.lock_for_deletion`."""
    changed = [*changed, *await _renamed_with(store, changed)]
    reworded = [(old, new) for old, new in changed if _is_reworded(old, new)]
    raised = ((old.number, replace(new, version=old.version + 1)) for old, new in changed)
    await writing.update(store, await asyncio.to_thread(dict, raised))
    await postings.replace_facets(store, await asyncio.to_thread(dict, _with_other_facets(changed)))
    for old, new in changed:
        if set(new.tags) != set(old.tags) and not _is_reworded(old, new):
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


def _is_reworded(old: Page, new: Page) -> bool:
    return (new.messages, new.title, new.section) != (old.messages, old.title, old.section)


def _with_other_facets(changed: Changes) -> Iterator[tuple[int, Page]]:
    """A reworded page gets its facets with its new passages."""
    for old, new in changed:
        if not _is_reworded(old, new) and facets.of_page(old) != facets.of_page(new):
            yield old.number, new


async def _renamed_with(store: Store, changed: Changes) -> Changes:
    """The other pages of the documents that get a new title."""
    titles = {x.document_id: new.title for x, new in changed if x.title != new.title}
    if not (ids := list(filter(None, titles))):
        return []
    stored, given = await documents.newest(store, ids, None), {old.number for old, _ in changed}
    others = [n for n, x in stored.items() if n not in given and x.title != titles[x.document_id]]
    pages = await reading.by_number(store, others)
    renamed = ((old, replace(old, title=titles[old.document_id])) for old in pages.values())
    return await asyncio.to_thread(list, renamed)


async def _derive_again(gam: Gam, store: Store, changed: Changes) -> None:
    numbers = [old.number for old, _ in changed]
    await deletion.drop_drawing_on(store, numbers)
    await abstracts.drop(store, [old.number for old, _ in changed if old.abstract or gam.chat])
    analyses = await analyse_all([replace(new, abstract=None) for _, new in changed])
    await writing.reindex(store, dict(zip(numbers, analyses, strict=True)))
    # All at once, since each renaming reads the outline of the whole document.
    if holders := await asyncio.to_thread(dict, _renamings(changed)):
        names = {old: new for own in holders.values() for old, new in own.items()}
        await rename_headings(store, list(holders), names)


def _renamings(changed: Changes) -> Iterator[tuple[int, dict[str, str]]]:
    for old, new in changed:
        if old.kind == "note" and old.document_id and old.messages != new.messages:
            were, are = _names(replace(old, title=new.title)), _names(new)
            if were != are:
                yield old.number, _new_names(were, are)


def _new_names(were: _Names, are: _Names) -> dict[str, str]:
    """A name is kept, or else becomes the next of its kind that the edit brought."""
    names = {name: name for kind in are for name in kind}
    for was, now in zip(were, are, strict=True):
        gone, come = (x for x in was if x not in now), (x for x in now if x not in was)
        names |= zip(gone, come, strict=False)
    # Later rows would not line up with a header of other columns.
    return {a: b for a, b in names.items() if not is_header(a) or len(cells(a)) == len(cells(b))}


def _names(note: Page) -> _Names:
    """What later pages may stand under: its headings, its markers, and its headers, last first."""
    found = list(sections(note))
    paths = [Path.of(section.own) for section in found]
    headers = [x.name for section in found for x in section.spans if x.kind == "table" and x.head]
    return [
        dict.fromkeys(name for path in paths for name in path.headings),
        dict.fromkeys(path.marker for path in paths if path.marker),
        dict.fromkeys(reversed(headers)),
    ]
