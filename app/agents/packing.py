"""Choosing what goes into the token budget."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from app.retrieval.ranking import Hit

# A turn up to this long comes back whole.
WHOLE_TURN_TOKENS = 160

# Upper bounds on what the layout adds, so that the context need not be counted again.
TITLE_TOKENS = 4
SECTION_TOKENS = 12
PASSAGE_TOKENS = 4
GAP_TOKENS = 3


@dataclass(slots=True)
class Choice:
    """A page in the context: its best hit, and the passages to show."""

    best: Hit
    passages: set[int] = field(default_factory=set)


def choose(hits: Iterable[Hit], max_tokens: int) -> list[Choice]:
    """Take hits in order, passing over any that no longer fits."""
    left = max_tokens - TITLE_TOKENS
    chosen: dict[int, Choice] = {}
    for hit in hits:
        choice = chosen.get(hit.page)
        if choice and hit.passage in choice.passages:
            continue
        whole = SECTION_TOKENS + hit.page_tokens + PASSAGE_TOKENS * hit.page_passages
        part = hit.tokens + PASSAGE_TOKENS + GAP_TOKENS
        part += 0 if choice else SECTION_TOKENS + GAP_TOKENS
        if not choice and hit.page_tokens <= WHOLE_TURN_TOKENS and (whole <= left or chosen):
            cost, passages = whole, range(hit.page, hit.page + hit.page_passages)
        else:
            cost, passages = part, range(hit.passage, hit.passage + 1)
        if cost <= left:
            chosen.setdefault(hit.page, Choice(hit)).passages.update(passages)
            left -= cost
        elif not chosen:
            # The best hit is never passed over. It is cut down when its text is at hand.
            return [Choice(hit, {hit.passage})]
    return list(chosen.values())
