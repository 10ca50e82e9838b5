"""Giving each candidate its chance of being needed, by the fitted model."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import TypeVar

import numpy as np

from app.domain.passages import Part
from app.domain.research import DEFAULT_MIN_RELEVANCE
from app.models import Cuts, Ranker
from app.models.network import Column
from app.repository.index.candidates import SEED_PASSAGES
from app.search.candidates import Candidate
from app.search.features import feature_table
from app.search.long_queries import is_request
from app.search.matching import Matched
from app.search.request import SURE, Request

SENTENCE_TOKENS = 17
CLEAR_SCORE = 0.6
Tokens = TypeVar("Tokens", int, Column)

# By the start of their features' names, the signals that a trace shows.
SIGNALS = {
    "keyword": "keyword",
    "vector": "vector",
    "late": "late_interaction",
    "date": "date",
    "speaker": "speaker",
    "neighbours": "neighbours",
    "own_reply": "own_reply",
    "conversation": "conversation",
    "statement": "statement",
    "chat": "chat",
}
# By the feature or signal that shows it, what a candidate was found by.
_REASONS = {
    "keyword": "keyword",
    "vector": "vector",
    "date": "date",
    "statement": "statement",
    "neighbours_before": "neighbours",
    "neighbours_after": "neighbours",
    "chat_keyword": "chat",
    "chat_vector": "chat",
    "summary": "summary",
    "headers": "headers",
}


def cost(tokens: Tokens) -> Tokens:
    """With its share of a heading."""
    return tokens + 8


def length_factor(tokens: Column) -> Column:
    """The cut is for a short sentence. A longer text must be so many times likelier."""
    times: Column = np.maximum(cost(tokens) / cost(SENTENCE_TOKENS), 1)
    return times


def doubt_factor(chances: Column, doubt: float) -> float:
    """Where even the best is unlikely, memory probably has nothing, and the cut rises."""
    return doubt / min(max(float(chances.max()), 1e-9), doubt)


def relevance(cuts: Cuts, searched: float, chances: Column, tokens: Column) -> Column:
    """The power of the chance that puts the cut at the default floor."""
    usual = np.exp(np.interp(math.log(searched), np.log(cuts.sizes), np.log(cuts.needed)))
    cut = min(usual * doubt_factor(chances, cuts.doubt), max(cuts.needed)) * length_factor(tokens)
    # One needless line does less harm than no answer.
    cut[chances.argmax()] = min(cut[chances.argmax()], cuts.best)
    scores: Column = chances ** (math.log(DEFAULT_MIN_RELEVANCE) / np.log(np.minimum(cut, 0.5)))
    return scores


def rank(ranker: Ranker, request: Request, matched: Matched, floor: float) -> list[Candidate]:
    """Those that reach the floor, likeliest first. Of equals, the newer comes first."""
    names, table = feature_table(request, matched)
    assert names == ranker.needed.features, "the features have changed: run `python -m training`"
    chances = ranker.needed.chances(table)
    tokens = np.array([one.tokens for one in matched.candidates])
    scores = relevance(ranker.cuts, matched.overall["searched"], chances, tokens)
    if request.query.days and not request.query.has_subject:
        # "What happened yesterday?" asks for all of that day, whatever its words.
        is_of_the_day = matched.signals["date"] >= 1
        scores = np.where(is_of_the_day, 1 - (1 - scores) * (1 - DEFAULT_MIN_RELEVANCE), scores)
    asked_of = matched.candidates if request.kinds["reply"] > SURE else ()
    if replies := [at for at, one in enumerate(asked_of) if one.part == Part.ASSISTANT]:
        asked_for = max(replies, key=chances.__getitem__)
        # "Which did you recommend?" has too few words to match its answer well.
        scores[asked_for] = max(scores.max(), DEFAULT_MIN_RELEVANCE)
        chances[asked_for] = np.nextafter(chances.max(), 1)
    kept = np.flatnonzero(scores >= floor)
    shown = matched.signals | dict(zip(names, table, strict=True))
    # What a feature adds by being under its mean is no credit to its signal.
    is_above = ranker.needed.centre < table[:, kept].T
    own_parts = ranker.needed.contributions(table[:, kept]) * is_above
    added = (own_parts @ _signal_of(tuple(names))).tolist()
    found_by = (np.array([shown[name][kept] for name in _REASONS]) > 0).T.tolist()
    ranked = [matched.candidates[at] for at in kept.tolist()]
    values = zip(chances[kept].tolist(), scores[kept].tolist(), added, found_by, strict=True)
    for one, (chance, score, own, flags) in zip(ranked, values, strict=True):
        one.chance, one.score = chance, score
        one.signals = dict(zip(SIGNALS.values(), own, strict=True))
        one.reasons = tuple(compress(_REASONS.values(), flags))
    return sorted(ranked, key=lambda one: (one.chance, one.source.when), reverse=True)


def rest_of_reply(best: Candidate, every: Iterable[Candidate]) -> list[Candidate]:
    """Half a recipe is of little use, and so is the request for one. This takes spare room only."""
    is_asking = best.is_users and best.tokens <= 2 * SENTENCE_TOKENS and is_request(best.text)
    if (
        not (is_asking or best.part in (Part.ASSISTANT, Part.TOOL))
        or best.source.passages > SEED_PASSAGES
    ):
        return []
    own = (x for x in every if x.part == Part.ASSISTANT and x.source.id == best.source.id)
    return [replace(x, score=best.score) for x in own if best.score >= CLEAR_SCORE]


def by_worth(ranked: Sequence[Candidate]) -> list[Candidate]:
    """The best, and then the others by their chance for each token."""
    return [*ranked[:1], *sorted(ranked[1:], key=lambda one: -one.chance / cost(one.tokens))]


@cache
def _signal_of(features: tuple[str, ...]) -> Column:
    """For each feature, a row with a 1 for its signal."""
    return np.array(
        [[name.startswith(start) for start in SIGNALS] for name in features], np.float32
    )
