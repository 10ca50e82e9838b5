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

from app.models import Lane, Role
from app.repository.candidates import Pool

Column = NDArray[Any]


@dataclass(frozen=True)
class Weights:
    # How well the passage itself matches.
    vector: float = 1
    keyword: float = 0.5
    late_interaction: float = 1.5
    identifier: float = 1
    date: float = 0.5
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
    """For each candidate, from 0 to about 1. `late_interaction` is NaN where it is not known."""

    keyword: Column
    late_interaction: Column
    identifier: Column
    date: Column


class Hit(NamedTuple):
    """A passage of a page, ranked. `signals` are what its score is made of."""

    passage: int
    tokens: int
    page: int
    page_passages: int
    page_tokens: int
    score: float
    signals: Mapping[str, float]


def rank(pool: Pool, matches: Matches, owner_passages: int, *, open_ended: bool) -> list[Hit]:
    """Best first. An abstract is no hit itself, but lifts its page."""
    roles, pages = np.array(pool.role), np.array(pool.page)
    lanes = Lane.of(roles)
    signals, unknown = _own_signals(pool, matches)
    match = sum(signals.values(), unknown)
    signals["keyword"] = signals["keyword"] + unknown * (matches.keyword > 0)
    signals["date"] = WEIGHTS.date * matches.date
    signals |= _context_signals(pool, roles, match)
    if max(pool.role) >= Role.SUMMARY:
        signals |= _abstract_signals(roles, pages, match)

    tokens = np.maximum(pool.tokens, _FEWEST_TOKENS)
    score = sum(signals.values(), unknown * (matches.keyword == 0))
    score = score - WEIGHTS.length * np.log(tokens / _USUAL_TOKENS)
    score[lanes == Lane.ABSTRACT] = -np.inf
    # The best reply is spared, as the question may be about what the assistant said.
    replies = np.flatnonzero(lanes == Lane.REPLY)
    score[replies[np.argsort(-score[replies])[1:]]] -= WEIGHTS.reply

    sure = 1 if open_ended else _confidence((match + signals["date"]).max(), owner_passages)
    relevance = (sure * (0.1 + 0.9 * np.maximum(score, 0) / max(score.max(), 1e-9))).tolist()
    names, parts = list(signals), np.array(list(signals.values())).T.tolist()
    return [
        Hit(
            pool.number[at],
            pool.tokens[at],
            pool.page[at],
            pool.page_passages[at],
            pool.page_tokens[at],
            relevance[at],
            dict(zip(names, parts[at], strict=True)),
        )
        for at in np.lexsort([np.array(pool.number), score])[::-1].tolist()
        if pool.role[at] < Role.SUMMARY
    ]


def _own_signals(pool: Pool, matches: Matches) -> tuple[dict[str, Column], Column]:
    """The measured signals, and what those not measured would usually add, given the others.

    So a page that has no vectors yet is not ranked down for it.
    """
    cosine, late = np.array(pool.cosine, dtype=np.float64), matches.late_interaction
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


def _context_signals(pool: Pool, roles: Column, match: Column) -> dict[str, Column]:
    excess = np.maximum(match - match.mean(), 0)
    thread_of = dict(zip(pool.page, pool.thread, strict=True))
    previous = [
        page if thread_of.get(page) == thread else -1
        for page, thread in zip(pool.previous_page, pool.thread, strict=True)
    ]
    before = _best_by(pool.page, excess, previous)
    after = _best_by(previous, excess, pool.page)
    reply = _best_by(pool.page, excess * (Lane.of(roles) == Lane.REPLY), pool.page)
    # A conversation wanders, so it lifts only what has some bearing on the query itself.
    on_topic = np.clip(match, 0, 1) ** 2
    return {
        "neighbours": WEIGHTS.neighbours * (before + after),
        "conversation": WEIGHTS.conversation
        * on_topic
        * _best_by(pool.thread, excess, pool.thread),
        "own_reply": WEIGHTS.own_reply * reply * (roles == Role.USER),
    }


def _abstract_signals(roles: Column, pages: Column, match: Column) -> dict[str, Column]:
    """A page's best passage matches as well as its abstract does, and a little better for it."""
    keys = pages.tolist()
    spoken = np.maximum(match, 0) * (roles < Role.SUMMARY)
    reached = _best_by(keys, spoken, keys)
    is_best = spoken >= reached
    signals = {}
    for role in (Role.SUMMARY, Role.HEADERS):
        written = _best_by(keys, match * (roles == role), keys)
        lift = np.maximum(written - reached, 0)
        reached = reached + lift
        extra = WEIGHTS.abstract * np.maximum(written - match.mean(), 0)
        signals[role.name.lower()] = (lift + extra) * is_best
    return signals


def _best_by(keys: Sequence[Hashable], values: Column, wanted: Sequence[Hashable]) -> Column:
    """For each wanted key, the highest value under that key, and at least 0."""
    best: dict[Hashable, float] = {}
    for key, value in zip(keys, values.tolist(), strict=True):
        if value > best.get(key, 0):
            best[key] = value
    return np.array([best.get(key, 0.0) for key in wanted])


def _confidence(best_match: float, owner_passages: int) -> float:
    """From 0 to 1, that the best match is no accident."""
    # The more passages an owner has, the better the best of them matches any query at all.
    by_chance = 0.4 + 0.07 * math.log(min(owner_passages, 500))
    return 1 / (1 + math.exp((by_chance - best_match) / 0.12))
