"""Corrections such as "sorry, I meant Tuesday", and the slip that each puts right."""

import asyncio
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import groupby, product
from typing import NamedTuple
from uuid import UUID

import numpy as np

from app.domain.pages import Page
from app.domain.statements import statement_id
from app.models.network import Column
from app.models.words import rarity
from app.profile.exchanges import Exchange, exchanges
from app.profile.judge import TOPICS, Judge
from app.profile.turns import Turn
from app.providers.base import Vectors
from app.text.splitting import is_question
from app.text.statements import Sentence, is_owners, own_sentences
from app.text.terms import terms

_OF_ONE = ("odds", "length", "asks", "digit")
FEATURES = [
    *("nearness", "same_topic", "shared", "rarest_shared", "rarest_new", "spelling"),
    *("behind_earlier", "behind_later", "best_odds", "earlier_count", "later_count"),
    *("same_message", "distance", "place", "answers"),
    *(f"{side}_{name}" for side in ("earlier", "later") for name in _OF_ONE),
]
# A correction is looked for in so many sentences of a message, and a slip in so many before each.
_OPENING, _EARLIER = 4, 6
# So many words of each sentence are compared letter by letter.
_SPELT = 12
_TERSE = re.compile(r"(?=.*\d).{2,30}")
_WORD = re.compile(r"\w{3,20}")


class Said(NamedTuple):
    """An earlier sentence, with the id that it has if it is a statement."""

    id: UUID
    page: int
    text: str


class Pair(NamedTuple):
    earlier: Said
    later: Exchange
    # In sentences, from 0 for the one just before.
    distance: int


async def find_slips(
    judge: Judge,
    turns: Sequence[Turn],
    read: Sequence[Sequence[Exchange]],
    vectors: Mapping[str, Vectors],
) -> dict[UUID, Said]:
    """By a correction's id, the slip. A message corrects at most one.

    The slip may be in a request, as in "I'm vegan. Plan a dinner for 4", which touches no fact.
    """

    @cache
    def odds_of(text: str) -> float:
        return judge.slip_odds(text, known.get(text))

    def doubtful() -> list[tuple[Page, list[Pair]]]:
        return [
            (turn.page, found)
            for turn, own in zip(turns, read, strict=True)
            for found in pairs(turn, own, lambda text: odds_of(text) > 0)
        ]

    def decided() -> dict[UUID, Said]:
        decision, slips = judge.model.decisions["slips"], {}
        for page, own in candidates:
            odds = {text: odds_of(text) for text in texts_in(own)}
            chances = decision.network.chances(pair_table(judge, own, known, odds))
            if chances.max() >= decision.cut:
                best = own[chances.argmax()]
                slips[id_of(page, best.later)] = best.earlier
        return slips

    known = dict(vectors)
    if not (candidates := await asyncio.to_thread(doubtful)):
        return {}
    known |= await judge.encode(x for _, own in candidates for x in texts_in(own) - known.keys())
    return await asyncio.to_thread(decided)


def with_terse(page: Page, own: Sequence[Exchange]) -> list[Exchange]:
    """In order, with messages such as "*43", which have too few letters to be read as sentences."""
    read, places = {one.message for one in own}, {x.text: at for at, x in enumerate(page.messages)}
    terse = [
        Exchange(Sentence(one.text.strip(), 0), one.speaker, one.text, 0, (), (), is_terse=True)
        for one in page.messages
        if is_owners(page, one) and one.text not in read and _is_terse(one.text)
    ]
    return sorted([*own, *terse], key=lambda x: places.get(x.message, 0)) if terse else [*own]


def _is_terse(text: str) -> bool:
    return bool(_TERSE.fullmatch(text.strip())) and not own_sentences(text)


def pairs(
    turn: Turn, own: Sequence[Exchange], may_correct: Callable[[str], bool]
) -> Iterator[list[Pair]]:
    """For each message that may correct a slip, its sentences with what was said just before."""
    messages = _messages(own)
    is_doubtful = [any(may_correct(x.text) for x in one[:_OPENING]) for one in messages]
    if not any(is_doubtful):
        return
    last = {
        one[0].speaker: [_said(page, x) for x in one]
        for at, page in enumerate(turn.before)
        for one in _messages(with_terse(page, exchanges(page, turn.before[:at])))
    }
    for message, is_wanted in zip(messages, is_doubtful, strict=True):
        before, said = last.get(message[0].speaker, []), [_said(turn.page, x) for x in message]
        last[message[0].speaker] = said
        found = [
            Pair(earlier, one, distance)
            for at, one in enumerate(message[:_OPENING] if is_wanted else ())
            for distance, earlier in enumerate([*before, *said[:at]][::-1][:_EARLIER])
            if earlier.text != one.text
        ]
        if found:
            yield found


def _messages(own: Sequence[Exchange]) -> list[list[Exchange]]:
    grouped = groupby((x for x in own if not x.sentence.is_lead), lambda x: (x.speaker, x.message))
    return [list(message) for _, message in grouped]


def _said(page: Page, one: Exchange) -> Said:
    return Said(id_of(page, one), page.number, one.text)


def id_of(page: Page, one: Exchange) -> UUID:
    return statement_id(page.id, one.speaker, one.text)


def texts_in(found: Sequence[Pair]) -> set[str]:
    return {text for one in found for text in (one.earlier.text, one.later.text)}


def pair_table(
    judge: Judge, found: Sequence[Pair], vectors: Mapping[str, Vectors], odds: Mapping[str, float]
) -> Column:
    """A row for each of `FEATURES`, with a column for each pair of one message."""
    points = {text: judge.point(text, vectors.get(text)) for text in texts_in(found)}
    earlier, later = [x.earlier.text for x in found], [x.later.text for x in found]
    both = np.array([points[x] * points[y] for x, y in zip(earlier, later, strict=True)])
    nearness, rows = both[:, : -len(TOPICS)].sum(axis=1), []
    for at, (first, second) in enumerate(zip(earlier, later, strict=True)):
        one = found[at]
        is_within = one.distance < one.later.place
        rows.append([
            nearness[at],
            both[at, -len(TOPICS) :].sum(),
            *_of_terms(set(terms(first)), set(terms(second))),
            _spelling(first, second),
            nearness[at] - nearness[[x == second for x in later]].max(),
            nearness[at] - nearness[[x == first for x in earlier]].max(),
            max(map(odds.__getitem__, later)),
            math.log(later.count(second)),
            math.log(len(set(later))),
            is_within,
            math.log1p(one.distance),
            math.log1p(one.later.place),
            bool(one.later.questions),
            # A correction's other sentences are no slips, but an earlier correction may be one.
            *_of_one(first, odds[first] * is_within),
            *_of_one(second, odds[second]),
        ])  # fmt: skip
    return np.array(rows, np.float32).T


def _of_terms(earlier: set[str], later: set[str]) -> list[float]:
    """What brings no rare word of its own only confirms."""
    rarest = (max(map(rarity, own), default=0) for own in (later & earlier, later - earlier))
    return [len(later & earlier) / max(len(later), 1), *rarest]


def _of_one(text: str, odds: float) -> list[float]:
    return [odds, math.log(len(text)), is_question(text), any(map(str.isdigit, text))]


def _spelling(earlier: str, later: str) -> float:
    """How nearly a new word is one of the earlier ones, as "viola" is "violin"."""
    old, new = (_WORD.findall(text.casefold())[:_SPELT] for text in (earlier, later))
    compared = product(old, set(new).difference(old))
    return max((SequenceMatcher(None, *words).ratio() for words in compared), default=0)
