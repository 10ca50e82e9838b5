"""Giving each candidate its chance of being needed, by the fitted model."""

import math
from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import numpy as np

from app.domain.research import DEFAULT_MIN_RELEVANCE
from app.models import Cuts, Ranker
from app.models.network import Column
from app.search.candidates import Candidate
from app.search.features import feature_table
from app.search.matching import Matched
from app.search.request import Request

# The cut is for a text of this length.
SENTENCE_TOKENS = 17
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


def lessened(chances: Column, doubt: float) -> Column:
    return chances * min(float(chances.max()) / doubt, 1)


def exponent(cuts: Cuts, searched: float) -> float:
    """A score is this power of the chance, which puts the cut at the default floor."""
    cut = np.interp(math.log(searched), np.log(cuts.sizes), np.log(cuts.needed))
    return math.log(DEFAULT_MIN_RELEVANCE) / float(cut)


def rank(ranker: Ranker, request: Request, matched: Matched, floor: float) -> list[Candidate]:
    """Those that reach the floor, best first. Of equal scores, the newer comes first."""
    names, table = feature_table(request, matched)
    assert names == ranker.needed.features, "the features have changed: run `python -m training`"
    chances = lessened(ranker.needed.chances(table), ranker.cuts.doubt)
    scores = chances ** exponent(ranker.cuts, matched.overall["searched"])
    if request.query.days and not request.query.has_subject:
        # "What happened yesterday?" asks for all of that day, whatever its words.
        is_of_the_day = matched.signals["date"] >= 1
        scores = np.where(is_of_the_day, 1 - (1 - scores) * (1 - DEFAULT_MIN_RELEVANCE), scores)
    kept = np.flatnonzero(scores >= floor)
    added = (ranker.needed.contributions(table[:, kept]) @ _signal_of(tuple(names))).tolist()
    shown = matched.signals | dict(zip(names, table, strict=True))
    found_by = (np.array([shown[name][kept] for name in _REASONS]) > 0).T.tolist()
    ranked = [matched.candidates[at] for at in kept.tolist()]
    for one, score, own, flags in zip(ranked, scores[kept].tolist(), added, found_by, strict=True):
        one.score, one.signals = score, dict(zip(SIGNALS.values(), own, strict=True))
        one.reasons = tuple(x for x, is_so in zip(_REASONS.values(), flags, strict=True) if is_so)
    return sorted(ranked, key=lambda one: (one.score, one.source.when), reverse=True)


def by_worth(
    cuts: Cuts, searched: int, ranked: Sequence[Candidate], floor: float
) -> list[Candidate]:
    """The likeliest, and then the others by their chance for each token.

    The cut is for a short sentence, and a longer text must be likelier in step with its length.
    """
    power = 1 / exponent(cuts, searched)
    price = min(floor, DEFAULT_MIN_RELEVANCE) ** power / cost(SENTENCE_TOKENS)
    worths = {one: one.score**power / cost(one.tokens) for one in ranked[1:]}
    kept = (one for one, worth in worths.items() if worth >= price)
    return [*ranked[:1], *sorted(kept, key=lambda one: -worths[one])]


def cost(tokens: Tokens) -> Tokens:
    """With its share of a heading."""
    return tokens + 8


@cache
def _signal_of(features: tuple[str, ...]) -> Column:
    """For each feature, a row with a 1 for its signal."""
    return np.array(
        [[name.startswith(start) for start in SIGNALS] for name in features], np.float32
    )
