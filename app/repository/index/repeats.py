"""An owner's passages that are alike."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from app.domain.filters import Filter
from app.domain.passages import Part
from app.repository.index.excerpts import Excerpt
from app.repository.pages.filters import Where
from app.repository.store import Store
from app.text.noise import tag_bits

# How many passages make a routine: with the same text, or the same but for their numbers.
# Fewer of those are as likely to be a list of facts, and they all fit.
SAME_PASSAGES = 5
SIMILAR_PASSAGES = 16
_VARIANTS = 2**32


class Repeats(NamedTuple):
    # The last said comes first.
    passages: list[int]
    pages: int
    first: datetime
    last: datetime


# By owner, and by the range of likenesses that they share.
Routines = dict[tuple[str, range], Repeats]


def routines_among(found: Iterable[Excerpt]) -> list[range]:
    """Ranges of likeness, among one owner's passages."""
    by_template, logs = defaultdict(list), set()
    for one in found:
        if one.likeness is not None:
            by_template[one.likeness // _VARIANTS].append(one.likeness)
            logs |= {one.likeness // _VARIANTS} if one.part == Part.ROUTINE else set()
    routines = []
    for template, alike in by_template.items():
        same = {x for x in set(alike) if alike.count(x) >= SAME_PASSAGES}
        # Beside a routine of the very same words, a few pages with other numbers are the news.
        least = 2 if template in logs else SIMILAR_PASSAGES
        if sum(one not in same for one in alike) >= least:
            routines.append(range(template * _VARIANTS, (template + 1) * _VARIANTS))
        else:
            routines += [range(one, one + 1) for one in same]
    return routines


async def of(store: Store, wanted: Filter, likenesses: Sequence[range]) -> dict[range, Repeats]:
    where = Where(wanted)
    rows = await store.rows(
        f"""
        SELECT alike.* FROM unnest($starts::bigint[], $ends::bigint[]) WITH ORDINALITY
            AS wanted (least, most, place),
        LATERAL (
            SELECT array_agg(passage.number ORDER BY said_at DESC, passage.number DESC),
                   count(DISTINCT page), min(said_at), max(said_at)
            FROM passages AS passage, LATERAL (
                SELECT said_at FROM pages
                WHERE owner = $owner AND number = passage.page AND {where.sql} OFFSET 0
            ) AS here
            WHERE owner = $owner AND likeness BETWEEN wanted.least AND wanted.most
        ) AS alike
        ORDER BY place
        """,
        starts=[one[0] for one in likenesses],
        ends=[one[-1] for one in likenesses],
        **where.values,
    )
    return {one: Repeats(*row) for one, row in zip(likenesses, rows, strict=True) if row[0]}


async def retag(store: Store, page: int, old: Sequence[str], new: Sequence[str]) -> None:
    """Make a page's passages repeats of those with its new tags, and of no others."""
    await store.run(
        "UPDATE passages SET likeness = likeness # $bits WHERE owner = $owner AND page = $page",
        bits=tag_bits(old) ^ tag_bits(new),
        page=page,
    )
