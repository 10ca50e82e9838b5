"""Fusing each candidate's signals into one relevance score.

The scales are fixed, not taken from the candidates, so an owner with one page is ranked like one
with a million, and a query that matches nothing scores low.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.domain.passages import Lane, PageRef, Part
from app.repository.index.candidates import Candidate
from app.repository.index.repeats import Repeats
from app.search.bm25 import LANE_OF

Column = NDArray[Any]


@dataclass(frozen=True)
class Weights:
    # How well the passage itself matches.
    vector: float = 1
    keyword: float = 0.5
    late_interaction: float = 1.5
    identifier: float = 1
    date: float = 0.5
    speaker: float = 0.3
    # How far the best match around it is above the average candidate.
    neighbours: float = 0.2
    conversation: float = 0.4
    own_reply: float = 0.3
    abstract: float = 0.2
    # What it costs: long replies would drown the short things that users say of themselves.
    reply: float = 0.5
    length: float = 0.1


WEIGHTS = Weights()
_USUAL_TOKENS = 70
_FEWEST_TOKENS = 25


class Matches(NamedTuple):
    """For each candidate, from 0 to about 1. The first two are NaN where they are not known."""

    vector: Column
    late_interaction: Column
    keyword: Column
    identifier: Column
    date: Column
    speaker: Column


class Hit(NamedTuple):
    """A passage of a page, ranked. `signals` are what its score is made of."""

    page: PageRef
    passage: int
    tokens: int
    score: float
    signals: Mapping[str, float]
    # If it stands for others like it.
    repeats: Repeats | None = None


def rank(
    found: Sequence[Candidate],
    matches: Matches,
    searched: int,
    *,
    open_ended: bool = False,
    broad: bool = False,
) -> list[Hit]:
    """Best first, of `searched` passages. An abstract is no hit itself, but lifts its page."""
    if not found:
        return []
    parts = np.array([one.part for one in found])
    lanes = LANE_OF[parts]
    pages, previous, threads = _groups(found)

    signals, unknown = _own_signals(matches)
    match = sum(signals.values(), unknown)
    signals["keyword"] = signals["keyword"] + unknown * (matches.keyword > 0)
    signals["date"] = WEIGHTS.date * np.minimum(matches.date, 1)
    signals["speaker"] = WEIGHTS.speaker * np.minimum(matches.speaker, 1)
    signals |= _context_signals(pages, previous, threads, parts, match)
    if broad:
        # A thread runs through many conversations, and the best one must not fill the answer.
        del signals["conversation"]
    if Lane.ABSTRACT in lanes:
        signals |= _abstract_signals(pages, parts, match)

    tokens = np.maximum([one.tokens for one in found], _FEWEST_TOKENS)
    score = sum(signals.values(), unknown * (matches.keyword == 0))
    score = score - WEIGHTS.length * np.log(tokens / _USUAL_TOKENS)
    score[lanes == Lane.ABSTRACT] = -np.inf
    # The best reply is spared, as the question may be about what the assistant said.
    replies = np.flatnonzero(lanes == Lane.REPLY)
    score[replies[np.argsort(-score[replies])[1:]]] -= WEIGHTS.reply * (3 if broad else 1)

    sure = 1 if open_ended else _confidence((match + signals["date"]).max(), searched)
    relevance = (sure * (0.1 + 0.9 * np.maximum(score, 0) / max(score.max(), 1e-9))).tolist()
    names, shares = list(signals), np.array(list(signals.values())).T.tolist()
    # Of equal scores, the newer page comes first.
    order = np.lexsort([*np.array([(one.number, one.page.number) for one in found]).T, score])[::-1]
    return [
        Hit(
            one.page,
            one.number,
            one.tokens,
            relevance[at],
            dict(zip(names, shares[at], strict=True)),
        )
        for at in order[lanes[order] != Lane.ABSTRACT].tolist()
        for one in [found[at]]
    ]


def _own_signals(matches: Matches) -> tuple[dict[str, Column], Column]:
    """The measured signals, and what those not measured would usually add, given the others.

    So a page that has no vectors yet is not ranked down for it.
    """
    cosine, late = matches.vector, matches.late_interaction
    no_cosine, no_late = np.isnan(cosine), np.isnan(late)
    usual_cosine = np.where(no_cosine, 0.25 * (matches.keyword > 0) + 0.5 * matches.keyword, cosine)
    usual_late = 0.125 + 0.5 * usual_cosine + 0.4 * matches.keyword
    signals = {
        "keyword": WEIGHTS.keyword * matches.keyword + WEIGHTS.identifier * matches.identifier,
        "vector": WEIGHTS.vector * np.where(no_cosine, 0, cosine),
        "late_interaction": WEIGHTS.late_interaction * np.where(no_late, 0, late),
    }
    unknown = WEIGHTS.vector * usual_cosine * no_cosine
    return signals, unknown + WEIGHTS.late_interaction * usual_late * no_late


def _groups(found: Sequence[Candidate]) -> tuple[Column, Column, Column]:
    """Each one's page, the page before in its thread or else -1, and its thread, as numbers."""
    pages: dict[Hashable, int] = {}
    threads: dict[Hashable, int] = {}
    thread_of = [threads.setdefault((x.page.owner_id, x.thread), len(threads)) for x in found]
    placed = list(zip(thread_of, found, strict=True))
    page_of = [pages.setdefault((thread, x.page.number), len(pages)) for thread, x in placed]
    previous = [pages.get((thread, x.previous_page), -1) for thread, x in placed]
    return np.array(page_of), np.array(previous), np.array(thread_of)


def _context_signals(
    pages: Column, previous: Column, threads: Column, parts: Column, match: Column
) -> dict[str, Column]:
    excess = np.maximum(match - match.mean(), 0)
    before = _best_by(pages, excess, previous)
    after = _best_by(previous, excess, pages)
    reply = _best_by(pages, excess * (LANE_OF[parts] == Lane.REPLY), pages)
    # A conversation wanders, so it lifts only what has some bearing on the query itself.
    on_topic = np.clip(match, 0, 1) ** 2
    return {
        "neighbours": WEIGHTS.neighbours * (before + after),
        "conversation": WEIGHTS.conversation * on_topic * _best_by(threads, excess, threads),
        "own_reply": WEIGHTS.own_reply * reply * (parts == Part.USER),
    }


def _abstract_signals(pages: Column, parts: Column, match: Column) -> dict[str, Column]:
    """A page's best passage matches as well as its abstract does, and a little better for it."""
    spoken = np.maximum(match, 0) * (LANE_OF[parts] != Lane.ABSTRACT)
    reached = _best_by(pages, spoken, pages)
    is_best = spoken >= reached
    signals = {}
    for part in (Part.SUMMARY, Part.HEADERS):
        written = _best_by(pages, match * (parts == part), pages)
        lift = np.maximum(written - reached, 0)
        reached = reached + lift
        extra = WEIGHTS.abstract * np.maximum(written - match.mean(), 0)
        signals[part.name.lower()] = (lift + extra) * is_best
    return signals


def _best_by(groups: Column, values: Column, wanted: Column) -> Column:
    """For each wanted group, the highest value in it, and at least 0."""
    best = np.zeros(len(groups) + 1)
    np.maximum.at(best, groups, values)
    return best[wanted]


def _confidence(best_match: float, searched: int) -> float:
    """From 0 to 1, that the best match is no accident."""
    # The more passages an owner has, the better the best of them matches any query at all.
    by_chance = 0.4 + 0.07 * math.log(min(searched, 500))
    return 1 / (1 + math.exp((by_chance - best_match) / 0.12))
