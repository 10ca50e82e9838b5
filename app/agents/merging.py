"""Adding what the ResearchAgent found to the first search, without pushing its best out."""

from collections.abc import Collection, Sequence

from app.agents import packing
from app.agents.library import Lead
from app.retrieval.ranking import Hit

# The part of the token budget in which cited pages go ahead of the first search's tail.
CITED_SHARE = 1 / 3


def merge(
    first: Sequence[Hit], added: Sequence[Lead], cited: Collection[int], max_tokens: int
) -> list[Hit]:
    """The first search's best hit, then the cited pages, its other hits, and the uncited pages.

    So a page that the model gives no reason for takes only room that would have stayed empty.
    """
    room = max_tokens * CITED_SHARE
    ahead: list[Hit] = []
    behind: list[Hit] = []
    for lead in added:
        for hit in lead.hits:
            hit = hit._replace(signals={**hit.signals, "agent": 1.0})
            cost, _ = packing.addition(hit, is_new_page=True)
            if lead.page in cited and cost <= room:
                room -= cost
                ahead.append(hit)
            else:
                behind.append(hit)

    # Scores of different searches cannot be compared, so an added hit's follows from its place.
    top = max((hit.score for hit in first or ahead + behind), default=0.0)
    last = first[-1].score if first else top
    hits = [*first[:1], *(hit._replace(score=top) for hit in ahead), *first[1:]]
    behind = [hit._replace(score=min(hit.score, last)) for hit in behind]
    behind.sort(key=lambda hit: -hit.score)
    # Packing favours a new page over more of one that is in, so coming last is not enough.
    kept = _packed(hits, max_tokens)
    while behind and not kept <= _packed(hits + behind, max_tokens):
        del behind[len(behind) // 2 :]
    return hits + behind


def _packed(hits: Sequence[Hit], max_tokens: int) -> set[int]:
    return {number for choice in packing.choose(hits, max_tokens) for number in choice.passages}
