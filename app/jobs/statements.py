"""Reading pages for their standing statements, as the last step of giving them vectors."""

import asyncio
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from app.domain.pages import Page
from app.domain.statements import Link, Statement
from app.profile.finding import find_statements
from app.profile.judge import Judge
from app.profile.links import find_links
from app.profile.turns import Turn, read_turns
from app.repository.index import statements
from app.repository.jobs.claims import Claim
from app.repository.pages import reading
from app.repository.store import Store
from app.services.gam import Gam


class Read(NamedTuple):
    turns: Sequence[Turn]
    # By page.
    statements: Mapping[int, Sequence[Statement]]


async def read_statements(gam: Gam, judge: Judge, claim: Claim) -> Read:
    async with gam.database.store(claim.owner_id) as store:
        turns = await read_turns(store, sorted(claim.pages))
    return Read(turns, await find_statements(judge, turns))


async def still_as_read(store: Store, read: Read) -> set[int]:
    """The pages whose statements may be saved. A page that one quotes may be forgotten by now."""
    then = {x.number: _state(x) for turn in read.turns for x in (turn.page, *turn.before)}
    quoted = {
        page: {x for one in own if one.sources for x in (page, *one.sources)}
        for page, own in read.statements.items()
    }
    numbers = sorted(set[int]().union(*quoted.values()))
    now = await reading.by_number(store, numbers) if numbers else {}
    same = {number for number, page in now.items() if _state(page) == then[number]}
    return {page for page, own in quoted.items() if own <= same}


async def save_statements(
    judge: Judge, store: Store, by_page: Mapping[int, Sequence[Statement]], *, were_read: bool
) -> None:
    """With their links to all others, earlier and later, since pages are read in any order.

    If the pages `were_read` before, that may have been by another encoder's judge.
    """
    kept: list[Link] = []
    if were_read:
        # Another judge may read a request to forget differently, and must not undo it.
        heeded, kept = await statements.of_older_requests(store, list(by_page), judge.space)
        by_page = _with_heeded(by_page, heeded, kept)
    new = [one for own in by_page.values() for one in own]
    # Two spaces cannot be compared, so a link stands until both of its ends have moved.
    kept += await statements.links_across(store, new, list(by_page)) if were_read else []
    await statements.save(store, by_page)
    if new:
        stored = await statements.to_compare(store, new)
        links = await asyncio.to_thread(find_links, judge, stored, {one.id for one in new})
        await statements.save_links(store, links + kept)


def _with_heeded(
    by_page: Mapping[int, Sequence[Statement]], heeded: Sequence[Statement], links: Sequence[Link]
) -> dict[int, list[Statement]]:
    """None of those is dropped. A request stays in its space, unless it is read just as before."""
    found = {page: {one.id: one for one in own} for page, own in by_page.items()}
    reach, linked = attrgetter("kind", "subject", "earlier", "sources"), {x.later for x in links}
    for old in heeded:
        new = found[old.page].setdefault(old.id, old)
        if old.kind == "forget" and (old.id in linked or reach(new) != reach(old)):
            found[old.page][old.id] = old
    return {page: list(own.values()) for page, own in found.items()}


def _state(page: Page) -> tuple[object, ...]:
    return page.id, page.version
