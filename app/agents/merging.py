"""Adding what the ResearchAgent found to the first search, without pushing its best out."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from app.agents.evidence import Lead
from app.repository.index.excerpts import PageKey
from app.search.candidates import Candidate
from app.search.packing import Room

# The part of the token budget in which cited pages go ahead of the first search's tail.
CITED_SHARE = 1 / 3


def merge(
    first: Sequence[Candidate], added: Sequence[Lead], cited: Collection[PageKey], room: Room
) -> list[Candidate]:
    """The first search's best, then the cited pages, its other candidates, and the uncited pages.

    So a page that the model gives no reason for takes only room that would have stayed empty.
    """
    # Scores of different searches cannot be compared, so an added one's follows from its place.
    found = [(lead.page in cited, one) for lead in added for one in lead.candidates]
    scores = [one.score for one in first] or [one.score for _, one in found]
    left, ahead, behind = room.tokens * CITED_SHARE, [], []
    for is_cited, one in found:
        one = replace(one, reasons=(*one.reasons, "agent"), signals={**one.signals, "agent": 1.0})
        if is_cited and (cost := room.heading_tokens + one.tokens) <= left:
            left -= cost
            ahead.append(replace(one, score=max(scores)))
        else:
            behind.append(replace(one, score=min(one.score, *scores)))
    return [*first[:1], *ahead, *first[1:], *behind]
