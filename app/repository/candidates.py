"""The passages worth ranking for one query, with all that ranking needs, in one statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from app.models import Filter, Role
from app.repository.database import Connection, owner_key
from app.repository.filters import Arguments, condition
from app.repository.vectors import MAX_INDEXED_DIMENSIONS, UNINDEXED_PASSAGES, Space

# Up to here an exact scan is about as quick as HNSW.
EXACT_PASSAGES = 8_000
HNSW_SEARCH_WIDTH = 100
# A neighbouring turn is brought in by its opening passages, which are all of a short one.
_NEIGHBOUR_PASSAGES = 2


@dataclass(frozen=True, kw_only=True)
class Wanted:
    owner_id: str
    filter: Filter
    # Best first. With a filter, all matches, since any number of them may not pass it.
    by_keyword: Sequence[int]
    vector: bytes | None
    space: Space | None
    token_space: Space | None
    # How many to take from each retriever, and of those, how many bring their neighbours.
    depth: int
    with_neighbours: int
    role: Role | None = None


class Candidate(NamedTuple):
    number: int
    role: int
    tokens: int
    page: int
    page_passages: int
    page_tokens: int
    conversation_id: str
    previous_page: int | None
    cosine: float | None
    signs: bytes | None


async def find(connection: Connection, wanted: Wanted, owner_passages: int) -> list[Candidate]:
    space = wanted.space
    if (
        space
        and owner_passages > EXACT_PASSAGES
        and space.dimensions <= MAX_INDEXED_DIMENSIONS
        and wanted.filter == Filter()
        and wanted.role is None
    ):
        async with connection.transaction():
            await connection.execute(
                "SET LOCAL hnsw.iterative_scan = relaxed_order;"
                f" SET LOCAL hnsw.ef_search = {HNSW_SEARCH_WIDTH}; SET LOCAL enable_sort = off"
            )
            return await _fetch(connection, wanted, indexed=True)
    return await _fetch(connection, wanted, indexed=False)


async def _fetch(connection: Connection, wanted: Wanted, *, indexed: bool) -> list[Candidate]:
    arguments = Arguments([owner_key(wanted.owner_id)])
    allowed = condition(wanted.filter, arguments)
    in_role = "true" if wanted.role is None else f"passages.role = {wanted.role:d}"
    passes = "true" if allowed == in_role == "true" else _PASSES.format(f"{allowed} AND {in_role}")
    nearest, cosine, signs = "SELECT 0 WHERE false", "NULL", "NULL"
    if wanted.space and wanted.vector:
        query = arguments.bind(wanted.vector)
        nearest = _nearest(wanted.space, query, wanted.depth, allowed, in_role, indexed)
        cosine = f"""(SELECT -(vector <#> {query}) FROM vectors
            WHERE owner = $1 AND passage = pool.number AND space = {wanted.space.id})"""
    if wanted.token_space:
        signs = f"""(SELECT signs FROM token_vectors
            WHERE owner = $1 AND passage = pool.number AND space = {wanted.token_space.id})"""
    rows = await connection.fetch(
        f"""
        WITH best AS MATERIALIZED (SELECT ARRAY({nearest}) AS by_meaning, ARRAY(
            SELECT matched FROM unnest({arguments.bind(wanted.by_keyword)}::integer[]) AS matched
            WHERE {passes} LIMIT {wanted.depth}
        ) AS by_keyword),
        pool AS (
            SELECT unnest(by_meaning || by_keyword) AS number FROM best
            UNION {_NEIGHBOURS.format(count=wanted.with_neighbours, allowed=allowed)}
        )
        SELECT pool.number, passage.*, here.passages, here.tokens, here.conversation_id,
               (SELECT number {_BESIDE.format(side="<", order="DESC")}), {cosine}, {signs}
        FROM pool,
        LATERAL (SELECT role, tokens, page FROM passages
                 WHERE owner = $1 AND number = pool.number OFFSET 0) AS passage,
        LATERAL (SELECT {_PLACE}, passages, tokens FROM pages
                 WHERE owner = $1 AND number = passage.page OFFSET 0) AS here
        """,
        *arguments,
    )
    return [Candidate(*row) for row in rows]


def _nearest(
    space: Space, query: str, depth: int, allowed: str, in_role: str, indexed: bool
) -> str:
    own = f"FROM vectors WHERE owner = $1 AND space = {space.id}"
    by_distance = f"ORDER BY vector <#> {query} LIMIT {depth}"
    if indexed:
        # HNSW filters by owner after its scan, and may give up early. Then the scan is exact.
        return f"""
            WITH approximate AS MATERIALIZED (
                SELECT passage, vector {own} AND passage >= {UNINDEXED_PASSAGES}
                ORDER BY vector::halfvec({space.dimensions}) <#> {query} LIMIT {depth}
            )
            SELECT passage FROM (
                TABLE approximate UNION ALL
                SELECT passage, vector {own} AND passage < {UNINDEXED_PASSAGES} UNION ALL
                SELECT passage, vector {own} AND passage >= {UNINDEXED_PASSAGES}
                AND (SELECT count(*) FROM approximate) < {depth}
            ) AS near {by_distance}"""
    if allowed == in_role == "true":
        return f"SELECT passage {own} {by_distance}"
    return f"""
        SELECT passage {own} AND passage = ANY(ARRAY(
            SELECT number FROM passages WHERE owner = $1 AND {in_role}
            AND page = ANY(ARRAY(SELECT number FROM pages WHERE owner = $1 AND {allowed}))
        )) {by_distance}"""


_PLACE = "conversation_id, said_at, turn_number, number"

_PASSES = """(
    SELECT {} FROM passages JOIN pages ON pages.owner = $1 AND pages.number = passages.page
    WHERE passages.owner = $1 AND passages.number = matched
)"""

# The turn just before or after the page `here`, in its conversation.
_BESIDE = """
    FROM pages WHERE owner = $1 AND conversation_id = here.conversation_id
    AND (said_at, coalesce(turn_number, 0), number)
        {side} (here.said_at, coalesce(here.turn_number, 0), here.number)
    ORDER BY said_at {order}, coalesce(turn_number, 0) {order}, number {order} LIMIT 1
"""

_NEIGHBOURS = f"""
    SELECT generate_series(pages.number, pages.number + least(passages, {_NEIGHBOUR_PASSAGES}) - 1)
    FROM (
        SELECT DISTINCT (SELECT page FROM passages WHERE owner = $1 AND number = seed)
        FROM best, unnest(by_meaning[:{{count}}] || by_keyword[:{{count}}]) AS seed
    ) AS seeds,
    LATERAL (SELECT {_PLACE} FROM pages WHERE owner = $1 AND number = seeds.page OFFSET 0) AS here,
    LATERAL (
        (SELECT * {_BESIDE.format(side="<", order="DESC")}) UNION ALL
        (SELECT * {_BESIDE.format(side=">", order="ASC")})
    ) AS pages
    WHERE {{allowed}}
"""
