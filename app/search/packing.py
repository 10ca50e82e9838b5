"""Choosing what goes into the token budget."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from app.domain.passages import PageRef
from app.search.ranking import Hit

# A turn up to this long comes back whole.
WHOLE_TURN_TOKENS = 200
# With budget to spare, so does one up to this long: half a recipe is of little use.
COMPLETED_TURN_TOKENS = 1_000
# Past this share of the budget, other pages go ahead of more passages of a page already in.
DEPTH_SHARE = 0.5

# Upper bounds on what the layout adds, so that the context need not be counted again.
TITLE_TOKENS = 4
ENDING_TOKENS = 6
SECTION_TOKENS = 16
REPEATS_TOKENS = 26
PASSAGE_TOKENS = 4
GAP_TOKENS = 3
ID_TOKENS = 40


class Room(NamedTuple):
    tokens: int
    # What each page's heading takes.
    heading: int = SECTION_TOKENS

    @property
    def for_pages(self) -> int:
        return self.tokens - TITLE_TOKENS - ENDING_TOKENS


@dataclass(slots=True)
class Choice:
    """A page in the context: its best hit, and the passages to show."""

    best: Hit
    passages: set[int] = field(default_factory=set)
    tokens: int = 0


def choose(hits: Sequence[Hit], room: Room) -> list[Choice]:
    """Take hits in order, passing over any that no longer fits."""
    left = room.for_pages
    chosen: dict[PageRef, Choice] = {}
    put_off: list[Hit] = []
    for at, hit in enumerate(chain(hits, put_off)):
        choice = chosen.get(hit.page)
        if choice and hit.passage in choice.passages:
            continue
        if choice and at < len(hits) and left < room.tokens * (1 - DEPTH_SHARE):
            put_off.append(hit)
            continue
        cost, passages = addition(hit, is_new_page=choice is None)
        extra = 0 if choice else room.heading
        if cost + extra <= left:
            choice = chosen.setdefault(hit.page, Choice(hit))
            choice.passages.update(passages)
            choice.tokens += cost
            left -= cost + extra
        elif not chosen:
            # The best hit is never passed over. It is cut down when its text is at hand.
            return [Choice(hit, {hit.passage})]
    _complete(chosen.values(), left)
    return list(chosen.values())


def _complete(chosen: Iterable[Choice], left: int) -> None:
    for choice in chosen:
        page = choice.best.page
        if len(choice.passages) < page.passages and page.tokens <= COMPLETED_TURN_TOKENS:
            cost, passages = _whole(page)
            if cost - choice.tokens <= left:
                choice.passages.update(passages)
                left -= cost - choice.tokens


def _whole(page: PageRef) -> tuple[int, range]:
    return page.tokens + PASSAGE_TOKENS * page.passages, page.shown


def addition(hit: Hit, *, is_new_page: bool) -> tuple[int, range]:
    """The tokens that a hit adds under its page's heading, and the passages."""
    count = REPEATS_TOKENS * bool(hit.repeats and is_new_page)
    if hit.page.passages > 1 and hit.page.tokens <= WHOLE_TURN_TOKENS:
        cost, passages = _whole(hit.page)
        return cost + count, passages
    marks = PASSAGE_TOKENS + GAP_TOKENS * (1 + is_new_page) if hit.page.passages > 1 else 0
    return hit.tokens + marks + count, range(hit.passage, hit.passage + 1)
