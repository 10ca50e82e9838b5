"""SQL for an owner's passages nearest to a vector: exact among few, by HNSW among many."""

from app.domain.passages import Lane
from app.repository.index.spaces import MAX_INDEXED_DIMENSIONS, UNINDEXED_PASSAGES, Space
from app.repository.store import Store

# Up to here an exact scan is about as quick as HNSW.
EXACT_PASSAGES = 5_000
EF_SEARCH = 200

_BY_DISTANCE = "ORDER BY vector <#> $vector"


def is_worth_hnsw(space: Space, owner_passages: int) -> bool:
    return owner_passages > EXACT_PASSAGES and space.dimensions <= MAX_INDEXED_DIMENSIONS


async def use_hnsw(store: Store) -> None:
    """Call it before a statement that has `among_all` by HNSW, and pass that `ef_search`.

    An iterative scan goes on until it has enough of this owner's rows. With sorting made costly,
    the planner takes the index wherever the distance is written as the index has it. The domain
    `gam_ef_search` sets all this with no round trip, but that would not reach Citus's workers.
    """
    if store.is_sharded:
        await store.connection.execute(
            f"""
            SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = {EF_SEARCH};
            SET LOCAL enable_sort = off
            """
        )


def measuring_allowed(space: Space) -> str:
    """A WITH clause for `among_allowed`, so that all lanes share one scan of `$allowed`."""
    own = f"SELECT passage, lane, vector FROM vectors WHERE owner = $owner AND space = {space.id}"
    return f"""WITH measured AS MATERIALIZED (
        SELECT passage, lane, vector <#> $vector AS distance FROM (
            {own} AND passage = ANY($allowed::integer[])
            UNION ALL {own} AND passage >= $end::integer
        ) AS allowed
    )"""


def among_allowed(lane: Lane, depth: int, passes: str) -> str:
    """An array of the nearest passages to `$vector`, of which `passes` tests each `passage`."""
    near = f"SELECT passage FROM measured WHERE lane = {lane:d} ORDER BY distance OFFSET 0"
    return f"ARRAY(SELECT passage FROM ({near}) AS near WHERE {passes} LIMIT {depth})"


def among_all(
    space: Space, lane: Lane, depth: int, may_pass: str, passes: str, *, hnsw: bool
) -> str:
    """The same among all of the owner's. `may_pass` is a quicker test, which comes first."""
    own = f"owner = $owner AND lane = {lane:d}"

    def best(found: str) -> str:
        if passes == "true":
            return f"ARRAY(SELECT passage FROM ({found}) AS found {_BY_DISTANCE} LIMIT {depth})"
        # Sorted first, so that only the nearest are tested.
        near = f"SELECT passage FROM ({found}) AS found {_BY_DISTANCE} OFFSET 0"
        return f"ARRAY(SELECT passage FROM ({near}) AS near WHERE {passes} LIMIT {depth})"

    in_space = f"SELECT passage, vector FROM vectors WHERE space = {space.id} AND {may_pass}"
    exact = best(f"{in_space} AND {own}")
    if not hnsw:
        return exact
    # `lane + 0` keeps this scan on the primary key.
    unindexed = f"owner = $owner AND lane + 0 = {lane:d} AND passage < {UNINDEXED_PASSAGES}"
    # Among many other owners' rows the index may give up early. Then the scan is exact after all.
    return f"""coalesce((
        WITH indexed AS MATERIALIZED (
            {in_space} AND {own} AND passage >= {UNINDEXED_PASSAGES} AND {passes}
            ORDER BY vector::halfvec({space.dimensions}) <#> $vector LIMIT {depth}
        )
        SELECT {best(f"TABLE indexed UNION ALL {in_space} AND {unindexed}")}
        WHERE CASE WHEN EXISTS (SELECT FROM vectors WHERE {own} OFFSET {EXACT_PASSAGES})
              THEN (SELECT count(*) FROM indexed) = {depth} END
              AND $ef_search::gam_ef_search > 0
    ), {exact})"""
