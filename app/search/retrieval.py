"""Drawing the passages and statements that may matter, by keyword and by meaning."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from pgvector import HalfVector

from app.domain.filters import EVERYTHING
from app.domain.passages import Lane
from app.domain.research import MovedError, Question
from app.providers.base import Vectors
from app.repository.database import Database
from app.repository.index import candidates, narrowing, near_statements, postings, repeats
from app.repository.index.candidates import Drawn, Wanted
from app.repository.index.near_statements import Nearest
from app.repository.index.postings import Postings
from app.repository.index.repeats import Routines, routines_among
from app.repository.store import Store
from app.search import days
from app.search.bm25 import Scores
from app.search.index import Index, await_vectors
from app.search.probes import Probe, add_vectors, keyword_probe, start_encoding
from app.search.request import Request
from app.search.timing import Stopwatch, side_by_side

# How many passages each retriever takes from each lane, and how many statements are taken.
THOROUGH_DEPTHS = {Lane.OWN: 60, Lane.REPLY: 12, Lane.ABSTRACT: 20}
QUICK_DEPTHS = {Lane.OWN: 20, Lane.REPLY: 4, Lane.ABSTRACT: 5}
THOROUGH_STATEMENTS, QUICK_STATEMENTS = 40, 6
# The most of a routine's passages that are drawn for a sum, a count or a list.
MAX_PARTS = 500
# Routines can fill the list of candidates. It is then drawn again without them, this often.
_REDRAWS = 3


@dataclass
class Retrieved:
    # The query's, and then the chat's if there is one.
    probes: list[Probe] = field(default_factory=list)
    # By owner and number.
    passages: dict[tuple[str, int], Drawn] = field(default_factory=dict)
    # Each with the place of the probe that found it.
    statements: list[tuple[int, Nearest]] = field(default_factory=list)
    routines: Routines = field(default_factory=dict)
    # How many passages were searched.
    searched: int = 0
    degraded: list[str] = field(default_factory=list)


async def retrieve(
    index: Index, question: Question, request: Request, watch: Stopwatch
) -> Retrieved:
    database, queries = index.database, [request.query, *filter(None, [request.chat])]
    # The encoder runs in its thread while the keywords are looked up.
    encodings = [start_encoding(index, question, query, query is request.chat) for query in queries]
    nearby = days.nearby(request.query.days) if question.zone else {}
    lookups = list({*chain(*(query.terms for query in queries)), *request.query.days, *nearby})
    read = await side_by_side(_postings(database, owner, lookups) for owner in question.owner_ids)
    owners = {x: found for x, found in zip(question.owner_ids, read, strict=True) if found.passages}
    if not owners:
        return Retrieved()
    probes = [await keyword_probe(database, question, query, owners, nearby) for query in queries]
    text = request.query.text
    cut: dict[str, Any] = {} if text == question.query.strip() else {"read": text}
    named = [day[1:] for day in request.query.days]
    watch.lap("keywords", terms=list(request.query.keywords), dates=named, **cut)

    found = Retrieved(probes)
    faults = await side_by_side(
        add_vectors(index, question, *one) for one in zip(probes, encodings, strict=True)
    )
    found.degraded = list(filter(None, faults))
    if index.awaits_vectors and probes[0].vector is not None:
        await side_by_side(
            await_vectors(database, one) for one in owners if owners[one].vectors_imminent
        )
    watch.lap("encode")

    await side_by_side(_draw(index, question, request, found, *owner) for owner in owners.items())
    watch.lap("candidates", count=len(found.passages) + len(found.statements))
    return found


async def _postings(database: Database, owner_id: str, terms: list[str]) -> Postings:
    async with database.store(owner_id) as store:
        return await postings.read(store, terms)


async def _draw(
    index: Index,
    question: Question,
    request: Request,
    found: Retrieved,
    owner_id: str,
    keywords: Postings,
) -> None:
    """Add one owner's passages and statements to those found."""
    encoders, is_quick, allowed = index.encoders, question.budget == "low", None
    if question.filter != EVERYTHING:
        async with index.database.store(owner_id) as store:
            allowed = await narrowing.allowed_by(store, question.wanted, keywords.passages)
    found.searched += keywords.passages if allowed is None else len(allowed)
    sizes = [len(probe.vector) for probe in found.probes if probe.vector is not None]
    # Pages that are asked for by id are ranked however they match.
    also = (question.filter.page_ids and allowed) or question.also.get(owner_id, ())

    async def passages(at: int, probe: Probe) -> None:
        wanted = Wanted(
            filter=question.wanted,
            depths=_depths(question, request, is_chat=at > 0),
            vector=None if probe.vector is None else HalfVector(probe.vector),
            space=encoders.space(sizes[0]) if sizes else None,
            token_space=None if is_quick or not sizes else encoders.token_space,
            allowed=allowed,
            also=also,
        )
        leads = probe.keywords[owner_id].leads
        async with index.database.store(owner_id) as store:
            await _draw_passages(store, question, request, found, wanted, leads, keywords.passages)

    async def statements(at: int, point: Vectors) -> None:
        limit = QUICK_STATEMENTS if is_quick or at else THOROUGH_STATEMENTS
        async with index.database.store(owner_id) as store:
            near = await near_statements.nearest(
                store, question.given, allowed, HalfVector(point), index.judge.space, limit
            )
        found.statements += [(at, x) for x in near if question.may_show(x.source.id, x.text)]

    points = [] if question.by == "headers" else [probe.point for probe in found.probes]
    await asyncio.gather(
        *(passages(*probe) for probe in enumerate(found.probes)),
        *(statements(at, point) for at, point in enumerate(points) if point is not None),
    )


