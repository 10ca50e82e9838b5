"""Reading pages for their standing statements, as the last step of giving them vectors."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from app.domain.pages import Page
from app.domain.statements import Statement
from app.profile.finding import find_statements
from app.profile.links import find_links
from app.profile.turns import Turn, read_turns
from app.repository.index import statements, vectors
from app.repository.index.spaces import Spaces
from app.repository.jobs.claims import Claim
from app.repository.pages import reading
from app.repository.store import Store
from app.services.gam import Gam


class Read(NamedTuple):
    turns: Sequence[Turn]
    # By page.
    statements: Mapping[int, Sequence[Statement]]


async def read_statements(gam: Gam, claim: Claim, spaces: Spaces, encoded: Collection[int]) -> Read:
    """Of the claim's pages that lack no vector but those of the passages just `encoded`."""
    async with gam.database.store(claim.owner_id) as store:
        lacking = await vectors.lacking(store, claim.pages, spaces)
        unfinished = {page for number, page in lacking.items() if number not in encoded}
        turns = await read_turns(store, sorted(set(claim.pages) - unfinished))
    return Read(turns, await find_statements(gam.judge, turns))


async def still_as_read(store: Store, read: Read) -> set[int]:
    """The pages whose statements may be saved. A page that one quotes may be forgotten by now."""
    then = {x.number: _state(x) for turn in read.turns for x in (turn.page, *turn.before)}
    quoted = {
        page: {x for one in own if one.sources for x in (page, *one.sources)}
        for page, own in read.statements.items()
    }
    now = await reading.by_number(store, sorted(set[int]().union(*quoted.values())))
    same = {number for number, page in now.items() if _state(page) == then[number]}
    return {page for page, own in quoted.items() if own <= same}


async def save_statements(
    gam: Gam, store: Store, by_page: Mapping[int, Sequence[Statement]]
) -> None:
    """With their links to all others, earlier and later, since pages are read in any order."""
    await statements.save(store, by_page)
    if new := [one for own in by_page.values() for one in own]:
        stored = await statements.to_compare(store, new)
        links = await asyncio.to_thread(find_links, gam.judge, stored, {one.id for one in new})
        await statements.save_links(store, links)


def _state(page: Page) -> tuple[object, ...]:
    return page.id, page.version
