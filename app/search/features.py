"""What the ranker knows of each candidate. A feature's name opens with its signal's."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from app.domain.passages import Part
from app.models.network import Column
from app.search.candidates import LABEL_TOKENS, NOTE, TURN, USER, Candidate
from app.search.matching import CHAT, Matched
from app.search.request import Request
from app.text.splitting import is_question
from app.text.terms import terms

Features = Iterator[tuple[str, Column | list[bool] | float]]

_DIGIT = re.compile(r"\d")
_PARTS = (Part.USER, Part.ASSISTANT, Part.NOTE)
_name_terms = lru_cache(1_000)(terms)


def feature_table(request: Request, matched: Matched) -> tuple[list[str], Column]:
    """The features' names, and a row for each with a column for each candidate."""
    signals = _calibrated(matched)
    features = dict(
        [
            *_of_query(signals, matched),
            *_of_chat(signals, request, matched),
            *_of_statements(signals),
            *_of_form(request, matched.candidates),
            *_of_request(request, matched),
        ]
    )
    table = np.empty((len(features), len(matched.candidates)), np.float32)
    for row, values in zip(table, features.values(), strict=True):
        row[:] = values
    table[np.isnan(table)] = 0
    return list(features), table


def _calibrated(matched: Matched) -> dict[str, Column]:
    """A provider's cosines have a scale of their own, so only their spread is read."""
    signals = dict(matched.signals)
    for name in () if matched.overall["calibrated"] else ("vector", "plain", f"{CHAT}vector"):
        if name in signals:
            signals[name] = 0.3 + 0.1 * _standardised(signals[name])
    return signals


def _strength(signals: dict[str, Column], prefix: str = "") -> Column:
    """The mean of the main signals that are known, by which candidates are compared."""
    known = np.array([signals[prefix + x] for x in ("keyword", "vector", "late_passage", "late")])
    is_known = ~np.isnan(known)
    strength: Column = known.sum(axis=0, where=is_known) / is_known.sum(axis=0)
    return strength


def _of_query(signals: dict[str, Column], matched: Matched) -> Features:
    yield "vector_known", ~np.isnan(signals["vector"])
    yield "late_known", ~np.isnan(signals["late"])
    for name in ("keyword", "vector", "late"):
        yield from _among_others(name, signals[name])
    yield "keyword_any", signals["keyword"] > 0
    yield "keyword_identifier", signals["identifier"]
    yield "keyword_side", signals["words"]
    yield "keyword_side_best", signals["words"].max()
    yield "vector_spread", _standardised(signals["vector"])
    yield "vector_plain", signals["plain"]
    yield "vector_plain_spread", _standardised(signals["plain"])
    yield "vector_feedback", _standardised(signals["feedback"])
    for name in ("late_passage", "late_weakest", "late_anywhere", "late_nowhere", "date"):
        yield name, signals[name]
    strength = _strength(signals)
    yield from _among_others("match", strength)
    yield "match_spread", _standardised(strength)
    yield "match_fifth", np.sort(strength)[-5:][0]
    yield from _of_surroundings(strength, matched)


def _among_others(name: str, values: Column) -> Features:
    known = np.where(np.isnan(values), 0, values)
    ordered = np.sort(known)
    best = ordered[-1]
    yield name, values
    yield f"{name}_best", best
    yield f"{name}_share", np.maximum(values, 0) / max(best, 0.01)
    # Times 0 it is 0, or NaN where the value is not known.
    yield f"{name}_rank", np.log1p(len(known) - ordered.searchsorted(known, "right")) + values * 0


def _of_surroundings(strength: Column, matched: Matched) -> Features:
    sources = [one.source for one in matched.candidates]
    before = [(x.owner_id, page) for x, page in zip(sources, matched.previous_pages, strict=True)]
    pages, previous = _numbered([x.page_key for x in sources] + before).reshape(2, -1)
    threads = _numbered([x.thread for x in sources])
    is_users = np.array([one.part in (USER, NOTE) for one in matched.candidates])
    # From 0 for the average candidate to 1 for the best.
    lead = np.maximum(strength - strength.mean(), 0) / max(strength.max() - strength.mean(), 0.01)
    yield "own_reply", _best_by(pages, strength * ~is_users, pages)
    yield "own_reply_lead", _best_by(pages, lead * ~is_users, pages)
    yield "page_user", _best_by(pages, strength * is_users, pages)
    yield "page_user_lead", _best_by(pages, lead * is_users, pages)
    yield "neighbours_before", _best_by(pages, lead, previous)
    yield "neighbours_after", _best_by(previous, lead, pages)
    yield "conversation", _best_by(threads, strength, threads)
    yield "conversation_lead", _best_by(threads, lead, threads)
    yield "conversation_total", np.log1p(np.bincount(threads, lead**2))[threads]
    yield "conversation_size", np.log(np.bincount(threads))[threads]
    yield "conversation_place", strength - _best_by(threads, strength, threads)
    yield "opens_conversation", [page is None for _, page in before]
    times = np.array([one.said_at.timestamp() for one in sources])
    yield "age", np.log1p((times.max() - times) / 86_400) / 3
    # How much that matches well was said later, and how much earlier.
    order = np.argsort(times, kind="stable")
    earlier = np.empty(len(order))
    earlier[order] = np.cumsum(lead[order] ** 3)
    yield "matches_later", np.log1p(np.maximum(earlier.max() - earlier, 0))
    yield "matches_earlier", np.log1p(np.maximum(earlier - lead**3, 0))