def _depths(question: Question, request: Request, *, is_chat: bool) -> Mapping[Lane, int]:
    depths = QUICK_DEPTHS if question.budget == "low" else THOROUGH_DEPTHS
    if request.wants_every_part:
        depths = depths | {Lane.OWN: depths[Lane.OWN] * 3 // 2}
    if question.by == "headers":
        depths = {Lane.ABSTRACT: depths[Lane.OWN]}
    # Several owners share one budget, so each needs fewer candidates.
    shares = min(len(question.owner_ids) + 1, 6) * (1 + is_chat)
    return {lane: max(depth * 2 // shares, 1) for lane, depth in depths.items()}


async def _draw_passages(
    store: Store,
    question: Question,
    request: Request,
    found: Retrieved,
    wanted: Wanted,
    leads: Scores,
    owner_passages: int,
) -> None:
    owner_id, met = store.owner_id, set[range]()
    is_wide = wanted.allowed is None and wanted.filter != EVERYTHING
    if wanted.allowed is not None:
        leads = leads.among(wanted.allowed)
    for _ in range(1 + _REDRAWS):
        best = await _best(leads, wanted.depths, every=is_wide)
        drawn = await candidates.find(store, wanted, best, owner_passages)
        found.passages |= {(owner_id, one.source.number): one for one in drawn}
        is_gone = any((owner_id, one) not in found.passages for one in chain(*best.values()))
        if question.may_start_over and not is_wide and is_gone:
            raise MovedError
        if not (new := [x for x in routines_among(one.source for one in drawn) if x not in met]):
            return
        met.update(new)
        routines = await repeats.of(store, wanted.filter, new)
        found.routines |= {(owner_id, likenesses): x for likenesses, x in routines.items()}
        members = [number for alike in routines.values() for number in alike.passages]
        # The newest of each may not have been drawn yet.
        kept = MAX_PARTS if request.wants_every_part else 1
        also = [number for alike in routines.values() for number in alike.passages[:kept]]
        wanted = replace(wanted, skipped=[*wanted.skipped, *members], also=also)
        leads = leads.among(members, invert=True)


async def _best(
    leads: Scores, depths: Mapping[Lane, int], *, every: bool
) -> Mapping[Lane, Sequence[int]]:
    if not every:
        return {lane: leads.best(lane, depth) for lane, depth in depths.items()}
    return await asyncio.to_thread(lambda: {x: leads.best(x, len(leads.passages)) for x in depths})
