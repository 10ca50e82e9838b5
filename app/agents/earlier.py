"""Choosing the earlier statements that the MemoryAgent is shown with a turn.

They are few, since forgetting the page of any of them has the abstract written again.
"""

import asyncio
from itertools import chain, zip_longest
from typing import NamedTuple

from app.domain.pages import Page
from app.domain.statements import Statement
from app.profile.exchanges import exchanges
from app.profile.finding import find_statements
from app.profile.judge import Judge
from app.profile.turns import Turn
from app.profile.withheld import withheld
from app.repository.database import Database
from app.repository.index import statements
from app.repository.pages import reading
from app.text.splitting import is_question

MAX_SHOWN = 8
_FOR_ONE_SENTENCE = 3
# Statements on different subjects seldom come this near.
_NEAR = 0.25


class Shown(NamedTuple):
    # In the order said.
    statements: list[Statement]
    # By number, all that they quote.
    pages: dict[int, Page]


async def earlier_statements(database: Database, judge: Judge, owner_id: str, turn: Turn) -> Shown:
    """Those of the turn before, and those nearest to what the judge finds in this one."""
    page = turn.page
    own = await asyncio.to_thread(exchanges, page, turn.before)
    speakers = {one.speaker for one in own if not is_question(one.text)}
    if not speakers:
        return Shown([], {})
    found = (await find_statements(judge, [turn]))[page.number]
    told = [one for one in found if one.kind != "manner" and not is_question(one.text)]
    async with database.snapshot(owner_id) as store:
        # "Forget that" is near to nothing.
        last = await statements.facts_of(store, [one.number for one in turn.before[-1:]])
        lists = [[one for one in last if one.speaker in speakers]]
        lists += [await statements.said_before(store, x, _NEAR, _FOR_ONE_SENTENCE) for x in told]
        near = {one.id: one for one in chain(*zip_longest(*lists)) if one}
        # The judge may have read this page first, but its request is for the model to decide.
        requests = await withheld(store) if near else []
        hidden = [one for one in requests if one.request.statement.page != page.number]
        allowed = await asyncio.to_thread(
            lambda: [one for one in near.values() if not any(x.covers(one) for x in hidden)]
        )
        shown = sorted(allowed[:MAX_SHOWN], key=lambda one: one.when)
        quoted = {number for one in shown for number in (one.page, *one.sources)}
        return Shown(shown, await reading.by_number(store, sorted(quoted - {page.number})))
