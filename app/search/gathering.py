"""Gathering a query's candidates by keyword and by meaning, and measuring how each matches."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pgvector import HalfVector

from app.domain.errors import ProviderError
from app.domain.filters import EVERYTHING
from app.domain.passages import Lane
from app.domain.research import MovedError, Question
from app.providers.base import Vectors
from app.providers.embedding import Embedder
from app.repository.database import Database
from app.repository.index import candidates, narrowing, postings, repeats
from app.repository.index.candidates import Candidate, Wanted
from app.repository.index.postings import Postings
from app.repository.index.repeats import Repeats
from app.search import days
from app.search.bm25 import Scores
from app.search.encoders import Encoders
from app.search.folding import Routines, routines_among
from app.search.judge import Judge
from app.search.keywords import match_keywords, off_the_loop_if_many
from app.search.late_interaction import late_scores, query_vector, weigh
from app.search.query import Query
from app.search.ranking import Matches
from app.search.timing import Stopwatch

# How many passages each retriever takes from each lane.
THOROUGH_DEPTHS = {Lane.OWN: 60, Lane.REPLY: 20, Lane.ABSTRACT: 20}
QUICK_DEPTHS = {Lane.OWN: 20, Lane.REPLY: 5, Lane.ABSTRACT: 5}
# Past this, a search goes on by keyword alone.
EMBEDDING_SECONDS = 5
# A question often follows a turn at once. It waits this long for that turn's vectors.
FRESH_VECTORS_SECONDS = 0.25
# If another process makes them, no notice comes.
_LOOK_AGAIN_SECONDS = 0.05

# Routines can fill the list of candidates. It is then drawn again without them, this often.
_REDRAWS = 3

_T = TypeVar("_T")
# By owner, the passages that pass the filter, if they are few.
Allowed = Mapping[str, Sequence[int] | None]


@dataclass(frozen=True)
class Index:
    """What a search runs on."""

    database: Database
    encoders: Encoders
    judge: Judge
    # False where a separate worker makes them, as it would seldom notice in time.
    awaits_vectors: bool


@dataclass(frozen=True)
class Gathered:
    candidates: list[Candidate]
    matches: Matches
    # How many were searched.
    passages: int
    degraded: list[str]
    routines: Routines = field(default_factory=dict)
    local_vector: Vectors | None = None
    allowed: Allowed = field(default_factory=dict)


class _Drawn(NamedTuple):
    """Of one owner."""

    candidates: list[Candidate]
    routines: dict[range, Repeats]
    allowed: Sequence[int] | None


async def gather(index: Index, question: Question, query: Query, watch: Stopwatch) -> Gathered:
    database, encoders = index.database, index.encoders
    thorough, by_meaning = question.budget != "low", question.by != "keywords"
    token_space = encoders.token_space if by_meaning and thorough else None
    local = encoders.local if token_space or (by_meaning and not encoders.remote) else None
    if local and local.unreadable(query.text):
        local = token_space = None

    # The encoder runs in its thread while the keywords are looked up.
    encoding = local.encode_query(query.text if thorough else query.gist) if local else None
    nearby = days.nearby(query.days) if question.zone else {}
    lookups = [*query.lookups, *nearby]
    read = await _all(_postings(database, owner, lookups) for owner in question.owner_ids)
    owners = {
        one: found for one, found in zip(question.owner_ids, read, strict=True) if found.passages
    }
    if not owners:
        return Gathered([], Matches._make(np.empty(0) for _ in Matches._fields), 0, [])
    # From all the owners' statistics together, so that their scores are on one scale.
    weights = await off_the_loop_if_many(read, lambda: query.weights(list(owners.values())))
    asked = {} if question.by == "meaning" else weights
    keywords = await _all(
        match_keywords(database, *owner, query, asked, nearby) for owner in owners.items()
    )
    cut: dict[str, Any] = {} if query.text == question.query.strip() else {"read": query.text}
    watch.lap("keywords", terms=query.words, dates=[day[1:] for day in query.days], **cut)

    vector, tokens, whole = None, None, None
    degraded: list[str] = []
    if encoding:
        encoded = await encoding
        tokens = weigh(encoded, weights)
        vector, whole = query_vector(encoded, tokens), encoded.vector
    if by_meaning and encoders.remote:
        vector, degraded = await _ask_provider(encoders.remote, query.text)
    if index.awaits_vectors and vector is not None:
        await _all(await_vectors(database, one) for one in owners if owners[one].vectors_imminent)
    watch.lap("encode")

    wanted = Wanted(
        filter=question.filter,
        depths=_depths(question, query, len(owners)),
        vector=None if vector is None else HalfVector(vector),
        space=None if vector is None else encoders.space(len(vector)),
        token_space=token_space,
        with_text=not thorough,
    )
    drawn = await _all(
        _candidates(database, question, wanted, *owner, matched.leads)
        for owner, matched in zip(owners.items(), keywords, strict=True)
    )
    by_owner = dict(zip(owners, drawn, strict=True))
    found = [one for own in drawn for one in own.candidates]
    watch.lap("candidates", count=len(found))

    cosine = encoders.scale.of_vectors(np.array([one.cosine for one in found], dtype=np.float64))
    late = encoders.scale.of_tokens(late_scores(tokens, [one.signs for one in found]))
    by_keyword = [
        matched.of([one.number for one in own.candidates])
        for matched, own in zip(keywords, drawn, strict=True)
    ]
    matches = Matches(cosine, late, *map(np.concatenate, zip(*by_keyword, strict=True)))
    if question.zone and query.days:
        matches = matches._replace(
            date=matches.date + days.shifts(found, query.days, question.zone)
        )
    searched = sum(one.passages for one in owners.values())
    routines = {(name, x): y for name, own in by_owner.items() for x, y in own.routines.items()}
    allowed = {name: own.allowed for name, own in by_owner.items()}
    return Gathered(found, matches, searched, degraded, routines, whole, allowed)


async def _all(work: Iterable[Awaitable[_T]]) -> list[_T]:
    """Side by side. One alone, as is usual, needs no task."""
    started = list(work)
    return [await started[0]] if len(started) == 1 else await asyncio.gather(*started)


def _depths(question: Question, query: Query, owners: int) -> Mapping[Lane, int]:
    depths = QUICK_DEPTHS if question.budget == "low" else THOROUGH_DEPTHS
    if query.is_broad:
        depths = depths | {Lane.OWN: depths[Lane.OWN] * 3 // 2}
    if question.by == "headers":
        depths = {Lane.ABSTRACT: depths[Lane.OWN]}
    # Several owners share one budget, so each needs fewer candidates.
    return {lane: max(depth * 2 // min(owners + 1, 6), 1) for lane, depth in depths.items()}


async def _postings(database: Database, owner_id: str, terms: list[str]) -> Postings:
    async with database.store(owner_id) as store:
        return await postings.read(store, terms)


async def _candidates(
    database: Database,
    question: Question,
    wanted: Wanted,
    owner_id: str,
    keywords: Postings,
    leads: Scores,
) -> _Drawn:
    found: dict[int, Candidate] = {}
    routines: dict[range, Repeats] = {}
    spare = 1
    async with database.store(owner_id) as store:
        if wanted.filter != EVERYTHING:
            allowed = await narrowing.allowed_by(store, wanted.filter, keywords.passages)
            if allowed is None:
                # Enough that as many pass as without a filter, however few of them it lets through.
                spare = 1 + keywords.passages // narrowing.FEW_PASSAGES * 2
            else:
                wanted, leads = replace(wanted, allowed=allowed), leads.among(allowed)
        for _ in range(1 + _REDRAWS):
            best = {lane: leads.best(lane, n * spare) for lane, n in wanted.depths.items()}
            drawn = await candidates.find(store, wanted, best, keywords.passages)
            found |= {one.number: one for one in drawn}
            if question.may_start_over and spare == 1 and {*chain(*best.values())} - found.keys():
                raise MovedError
            if not (new := [x for x in routines_among(drawn) if x not in routines]):
                break
            met = await repeats.of(store, wanted.filter, new)
            routines |= met
            # But for the newest of each, which may not have been drawn yet.
            repeated = [number for alike in met.values() for number in alike.passages[1:]]
            if 2 * len(repeated) < max(wanted.depths.values()):
                break
            wanted, leads = (
                replace(wanted, skipped=[*wanted.skipped, *repeated]),
                leads.among(repeated, invert=True),
            )
    return _Drawn(list(found.values()), routines, wanted.allowed)


async def await_vectors(database: Database, owner_id: str) -> None:
    """And so the statements, which the same job makes."""

    async def are_made() -> bool:
        async with database.store(owner_id) as store:
            return not await postings.vectors_are_fresh(store)

    with suppress(TimeoutError):
        async with asyncio.timeout(FRESH_VECTORS_SECONDS):
            await database.work_done.until(are_made, _LOOK_AGAIN_SECONDS)


async def _ask_provider(provider: Embedder, text: str) -> tuple[Vectors | None, list[str]]:
    try:
        async with asyncio.timeout(EMBEDDING_SECONDS):
            return await provider.embed_query(text), []
    except TimeoutError:
        cause = f"{provider.name} did not answer in {EMBEDDING_SECONDS} seconds"
    except ProviderError as error:
        cause = str(error)
    return None, [f"vector search was skipped: {cause}"]
