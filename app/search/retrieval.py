"""Drawing the passages and statements that may matter, by keyword and by meaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
from pgvector import HalfVector

from app.domain.filters import EVERYTHING, Filter
from app.domain.passages import Lane
from app.domain.research import MovedError, Question
from app.repository.index import candidates, narrowing, repeats
from app.repository.index.candidates import Drawn, Retrievers, Wanted
from app.repository.index.links import Links
from app.repository.index.narrowing import Allowed
from app.repository.index.near_statements import Nearest, Point
from app.repository.index.postings import Postings
from app.repository.index.repeats import Routines, routines_among
from app.repository.store import Store
from app.search import days
from app.search.index import Index
from app.search.keywords import off_the_loop_if_many
from app.search.owners import Searched, look_up
from app.search.probes import Encodings, Probe, add_meaning, keyword_probe
from app.search.request import Request
from app.search.timing import Stopwatch, off_the_loop_if, side_by_side
from app.search.withholding import with_withheld

# How many passages each retriever takes from each lane, and how many statements are taken.
THOROUGH_DEPTHS = {Lane.OWN: 60, Lane.REPLY: 12, Lane.ABSTRACT: 20}
QUICK_DEPTHS = {Lane.OWN: 20, Lane.REPLY: 4, Lane.ABSTRACT: 5}
THOROUGH_STATEMENTS, QUICK_STATEMENTS = 40, 6
# The most of a routine's passages that are drawn for a sum, a count or a list.
MAX_PARTS = 500
# Routines can fill the list of candidates. It is then drawn again without them, this often.
_REDRAWS = 3
# Under a filter, so many keyword matches are sent for each that is wanted. If too few pass, all.
_TESTED = 16
# Masks of so many passages in all take a millisecond at most.
_FEW_BITS = 300_000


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
    # By owner, if indexes narrow the filter.
    allowed: dict[str, Allowed] = field(default_factory=dict)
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
    default = index.readers.default
    # The encoder runs while the owners are looked up. Few of them will need another.
    encodings = Encodings(question, request)
    encodings.start(default)
    nearby = days.nearby(request.query.days) if question.zone else {}
    terms = list({*chain(*(x.terms for x in request.queries)), *request.query.days, *nearby})
    terms += set(narrowing.terms_of(question.filter))
    owners = await look_up(index, question, terms, with_profile=with_profile)
    question = await with_withheld(index, question, owners)
    found = Retrieved(question, request, owners, not default.encoders.remote)
    if not (keywords := {name: x.keywords for name, x in owners.items() if x.keywords.passages}):
        return found
    readers = [x for name in keywords for x in owners[name].readers if question.by != "keywords"]
    started = {reader: encodings.start(reader) for reader in readers}
    for name, own in keywords.items() if question.filter != EVERYTHING else ():
        if allowed := await _allowed(index, question.filter, name, own):
            found.allowed[name] = allowed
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


async def _allowed(index: Index, wanted: Filter, owner_id: str, own: Postings) -> Allowed | None:
    is_long = own.end * len(narrowing.terms_of(wanted)) > _FEW_BITS
    mask = await off_the_loop_if(is_long, lambda: narrowing.by_facets(wanted, own))
    if (listed := await narrowing.by_columns(index.database, owner_id, wanted, own)) is not None:
        return Allowed(listed if mask is None else mask & listed, narrowing.listed_of(own.passages))
    return None if mask is None else Allowed(mask, narrowing.few_of(own.passages))


async def draw(index: Index, found: Retrieved, owner_id: str) -> None:
    """Add one owner's passages and statements to those found."""
    question, owner = found.question, found.owners[owner_id]
    if not (size := owner.keywords.passages):
        return
    allowed = found.allowed.get(owner_id)
    found.searched += min(allowed.count, size) if allowed else size
    # Pages that are asked for by id are ranked however they match.
    by_id = allowed.numbers if question.filter.page_ids and allowed and allowed.is_narrow else ()
    wanted = Wanted(
        filter=question.wanted,
        points=_points(found, owner),
        statement_filter=question.given,
        with_signs=question.budget != "low" and owner.readers[0].encoders.token_space is not None,
        allowed=allowed,
        also=by_id or question.also.get(owner_id, ()),
    )
    async with index.database.store(owner_id) as store:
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
    for _ in range(1 + _REDRAWS):
        drawn, near, links, taken = await _find(store, found, wanted)
        found.passages |= {(owner_id, one.source.number): one for one in drawn}
        found.statements += [x for x in near if question.may_show(x.source.id, x.text)]
        found.links.add(links)
        if question.may_start_over and taken - {one.source.number for one in drawn}:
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


async def _find(store: Store, found: Retrieved, wanted: Wanted) -> candidates.Found:
    keywords = found.owners[store.owner_id].keywords

    async def testing(each: int) -> tuple[candidates.Found, bool]:
        retrievers = await off_the_loop_if_many(
            [keywords], lambda: _retrievers(found, store.owner_id, wanted, each)
        )
        one = await candidates.find(
            store, replace(wanted, retrievers=retrievers), keywords.passages
        )
        return one, all(
            len(best) < each * x.depths[lane] or len(one.taken.intersection(best)) >= x.depths[lane]
            for x in retrievers
            for lane, best in x.by_keyword.items()
        )

    first, were_enough = await testing(1 if wanted.filter == EVERYTHING else _TESTED)
    return first if were_enough else (await testing(keywords.passages))[0]


def _retrievers(found: Retrieved, owner_id: str, wanted: Wanted, each: int) -> list[Retrievers]:
    """For each probe, its keywords and its vector. A second encoder adds a vector of its own."""
    retrievers = []
    for at, probe in enumerate(found.probes):
        depths = _depths(found.question, found.request, is_chat=at > 0)
        leads = probe.keywords[owner_id].leads
        leads = leads.where(wanted.allowed.mask[leads.passages]) if wanted.allowed else leads
        leads = leads.where(~np.isin(leads.passages, wanted.skipped)) if wanted.skipped else leads
        best = {lane: leads.best(lane, each * depth) for lane, depth in depths.items()}
        meanings = map(probe.meanings.get, found.owners[owner_id].readers)
        vectors = [(HalfVector(x.vector), x.space) for x in meanings if x and x.vector is not None]
        retrievers.append(Retrievers(depths, best, *(vectors[0] if vectors else (None, None))))
        retrievers += [Retrievers(depths, {}, *one) for one in vectors[1:]]
    return retrievers
