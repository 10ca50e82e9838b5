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
from app.repository.index import candidates, narrowing, repeats
from app.repository.index.candidates import Drawn, Retrievers, Wanted
from app.repository.index.links import Links
from app.repository.index.near_statements import Nearest, Point
from app.repository.index.repeats import Routines, routines_among
from app.repository.store import Store
from app.search import days
from app.search.bm25 import Scores
from app.search.index import Index
from app.search.owners import Searched, look_up
from app.search.probes import Encodings, Probe, add_meaning, keyword_probe
from app.search.request import Request
from app.search.timing import Stopwatch, side_by_side
from app.search.withholding import with_withheld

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
    # With the pages that are withheld from it.
    question: Question
    request: Request
    owners: dict[str, Searched]
    # Whether the ranker knows the scale of the cosines, as it does a local encoder's.
    is_calibrated: bool
    # The query's, and then the chat's if there is one.
    probes: list[Probe] = field(default_factory=list)
    # By owner and number.
    passages: dict[tuple[str, int], Drawn] = field(default_factory=dict)
    statements: list[Nearest] = field(default_factory=list)
    links: Links = field(default_factory=Links)
    routines: Routines = field(default_factory=dict)
    # How many passages were searched.
    searched: int = 0
    degraded: list[str] = field(default_factory=list)


async def prepare(
    index: Index, question: Question, request: Request, watch: Stopwatch, *, with_profile: bool
) -> Retrieved:
    """All that comes before the draw: the owners, and the query in each of its forms."""
    # The encoder runs while the owners are looked up. Few of them will need another.
    encodings = Encodings(question, request)
    encodings.start(index.default)
    nearby = days.nearby(request.query.days) if question.zone else {}
    terms = list({*chain(*(x.terms for x in request.queries)), *request.query.days, *nearby})
    owners = await look_up(index, question, terms, with_profile=with_profile)
    question = await with_withheld(index, question, owners)
    found = Retrieved(question, request, owners, not index.default.encoders.remote)
    if not (keywords := {name: x.keywords for name, x in owners.items() if x.keywords.passages}):
        return found
    readers = [x for name in keywords for x in owners[name].readers if question.by != "keywords"]
    started = {reader: encodings.start(reader) for reader in readers}
    for query in request.queries:
        found.probes.append(await keyword_probe(index.database, question, query, keywords, nearby))
    text = request.query.text
    cut: dict[str, Any] = {} if text == question.query.strip() else {"read": text}
    named = [day[1:] for day in request.query.days]
    watch.lap("keywords", terms=list(request.query.keywords), dates=named, **cut)

    faults = await side_by_side(
        add_meaning(probe, reader, encoding)
        for reader, own in started.items()
        for probe, encoding in zip(found.probes, own, strict=True)
    )
    found.degraded = list(filter(None, faults))
    watch.lap("encode")
    return found


async def draw(index: Index, found: Retrieved, owner_id: str) -> None:
    """Add one owner's passages and statements to those found."""
    question, owner = found.question, found.owners[owner_id]
    if not (size := owner.keywords.passages):
        return
    async with index.database.store(owner_id) as store:
        allowed = None
        if question.filter != EVERYTHING:
            allowed = await narrowing.allowed_by(store, question.wanted, size)
        found.searched += size if allowed is None else len(allowed)
        wanted = Wanted(
            filter=question.wanted,
            points=_points(found, owner),
            statement_filter=question.given,
            with_signs=question.budget != "low" and index.default.encoders.token_space is not None,
            allowed=allowed,
            # Pages that are asked for by id are ranked however they match.
            also=(question.filter.page_ids and allowed) or question.also.get(owner_id, ()),
        )
        await _draw_passages(store, found, wanted)


def _points(found: Retrieved, owner: Searched) -> list[Point]:
    question, points = found.question, []
    for at, probe in enumerate(found.probes) if question.by != "headers" else ():
        limit = QUICK_STATEMENTS if question.budget == "low" or at else THOROUGH_STATEMENTS
        own = [(x, probe.meanings[x]) for x in owner.readers if x in probe.meanings]
        points += [Point(at, HalfVector(y.point), x.judge.space, limit) for x, y in own]
    return points


def _depths(question: Question, request: Request, *, is_chat: bool) -> Mapping[Lane, int]:
    depths = QUICK_DEPTHS if question.budget == "low" else THOROUGH_DEPTHS
    if request.wants_every_part:
        depths = depths | {Lane.OWN: depths[Lane.OWN] * 3 // 2}
    if question.by == "headers":
        depths = {Lane.ABSTRACT: depths[Lane.OWN]}
    # Several owners share one budget, so each needs fewer candidates.
    shares = min(len(question.owner_ids) + 1, 6) * (1 + is_chat)
    return {lane: max(depth * 2 // shares, 1) for lane, depth in depths.items()}


async def _draw_passages(store: Store, found: Retrieved, wanted: Wanted) -> None:
    question, owner_id, met = found.question, store.owner_id, set[range]()
    is_wide = wanted.allowed is None and wanted.filter != EVERYTHING
    for _ in range(1 + _REDRAWS):
        retrievers = await _retrievers(found, owner_id, wanted, every=is_wide)
        size = found.owners[owner_id].keywords.passages
        drawn, near, links = await candidates.find(
            store, replace(wanted, retrievers=retrievers), size
        )
        found.passages |= {(owner_id, one.source.number): one for one in drawn}
        found.statements += [x for x in near if question.may_show(x.source.id, x.text)]
        found.links.add(links)
        best = {x for one in retrievers for own in one.by_keyword.values() for x in own}
        is_gone = not is_wide and best - {one.source.number for one in drawn}
        if question.may_start_over and is_gone:
            raise MovedError
        if not (new := [x for x in routines_among(one.source for one in drawn) if x not in met]):
            return
        met.update(new)
        routines = await repeats.of(store, wanted.filter, new)
        found.routines |= {(owner_id, likenesses): x for likenesses, x in routines.items()}
        members = [number for alike in routines.values() for number in alike.passages]
        # The newest of each may not have been drawn yet.
        kept = MAX_PARTS if found.request.wants_every_part else 1
        also = [number for alike in routines.values() for number in alike.passages[:kept]]
        wanted = replace(wanted, points=(), skipped=[*wanted.skipped, *members], also=also)


async def _retrievers(
    found: Retrieved, owner_id: str, wanted: Wanted, *, every: bool
) -> list[Retrievers]:
    """For each probe, its keywords and its vector. A second encoder adds a vector of its own."""
    retrievers = []
    for at, probe in enumerate(found.probes):
        depths = _depths(found.question, found.request, is_chat=at > 0)
        leads = probe.keywords[owner_id].leads
        leads = leads if wanted.allowed is None else leads.among(wanted.allowed)
        leads = leads.among(wanted.skipped, invert=True) if wanted.skipped else leads
        best = await _best(leads, depths, every=every)
        meanings = map(probe.meanings.get, found.owners[owner_id].readers)
        vectors = [(HalfVector(x.vector), x.space) for x in meanings if x and x.vector is not None]
        retrievers.append(Retrievers(depths, best, *(vectors[0] if vectors else (None, None))))
        retrievers += [Retrievers(depths, {}, *one) for one in vectors[1:]]
    return retrievers


async def _best(
    leads: Scores, depths: Mapping[Lane, int], *, every: bool
) -> Mapping[Lane, Sequence[int]]:
    if not every:
        return {lane: leads.best(lane, depth) for lane, depth in depths.items()}
    return await asyncio.to_thread(lambda: {x: leads.best(x, len(leads.passages)) for x in depths})
