"""Telling a narrow filter, which is applied first, from a wide one, which tests what is found."""

from math import isqrt

from app.domain.filters import Filter
from app.repository.pages.filters import PAGE_OF, Where
from app.repository.store import Store

# A filter that passes no more is always narrow.
FEW_PASSAGES = 1_000
# A narrow one's time grows with how many pass, and a wide one's with how many fail for each.
FEW_BY_ROOT = 12
# Under row-level security no index finds a tag, so listing may read all of the owner's pages.
# A sample cuts that short. The golden ratio spreads it, and seldom meets a rhythm in the data.
_SAMPLE = 300
_SAMPLED = PAGE_OF.format("(mod(step * 0.6180339887, 1) * next_passage)::integer")


def few_of(owner_passages: int) -> int:
    """The most passages that a narrow filter lets through."""
    return max(FEW_PASSAGES, FEW_BY_ROOT * isqrt(owner_passages))


async def allowed_by(store: Store, wanted: Filter, owner_passages: int) -> list[int] | None:
    """The passages that pass the filter, or None if it is wide."""
    where, few = Where(wanted), few_of(owner_passages)
    if few > FEW_PASSAGES and await estimate(store, wanted) > few:
        few = FEW_PASSAGES
    numbers: list[int] | None = await store.value(
        f"""
        WITH passing AS MATERIALIZED (SELECT number FROM {where.pages} LIMIT $few + 1)
        SELECT ARRAY(
            SELECT passage FROM passing, LATERAL (
                SELECT number AS passage FROM passages
                WHERE owner = $owner AND page = passing.number OFFSET 0
            ) AS own LIMIT $few + 1
        )
        WHERE (SELECT count(*) FROM passing) <= $few
        """,
        few=few,
        **where.values,
    )
    return numbers if numbers is not None and len(numbers) <= few else None


async def estimate(store: Store, wanted: Filter) -> int:
    """About how many passages pass."""
    where = Where(wanted)
    passing = await store.value(
        f"""
        SELECT count(*) * min(next_passage) / {_SAMPLE}
        FROM owners, generate_series(1, {_SAMPLE}) AS step
        WHERE owner = $owner AND {where.passes(_SAMPLED)}
        """,
        **where.values,
    )
    return int(passing or 0)
