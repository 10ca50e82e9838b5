"""The statements that come back with a search: those that bear on it, and later ones."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from pgvector import HalfVector

from app.domain.passages import PageRef
from app.domain.research import FoundPage, Question
from app.domain.statements import PROFILE_TOKENS, Profile
from app.providers.base import Vectors
from app.repository.index import statements
from app.repository.index.excerpts import Excerpt, Excerpts
from app.repository.index.statements import Sought
from app.search import profile
from app.search.context import pages_for, read_passages
from app.search.gathering import Index
from app.search.headings import laid_out, owner_marks
from app.search.matters import Matters
from app.search.packing import Room
from app.search.query import Query
from app.search.quotes import Quote, tokens_of, with_quotes, without
from app.search.ranking import Hit
from app.search.search import Ranking
from app.search.small_talk import is_small_talk
from app.text.examples import ABOUT_USER, examples
from app.text.terms import terms

# How many of an owner's weightiest statements are looked through.
THOROUGH_AMONG, QUICK_AMONG = 2_000, 500
MAX_BEARING = 5
MAX_RESTATED = 3
# Of the context's room.
BEARING_SHARE, PROFILE_SHARE = 0.12, 0.75
# The statements of this many of the best pages bring later ones along.
THOROUGH_FOLLOWED, QUICK_FOLLOWED = 10, 3

# The more candidates there are, the nearer some statement is by chance.
_LEAST_NEARNESS, _LEAST_AMONG_MANY, _MANY = 0.21, 0.26, 100
# What being sure to last is worth beside nearness, and how far behind the best one may be.
_LEAN = 0.5
_BEHIND = 0.3
# No statement goes ahead of one of the three best hits that scores this much.
_CLEAR_HIT = 0.55
# "I" and "my" alone would not do: "what did I tell you?" asks for the conversation.
_THE_USER = re.compile(
    r"""\b(?:(?:about|of|on|know|describe)\ (?:me|myself)|who\ (?:am\ i|i\ am)|i\ (?:like|prefer)
    |users?|owner|person|human|profile|preferences|likes|background
    |m[íi]m?|usuario|soy|moi|utilisateur|mich|nutzer|bin\ ich|di\ me|mnie|mij|hakkımda
    |мне|пользователе|عني|मेरे|나에)\b|[对于]我|我是|用户|私に""",
    re.VERBOSE | re.IGNORECASE,
)


class Context(NamedTuple):
    pages: list[FoundPage]
    text: str
    # Never less than the text's true count.
    tokens: int


async def context_for(
    index: Index,
    question: Question,
    ranking: Ranking,
    hits: Sequence[Hit],
    floor: float,
    room: Room,
) -> Context:
    """The context of these hits with their statements, after the profile if it is asked for."""
    opening, in_profile = await opening_profile(index, question, room)
    room = room._replace(tokens=room.tokens - opening.total_tokens)
    # The statements are asked for first, so that the database looks while the pages are packed.
    (quotes, sources), pages = await asyncio.gather(
        _quotes(index, question, ranking, hits, floor, room),
        pages_for(index.database, question, hits, room, ranking.excerpts, ranking.query),
    )
    if in_profile:
        pages = without(pages, in_profile)
    if quotes or in_profile:
        quotes = [quote for quote in quotes if quote.text not in in_profile]
        pages = with_quotes(question, pages, quotes, sources, room)
    below = laid_out(pages, question, in_time_order=ranking.query.is_broad) if pages else ""
    text = "\n\n".join(filter(None, [opening.formatted_context, below]))
    return Context(pages, text, opening.total_tokens + tokens_of(pages, room))


async def opening_profile(index: Index, question: Question, room: Room) -> tuple[Profile, set[str]]:
    """Empty, unless the question asks for it."""
    if not question.with_profile:
        return Profile([], "", 0), set()
    return await profile.read_profile(
        index,
        owner_marks(question),
        question.filter,
        min(PROFILE_TOKENS, room.tokens // 2),
        with_ids=question.with_ids,
        zone=question.zone,
    )


async def _quotes(
    index: Index,
    question: Question,
    ranking: Ranking,
    hits: Sequence[Hit],
    floor: float,
    room: Room,
) -> tuple[list[Quote], Excerpts]:
    """With the first passages of their pages."""
    if question.by == "headers" or not room.tokens:
        return [], {}
    if is_about_the_user(ranking.query):
        quotes = [] if question.with_profile else await _profile(index, question, room)
        wanted = {one.ref: [one.passage] for one in quotes}
        return quotes, await read_passages(index.database, question, wanted, ranking.excerpts)
    # A question about a whole thread needs all its room for that thread.
    query = ranking.query
    is_request = not (question.by == "keywords" or query.is_broad or is_small_talk(query.text))
    point = await _point(index, ranking) if is_request else None
    sought = Sought(
        None if point is None else HalfVector(point),
        index.judge.space,
        float(
            np.interp(len(ranking.hits), [_MANY / 4, _MANY], [_LEAST_NEARNESS, _LEAST_AMONG_MANY])
        ),
        _LEAN,
        MAX_BEARING,
        QUICK_AMONG if question.budget == "low" else THOROUGH_AMONG,
    )
    followed = QUICK_FOLLOWED if question.budget == "low" else THOROUGH_FOLLOWED
    best = list(islice(dict.fromkeys(hit.page for hit in hits), followed))
    found, sources = {}, dict[tuple[str, int], Excerpt]()
    for owner_id in question.owner_ids:
        firsts = [page.first_passage for page in best if page.owner_id == owner_id]
        async with index.database.store(owner_id) as store:
            said, read = await statements.for_search(
                store, question.filter, ranking.allowed.get(owner_id), sought, firsts
            )
        found[owner_id] = Matters(said)
        sources |= read
    ceiling = min((hit.score - 0.001 for hit in hits[:3] if hit.score >= _CLEAR_HIT), default=1)
    bearing = [] if point is None else _bearing(found, point, sought, floor, room, ceiling)
    return [*bearing, *_later(found, bearing, best)], sources


def is_about_the_user(query: Query) -> bool:
    """As "what do we know about this user?", which has no other subject."""
    if query.days or not _THE_USER.search(query.text):
        return False
    return _generic_terms().issuperset(terms(query.text))


@cache
def _generic_terms() -> frozenset[str]:
    return frozenset(terms(" ".join(one.text for one in examples() if one.kind == ABOUT_USER)))


async def _point(index: Index, ranking: Ranking) -> Vectors:
    judge, text, vector = index.judge, ranking.query.text, ranking.local_vector
    if vector is None and judge.encoder and judge.can_read(text):
        vector = (await judge.encoder.encode_query(text)).vector
    return judge.point(text, vector)


async def _profile(index: Index, question: Question, room: Room) -> list[Quote]:
    share = int(room.tokens * PROFILE_SHARE) // len(question.owner_ids)
    quotes = []
    for owner_id in question.owner_ids:
        chosen = await profile.choose(index, owner_id, question.filter, share, room.heading)
        quotes += [
            Quote(
                owner_id,
                one.source.page,
                one.source.passage,
                one.speaker,
                one.text,
                0,
                "profile",
                1,
            )
            for one in chosen.entries
        ]
    return quotes


def _bearing(
    found: dict[str, Matters],
    point: Vectors,
    sought: Sought,
    floor: float,
    room: Room,
    ceiling: float,
) -> list[Quote]:
    ranked = sorted(
        (-(nearness + _LEAN * matters.said[at].statement.lasting), owner_id, at, nearness)
        for owner_id, matters in found.items()
        for at, nearness in enumerate(matters.nearness(point, sought.space).tolist())
        if nearness >= sought.least_nearness and _relevance(nearness) >= floor
    )
    quotes: list[Quote] = []
    left, taken = room.tokens * BEARING_SHARE, set()
    for behind, owner_id, at, nearness in ranked[:MAX_BEARING]:
        matters, score = found[owner_id], max(min(_relevance(nearness), ceiling), floor)
        if behind <= ranked[0][0] + _BEHIND and (owner_id, at) not in taken:
            taken |= {(owner_id, other) for other in matters.repeats(at)}
            shown = list(_with_neighbours(matters, matters.repeats(at)[-1]))
            left -= room.heading + sum(matters.said[other].statement.tokens for other in shown)
            # Past their share they get only the room that is left over, but for one that leads.
            if left < 0 and (quotes or ceiling < 1):
                score = floor
            quotes += [_quote(owner_id, matters, other, "statement", score) for other in shown]
    return quotes


def _with_neighbours(matters: Matters, at: int) -> Iterator[int]:
    """The next sentence often says why, or what instead."""
    one = matters.said[at]
    for other in range(max(at - 1, 0), min(at + 2, len(matters.said))):
        near = matters.said[other]
        follows = near.page == one.page and near.statement.place - one.statement.place == other - at
        if follows and (other >= at or near.statement.matter == one.statement.matter):
            yield other


def _later(
    found: dict[str, Matters], bearing: Sequence[Quote], best: Sequence[PageRef]
) -> Iterator[Quote]:
    """Every change, and of what is only said again in another way, that of the first few."""
    pages = dict.fromkeys((one.owner_id, one.first_passage) for one in best)
    pages |= dict.fromkeys((quote.owner_id, quote.passage) for quote in bearing)
    left = MAX_RESTATED
    for owner_id, passage in pages:
        matters = found[owner_id]
        for at in (at for at, one in enumerate(matters.said) if one.passage == passage):
            for other in matters.later(at):
                if matters.said[other].statement.is_change or (left := left - 1) >= 0:
                    follows = matters.said[at].page_id, matters.said[at].statement.text
                    yield _quote(owner_id, matters, other, "later", 0)._replace(follows=follows)


def _quote(owner_id: str, matters: Matters, at: int, reason: str, score: float) -> Quote:
    said, one = matters.said[at], matters.said[at].statement
    return Quote(owner_id, said.page, said.passage, one.speaker, one.text, one.place, reason, score)


def _relevance(nearness: float) -> float:
    return min(0.4 + 1.2 * nearness, 0.9)
