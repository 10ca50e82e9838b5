"""Keeping forgotten turns out of a change. `transcripts.forgotten` tells which they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from app.domain.pages import Page
from app.repository.pages import reading
from app.repository.store import Store
from app.services.storing.sending import Change, Sending
from app.transcripts.forgotten import Forgotten
from app.transcripts.marks import Mark


async def sifted(
    store: Store,
    sending: Sending,
    forgotten: Forgotten,
    gone: Mapping[int, int],
    *,
    held: Mapping[int, Page],
    new: Mapping[int, Mark],
    marks: Sequence[Mark],
    last: int,
) -> Change:
    """`gone` has the number of the page that each such turn had, and `last` the newest page's."""
    change, new = Change(dict(held)), dict(new)
    edited = await reading.by_number(store, [n for n in gone.values() if n >= 0]) if gone else {}
    for at, number in gone.items():
        mark, page = new.pop(at, marks[at]), edited.get(number)
        is_same = forgotten.was(at, number)
        if sending.restore and not (page and is_same):
            new[at] = mark
            continue
        gained = forgotten.gained(at, number) if page and number == last else ()
        if page:
            change.held[at] = page
            if gained:
                change.grown.append((page, str(mark), gained))
        change.forgotten += not (page and is_same)
        if gained or not is_same:
            change.retold.append(replace(sending.pages[at], number=number, mark=str(mark)))
    change.new = {at: replace(sending.pages[at], mark=str(new[at])) for at in sorted(new)}
    return change
