"""Reading pages together with the turns that lead up to them."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from app.domain.pages import Page
from app.repository.index import statements
from app.repository.pages import reading
from app.repository.store import Store

# How many turns before a page are read whole.
EARLIER_TURNS = 3
# How long a role-play that nobody ends is taken to go on.
PLAY_TURNS = 20
# Turns with no conversation's id belong together only within this time.
_SAME_CHAT = timedelta(hours=1)


class Turn(NamedTuple):
    page: Page
    # In the order said.
    before: Sequence[Page] = ()
    # Of the turns before it in its conversation, nearest first.
    openings: Sequence[str] = ()


async def read_turns(store: Store, numbers: Sequence[int]) -> list[Turn]:
    """Less those that are gone."""
    before = await statements.turns_before(store, numbers, PLAY_TURNS, _SAME_CHAT)
    near = {page: [x for x, _ in own[:EARLIER_TURNS]][::-1] for page, own in before.items()}
    pages = await reading.by_number(store, sorted(set(numbers).union(*near.values())))
    return [
        Turn(
            pages[number],
            _since_gap(pages[number], [pages[x] for x in near[number] if x in pages]),
            [opening for _, opening in before[number] if pages[number].conversation_id],
        )
        for number in numbers
        if number in pages
    ]


def _since_gap(page: Page, before: Sequence[Page]) -> Sequence[Page]:
    """A forgotten turn breaks the chat, unless it has been restored, and so arrived later."""
    pairs = enumerate(pairwise([*before, page]), 1)
    gaps = (at for at, (x, y) in pairs if y.follows_gap and x.number < y.number)
    return before[max(gaps, default=0) :]
