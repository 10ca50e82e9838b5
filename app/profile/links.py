"""Which later statements repeat, change or end an earlier one. Each pair is judged by itself."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from uuid import UUID

import numpy as np

from app.domain.statements import Effect, Link, Statement
from app.models.network import Column
from app.models.words import rarity, root
from app.profile.judge import TOPICS, Judge
from app.profile.persons import are_of_two_people

# A new statement is compared with so many of the nearest on either side of it in time, and with
# those that share a term which no more than so many have.
COMPARED = 16
_OF_ONE = (
    *("lasting", "change", "retraction", "passing", "tokens", "denies", "refers", "digit"),
    *("fact", "manner", "forget"),
)
FEATURES = [
    *("nearness", "same_topic", "overlap", "rarest", "share_of_earlier", "share_of_later"),
    *("next_turn", "same_page", "next_sentence", "minutes", "takes_back_last"),
    *(f"{side}_{name}" for side in ("earlier", "later") for name in _OF_ONE),
    *(f"both_{topic}" for topic in TOPICS[1:]),
]
_DECISIONS = ("repeats", "changes", "contradicts", "ends")
_ADDS = re.compile(r"\b(?:also|too|as well|still)\b", re.IGNORECASE)
Pair = tuple[Statement, Statement]


def find_links(judge: Judge, stored: Sequence[Statement], new: Collection[UUID]) -> list[Link]:
    """Those that one of the `new` statements is part of."""
    found = pairs([one for one in stored if one.space == judge.space], new)
    table, cuts = pair_table(judge, found), judge.model.cuts
    holds = {name: judge.model.decisions[name].holds(table) for name in _DECISIONS}
    known, links = {one.id: one for one in stored}, list[Link]()
    for at, (earlier, later) in enumerate(found):
        asked = decision_for(judge, earlier, later)
        if holds[asked][at] and not _is_settled(earlier, later):
            # What only takes something back is no line to stand beside.
            is_take_back = later.kind != "fact" and later.retraction >= cuts.retraction
            if asked != "repeats" and not _may_change(judge, earlier, later):
                continue
            ends = (holds["ends"][at] or is_take_back) and _may_end(earlier, later)
            effect: Effect = "ends" if ends else "changes"
            links.append(Link(earlier.id, later.id, "repeats" if asked == "repeats" else effect))
    claimed = [
        (known[x], one)
        for one in stored
        for x in one.replaces
        if x in known and (x in new or one.id in new)
    ]
    by_llm = [(x, y) for x, y in claimed if x.id in y.compared and _may_link(x, y)]
    slips = [(x, y) for x, y in claimed if x.id in y.slips and _may_change(judge, x, y)]
    # Of two links between the same statements, the first is kept.
    return [
        *(Link(x.id, y.id, "ends") for x, y in by_llm),
        # A correction may make no sense without its slip, so that one stays beside it.
        *(Link(x.id, y.id, "changes") for x, y in slips),
        *links,
    ]


def _is_settled(earlier: Statement, later: Statement) -> bool:
    """By an LLM, or because the later one only corrects a slip, and it is known which."""
    return earlier.id in later.compared or (later.kind != "fact" and bool(later.slips))


def decision_for(judge: Judge, earlier: Statement, later: Statement) -> str:
    """One that says that something has changed needs less proof of what, than one that does not."""
    if earlier.kind == later.kind == "manner":
        return "repeats"
    return "changes" if later.change >= judge.model.cuts.change else "contradicts"


def pairs(stored: Sequence[Statement], new: Collection[UUID]) -> list[Pair]:
    """The pairs worth judging, each with the earlier first."""
    said = sorted(stored, key=lambda one: one.when)
    points = np.array([one.point for one in said], np.float32)
    beside: dict[object, list[int]] = defaultdict(list)
    for at, one in enumerate(said):
        for key in (*_terms(one), one.page, one.previous_page):
            beside[key].append(at)
    found: set[tuple[int, int]] = set()
    for at, one in enumerate(said):
        if one.id in new:
            distance = points @ -points[at]
            others = {
                *np.argsort(distance[:at])[:COMPARED].tolist(),
                *(np.argsort(distance[at:])[: COMPARED + 1] + at).tolist(),
            }
            others.update(
                x for term in _terms(one) if len(beside[term]) <= COMPARED for x in beside[term]
            )
            others.update(
                x
                for page in (one.page, one.previous_page)
                if page is not None
                for x in beside[page]
            )
            found.update((min(at, other), max(at, other)) for other in others)
    return [(said[x], said[y]) for x, y in sorted(found) if _may_link(said[x], said[y])]


def _may_link(earlier: Statement, later: Statement) -> bool:
    """One person's words do not take back another's."""
    is_claim = earlier.lasting > 0 or earlier.kind == "manner"
    is_other = earlier.when < later.when and earlier.gist != later.gist
    return is_claim and is_other and earlier.speaker == later.speaker


def _may_change(judge: Judge, earlier: Statement, later: Statement) -> bool:
    if later.kind != "fact" and _is_at_once(earlier, later):
        # "That was my sister typing" is of another person, and yet takes the words back.
        return True
    if later.kind == "fact" and later.change < judge.model.cuts.change and _ADDS.search(later.text):
        return False
    return not are_of_two_people(judge, earlier, later)


def _may_end(earlier: Statement, later: Statement) -> bool:
    """A lost allergy costs too much, so it stays beside what changes it, unless that is at once."""
    return _is_at_once(earlier, later) or earlier.topic != "health" or earlier.until is not None


def _is_at_once(earlier: Statement, later: Statement) -> bool:
    return earlier.page in (later.page, later.previous_page)


def pair_table(judge: Judge, found: Sequence[Pair]) -> Column:
    """A row for each of `FEATURES`, with a column for each pair."""
    if not found:
        return np.zeros((len(FEATURES), 0), np.float32)
    # A statement is in many pairs, and is looked at once.
    said = list({id(one): one for pair in found for one in pair}.values())
    places = {id(one): at for at, one in enumerate(said)}
    earlier, later = ([places[id(one)] for one in side] for side in zip(*found, strict=True))
    points = np.array([one.point for one in said], np.float32)
    alone = np.array([_of_one(one) for one in said], np.float32)
    terms = [{term: rarity(term) for term in _terms(one)} for one in said]
    both = points[earlier] * points[later]
    nearness, topics = both[:, : -len(TOPICS)].sum(axis=1), both[:, 1 - len(TOPICS) :]
    together = [
        [*_of_terms(terms[x], terms[y]), *_of_times(said[x], said[y])]
        for x, y in zip(earlier, later, strict=True)
    ]
    first = (nearness * judge.reads_vectors, topics.sum(axis=1), np.array(together, np.float32))
    return np.column_stack([*first, alone[earlier], alone[later], topics]).T


def _of_terms(earlier: Mapping[str, float], later: Mapping[str, float]) -> list[float]:
    """Each has the rarity of a statement's terms."""
    if not (shared := [earlier[term] for term in earlier.keys() & later.keys()]):
        return [0, 0, 0, 0]
    overlap = math.fsum(shared)
    shares = (overlap / max(math.fsum(one.values()), 1) for one in (earlier, later))
    return [math.sqrt(overlap), max(shared), *shares]


def _of_times(earlier: Statement, later: Statement) -> list[float]:
    is_next_turn, is_same_page = later.previous_page == earlier.page, later.page == earlier.page
    return [
        *(is_next_turn, is_same_page, is_same_page and later.place == earlier.place + 1),
        math.log1p(min((later.said_at - earlier.said_at).total_seconds() / 60, 1_440)),
        (is_next_turn or is_same_page) * later.retraction,
    ]


def _of_one(one: Statement) -> list[float]:
    return [
        *(one.lasting, _odds(one.change), _odds(one.retraction), one.until is not None),
        *(math.log(one.tokens), one.gist[0] == "-", bool(one.earlier or one.question)),
        any(map(str.isdigit, one.text)),
        *(one.kind == kind for kind in ("fact", "manner", "forget")),
    ]


def _odds(chance: float) -> float:
    return math.log((chance + 0.002) / (1.002 - chance))


def _terms(one: Statement) -> set[str]:
    return set(map(root, one.gist.split()[1:]))
