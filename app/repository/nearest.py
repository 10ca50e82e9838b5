"""SQL for an owner's passages nearest to a vector: exact for small owners, by HNSW for large."""

from app.models import Lane
from app.repository.spaces import MAX_INDEXED_DIMENSIONS, UNINDEXED_PASSAGES, Space

# Up to here an exact scan is about as quick as HNSW.
EXACT_PASSAGES = 5_000

# An iterative scan goes on until it has enough of this owner's rows. With sorting made costly,
# the planner takes the index wherever the distance is written as the index has it.
USE_HNSW = """
    SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 200;
    SET LOCAL enable_sort = off; SET LOCAL jit = off
"""


def is_worth_hnsw(space: Space, owner_passages: int) -> bool:
    return owner_passages > EXACT_PASSAGES and space.dimensions <= MAX_INDEXED_DIMENSIONS


def nearest(space: Space, lane: Lane, query: str, depth: int, allowed: str, *, hnsw: bool) -> str:
    """An array of passage numbers, nearest first. $1 is the owner, and `allowed` tests `pages`."""
    own = f"FROM vectors WHERE owner = $1 AND lane = {lane:d} AND space = {space.id}"
    if allowed != "true":
        own += f""" AND passage = ANY(ARRAY(
            SELECT number FROM passages WHERE owner = $1
            AND page = ANY(ARRAY(SELECT number FROM pages WHERE owner = $1 AND {allowed}))
        ))"""
    by_distance = f"ORDER BY vector <#> {query} LIMIT {depth}"
    exact = f"ARRAY(SELECT passage {own} {by_distance})"
    if not hnsw:
        return exact
    # Among many other owners' rows the index may give up early. Then the scan is exact after all.
    # `lane + 0` keeps the unindexed passages' scan on the primary key.
    return f"""coalesce((
        WITH indexed AS MATERIALIZED (
            SELECT passage, vector {own} AND passage >= {UNINDEXED_PASSAGES}
            ORDER BY vector::halfvec({space.dimensions}) <#> {query} LIMIT {depth}
        )
        SELECT ARRAY(
            SELECT passage FROM (
                TABLE indexed UNION ALL
                SELECT passage, vector FROM vectors WHERE owner = $1 AND lane + 0 = {lane:d}
                AND space = {space.id} AND passage < {UNINDEXED_PASSAGES}
            ) AS near {by_distance}
        )
        WHERE CASE WHEN EXISTS (
            SELECT FROM vectors WHERE owner = $1 AND lane = {lane:d} OFFSET {EXACT_PASSAGES}
        ) THEN (SELECT count(*) FROM indexed) = {depth} END
    ), {exact})"""
