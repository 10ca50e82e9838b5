"""Which later statements repeat, change or end an earlier one. Each pair is judged by itself."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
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
_ADDS = re.compile(r"\b(?:also|too|as well|still)\b", re.IGNORECASE)
Pair = tuple[Statement, Statement]


def find_links(judge: Judge, stored: Sequence[Statement], new: Collection[UUID]) -> list[Link]:
    """Those that one of the `new` statements is part of."""
    found = pairs([one for one in stored if one.space == judge.space], new)
    table, cuts = pair_table(judge, found), judge.model.cuts
    holds = {
        name: one.holds(table) for name, one in judge.model.decisions.items() if name != "direct"
    }
    known, links = {one.id: one for one in stored}, list[Link]()
    for at, (earlier, later) in enumerate(found):
        asked = decision_for(judge, earlier, later)
        if holds[asked][at] and earlier.id not in later.compared:
            # What only takes something back is no line to stand beside.
            is_take_back = later.kind != "fact" and later.retraction >= cuts.retraction
            if asked != "repeats" and not _may_change(judge, earlier, later):
                continue
            ends = (holds["ends"][at] or is_take_back) and _may_end(earlier, later)
            effect: Effect = "ends" if ends else "changes"
            links.append(Link(earlier.id, later.id, "repeats" if asked == "repeats" else effect))
    claimed = ((known[x], one) for one in stored for x in one.replaces if x in known)
    decided = (Link(x.id, y.id, "ends") for x, y in claimed if _may_link(x, y))
    return [one for one in decided if one.earlier in new or one.later in new] + links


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
            distance = -points @ points[at]
            others = {
                *np.argsort(distance[:at])[:COMPARED],
                *np.argsort(distance[at:])[: COMPARED + 1] + at,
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
    rows = [list(_features(*pair, reads_vectors=judge.reads_vectors)) for pair in found]
    return np.array(rows, np.float32).reshape(-1, len(FEATURES)).T


def _features(earlier: Statement, later: Statement, *, reads_vectors: bool) -> Iterator[float]:
    both = earlier.point.astype(np.float32) * later.point
    topics = both[1 - len(TOPICS) :]
    yield both[: -len(TOPICS)].sum() * reads_vectors
    yield topics.sum()
    shared = [rarity(term) for term in _terms(earlier) & _terms(later)]
    yield math.sqrt(overlap := math.fsum(shared))
    yield max(shared, default=0)
    yield from (overlap / max(math.fsum(map(rarity, _terms(x))), 1) for x in (earlier, later))
    is_next_turn, is_same_page = later.previous_page == earlier.page, later.page == earlier.page
    yield from (is_next_turn, is_same_page, is_same_page and later.place == earlier.place + 1)
    yield math.log1p(min((later.said_at - earlier.said_at).total_seconds() / 60, 1_440))
    yield (is_next_turn or is_same_page) * later.retraction
    for one in (earlier, later):
        yield from (one.lasting, _odds(one.change), _odds(one.retraction), one.until is not None)
        yield from (math.log(one.tokens), one.gist[0] == "-", bool(one.earlier or one.question))
        yield any(map(str.isdigit, one.text))
        yield from (one.kind == kind for kind in ("fact", "manner", "forget"))
    yield from topics.tolist()


def _odds(chance: float) -> float:
    return math.log((chance + 0.002) / (1.002 - chance))


def _terms(one: Statement) -> set[str]:
    return set(map(root, one.gist.split()[1:]))
