"""Adding what the ResearchAgent found to the first search, without pushing its best out."""

from collections.abc import Collection, Sequence

from app.agents.evidence import Lead
from app.domain.passages import PageRef
from app.search import packing
from app.search.packing import Room
from app.search.ranking import Hit

# The part of the token budget in which cited pages go ahead of the first search's tail.
CITED_SHARE = 1 / 3


def merge(
    first: Sequence[Hit], added: Sequence[Lead], cited: Collection[PageRef], room: Room
) -> list[Hit]:
    """The first search's best hit, then the cited pages, its other hits, and the uncited pages.

    So a page that the model gives no reason for takes only room that would have stayed empty.
    """
    left = room.tokens * CITED_SHARE
    ahead: list[Hit] = []
    behind: list[Hit] = []
    for lead in added:
        for hit in lead.hits:
            hit = hit._replace(signals={**hit.signals, "agent": 1.0})
            cost = room.heading + packing.addition(hit, is_new_page=True)[0]
            if lead.page in cited and cost <= left:
                left -= cost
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
    kept = _packed(hits, room)
    while behind and not kept <= _packed(hits + behind, room):
        del behind[len(behind) // 2 :]
    return hits + behind


def _packed(hits: Sequence[Hit], room: Room) -> set[tuple[PageRef, int]]:
    return {(one.best.page, n) for one in packing.choose(hits, room) for n in one.passages}
