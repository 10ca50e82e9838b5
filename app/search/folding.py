"""Folding what was said many times into one candidate, so that it hides nothing said once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.domain.pages import local_time
from app.repository.index.repeats import Routines
from app.search.candidates import Candidate
from app.search.matching import Matched
from app.search.request import Request
from app.text import dates
from app.text.terms import terms

LISTED_DUPLICATES = 30


def folded(matched: Matched, routines: Routines) -> Matched:
    """With only the best match of each routine, so that the others do not sway the ranking."""
    if not routines:
        return matched
    keys, dropped = [one.key[:2] for one in matched.candidates], set()
    for (owner_id, _), repeats in routines.items():
        fit = np.nansum([matched.signals[name] for name in ("keyword", "date", "vector")], axis=0)
        fits = dict(zip(keys, fit.round(2).tolist(), strict=True))
        # Of equals, the newest.
        members = [key for number in repeats.passages if (key := (owner_id, number)) in fits]
        dropped |= set(members) - {max(members, key=fits.__getitem__, default=None)}
    return matched.only([key not in dropped for key in keys])


def unfolded(
    ranked: list[Candidate], every: Sequence[Candidate], routines: Routines, request: Request
) -> list[Candidate]:
    """The best of each routine gets a count and those that are singled out, or for a sum, all."""
    for (owner_id, likenesses), repeats in routines.items():
        members = {(owner_id, number) for number in repeats.passages}
        if not (alike := [one for one in ranked if one.key[:2] in members]):
            continue
        best, differ = alike[0], len(likenesses) > 1
        # The same side of each, and of the best one, all that is worth showing.
        sides = [one for one in every if one.key[:2] in members and one.part == best.part]
        sides = [one for one in sides if one.is_whole and one.source is not best.source]
        named = _singled_out(best, sides, repeats.passages[0] if differ else None, request)
        # For many of the very same words, their count is the answer.
        if request.wants_every_part and (differ or len(sides) < LISTED_DUPLICATES):
            named += [one for one in sides if one not in named]
        sides = named
        if len(sides) + 1 < repeats.pages:
            best.repeats = repeats
        kept = [
            replace(one, chance=best.chance, score=best.score, reasons=one.reasons or best.reasons)
            for one in sides
        ]
        at = ranked.index(best) + 1
        ranked = [*ranked[:at], *kept, *ranked[at:]]
    return ranked


def _singled_out(
    best: Candidate, others: Sequence[Candidate], newest: int | None, request: Request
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
        if own - common or one.source.number == newest
    ]
