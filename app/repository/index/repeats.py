"""An owner's passages that are alike."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from app.domain.filters import Filter
from app.repository.pages.filters import Where
from app.repository.store import Store
from app.text.noise import tag_bits


class Repeats(NamedTuple):
    # The last said comes first.
    passages: list[int]
    pages: int
    first: datetime
    last: datetime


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
