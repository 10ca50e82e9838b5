"""Folding what was said many times into one candidate, so that it hides nothing said once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from app.repository.index.excerpts import Excerpt
from app.repository.index.repeats import Repeats
from app.search.candidates import Candidate
from app.search.days import local_time
from app.search.request import Request
from app.text import dates
from app.text.terms import terms

# How many passages make a routine: with the same text, or the same but for their numbers.
# Fewer of those are as likely to be a list of facts, and they all fit.
SAME_PASSAGES = 5
SIMILAR_PASSAGES = 16
_VARIANTS = 2**32

# By owner, and by the range of likenesses that they share.
Routines = dict[tuple[str, range], Repeats]


def routines_among(found: Iterable[Excerpt]) -> list[range]:
    """Ranges of likeness, among one owner's passages."""
    by_template = defaultdict(list)
    for one in found:
        if one.likeness is not None:
            by_template[one.likeness // _VARIANTS].append(one.likeness)
    routines = []
    for template, alike in by_template.items():
        same = {x for x in set(alike) if alike.count(x) >= SAME_PASSAGES}
        # Beside a routine of the very same words, a few pages with other numbers are the news.
        if sum(one not in same for one in alike) >= SIMILAR_PASSAGES:
            routines.append(range(template * _VARIANTS, (template + 1) * _VARIANTS))
        else:
            routines += [range(one, one + 1) for one in same]
    return routines


def fold(
    ranked: list[Candidate], every: Sequence[Candidate], routines: Routines, request: Request
) -> list[Candidate]:
    """The best of each routine stands for it, with a count. A sum or a list gets all of it."""
    for (owner_id, likenesses), repeats in routines.items():
        members = {(owner_id, number) for number in repeats.passages}
        if not (alike := [one for one in ranked if one.key[:2] in members]):
            continue
        best, differ = alike[0], len(likenesses) > 1
        # The same side of each, and of the best one, all that is worth showing.
        sides = [one for one in every if one.key[:2] in members and one.part == best.part]
        sides = [one for one in sides if one.is_whole and one.source is not best.source]
        own = [one for one in alike if one.source is best.source]
        if not (differ and request.wants_every_part):
            sides = _singled_out(best, sides, repeats, request) if differ else []
        if len(sides) + 1 < repeats.pages:
            best.repeats = repeats
        kept = [
            replace(one, chance=best.chance, score=best.score, reasons=one.reasons or best.reasons)
            for one in sides
        ]
        at = ranked.index(best)
        rest = (one for one in ranked[at:] if one.key[:2] not in members)
        ranked = [*ranked[:at], *own, *kept, *rest]
    return ranked


def _singled_out(
    best: Candidate, others: Sequence[Candidate], repeats: Repeats, request: Request
) -> list[Candidate]:
    """The newest, and those with a word, number or date of the request that not all have."""
    asked = {*request.query.keywords, *(day for day, x in request.query.days.items() if x >= 1)}

    def named(one: Candidate) -> set[str]:
        day = local_time(one.source.said_at, one.source.utc_offset, None).date()
        return asked.intersection([*terms(one.text), *dates.said_on(day)])

    held = [named(one) for one in others]
    common = named(best).intersection(*held)
    return [
        one
        for one, own in zip(others, held, strict=True)
        if own - common or one.source.number == repeats.passages[0]
    ]
