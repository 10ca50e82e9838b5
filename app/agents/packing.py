"""Choosing what goes into the token budget."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from app.retrieval.ranking import Hit

# A turn up to this long comes back whole.
WHOLE_TURN_TOKENS = 200
# With budget to spare, so does one up to this long: half a recipe is of little use.
COMPLETED_TURN_TOKENS = 1_000
# Past this share of the budget, other pages go ahead of more passages of a page already in.
DEPTH_SHARE = 0.5

# Upper bounds on what the layout adds, so that the context need not be counted again.
TITLE_TOKENS = 4
SECTION_TOKENS = 12
PASSAGE_TOKENS = 4
GAP_TOKENS = 3
ID_TOKENS = 40


@dataclass(slots=True)
class Choice:
    """A page in the context: its best hit, and the passages to show."""

    best: Hit
    passages: set[int] = field(default_factory=set)
    tokens: int = 0


def choose(hits: Sequence[Hit], max_tokens: int, page_extra: int = 0) -> list[Choice]:
    """Take hits in order, passing over any that no longer fits."""
    left = max_tokens - TITLE_TOKENS
    chosen: dict[int, Choice] = {}
    put_off: list[Hit] = []
    for at, hit in enumerate(chain(hits, put_off)):
        choice = chosen.get(hit.page)
        if choice and hit.passage in choice.passages:
            continue
        if choice and at < len(hits) and left < max_tokens * (1 - DEPTH_SHARE):
            put_off.append(hit)
            continue
        cost, passages = addition(hit, is_new_page=choice is None)
        extra = 0 if choice else page_extra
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
        hit = choice.best
        if len(choice.passages) < hit.page_passages and hit.page_tokens <= COMPLETED_TURN_TOKENS:
            cost, passages = _whole(hit)
            if cost - choice.tokens <= left:
                choice.passages.update(passages)
                left -= cost - choice.tokens


def _whole(hit: Hit) -> tuple[int, range]:
    cost = SECTION_TOKENS + hit.page_tokens + PASSAGE_TOKENS * hit.page_passages
    return cost, range(hit.page, hit.page + hit.page_passages)


def addition(hit: Hit, *, is_new_page: bool) -> tuple[int, range]:
    """The tokens that a hit adds, and the passages."""
    if hit.page_passages == 1 or hit.page_tokens <= WHOLE_TURN_TOKENS:
        return _whole(hit)
    cost = hit.tokens + PASSAGE_TOKENS + GAP_TOKENS + is_new_page * (SECTION_TOKENS + GAP_TOKENS)
    return cost, range(hit.passage, hit.passage + 1)