def _of_chat(signals: dict[str, Column], request: Request, matched: Matched) -> Features:
    has_chat = f"{CHAT}keyword" in signals
    yield f"{CHAT}given", has_chat
    for name in ("keyword", "words", "vector", "late", "nearness"):
        yield CHAT + name, signals.get(CHAT + name, 0)
    strength = _strength(signals, CHAT) if has_chat else np.zeros(len(matched.candidates))
    yield from _among_others(f"{CHAT}match", strength)
    # A request that cannot stand alone is about what the chat is about, above all if it answers.
    leans = has_chat * (request.kinds["follow_up"] + request.kinds["small_talk"])
    is_answer = bool(request.chat and is_question(request.chat.text))
    yield f"{CHAT}asks", is_answer
    yield f"{CHAT}followed", leans * _standardised(strength)
    yield f"{CHAT}answered", leans * is_answer * _standardised(strength)
    threads = _numbered(x.source.thread for x in matched.candidates) if has_chat else None
    yield f"{CHAT}conversation", 0 if threads is None else _best_by(threads, strength, threads)


def _of_statements(signals: dict[str, Column]) -> Features:
    is_near = signals["lasting"] > 0
    yield "statement", is_near
    for name, values in _among_others("statement_nearness", signals["nearness"]):
        yield name, values if name.endswith("_best") else values * is_near
    yield "statement_lasting", signals["lasting"]
    yield "statement_importance", signals["weight"] - signals["lasting"]


def _of_form(request: Request, candidates: Sequence[Candidate]) -> Features:
    parts, is_short, place, passages, tokens, share, has_digit, asks, correction = np.array(
        [
            (
                one.part,
                one.source.part == TURN,
                one.source.number - one.source.first_passage,
                one.source.passages,
                one.tokens,
                (one.end - one.start) / max(len(one.message), 1),
                _DIGIT.search(one.message, one.start, one.end) is not None,
                is_question(one.text),
                one.source.correction,
            )
            for one in candidates
        ]
    ).T
    for part in _PARTS:
        yield f"is_{part.name.lower()}", parts == part
    yield "is_short_reply", is_short * (parts == Part.ASSISTANT)
    yield "is_sentence", share < 1
    yield "place", np.log1p(np.minimum(place, 8))
    yield "passages", np.log(np.minimum(passages, 8))
    yield "tokens", np.log(tokens)
    yield "has_digit", has_digit
    yield "asks", asks
    # The user's side of a short turn comes just before its reply.
    yield "answers", is_short * (parts == Part.ASSISTANT) * np.roll(asks, 1)
    yield "is_brief", tokens <= LABEL_TOKENS + 3
    yield "corrects", correction * (parts == Part.USER)
    names = [one.speaker for one in candidates]
    is_named = {x: not request.query.keywords.keys().isdisjoint(_name_terms(x)) for x in set(names)}
    yield "has_speaker", [bool(name) for name in names]
    yield "speaker", [is_named[name] for name in names]
    yield "names_a_speaker", any(is_named.values())


def _of_request(request: Request, matched: Matched) -> Features:
    for kind, chance in request.kinds.items():
        yield f"asks_{kind}", chance
    yield "asks_of_a_time", bool(request.query.days)
    yield "calibrated", matched.overall["calibrated"]
    # Past the sizes that it was fitted to, the model would only be guessing.
    yield "searched", np.log(min(matched.overall["searched"], 3_000))
    yield "specificity", np.log1p(matched.overall["specificity"])
    yield "terms", np.log1p(matched.overall["terms"])


def _standardised(values: Column) -> Column:
    known = values[~np.isnan(values)]
    if not len(known):
        return values
    # `mean` and `std` take longer to start than this takes.
    mean = known.sum() / len(known)
    spread = math.sqrt((known - mean) @ (known - mean) / len(known))
    standardised: Column = (values - mean) / max(spread, 0.01)
    return standardised


def _numbered(keys: Iterable[Hashable]) -> Column:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _best_by(groups: Column, values: Column, wanted: Column) -> Column:
    """For each wanted group, the highest value in it, and at least 0."""
    best = np.zeros(2 * len(groups))
    np.maximum.at(best, groups, values)
    return best[wanted]
