"""What is worth ranking, with all that ranking and packing need, in one statement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pgvector import HalfVector

from app.domain.filters import EVERYTHING, Filter
from app.domain.passages import Lane
from app.repository.index import excerpts, links, near_statements, nearest
from app.repository.index.excerpts import Excerpt
from app.repository.index.links import Links
from app.repository.index.narrowing import IS_ALLOWED, Allowed
from app.repository.index.near_statements import Nearest, Point
from app.repository.index.spaces import Space
from app.repository.pages.filters import PAGE_OF, Where
from app.repository.pages.order import AFTER, BEFORE
from app.repository.selects import Select, together, union_all
from app.repository.store import Store

# So many of each retriever's best bring the turns beside them, and the start of their own page.
SEEDS = 2
SEED_TURNS = 2
SEED_PASSAGES = 6


@dataclass(frozen=True)
class Retrievers:
    """The two ways in which one query finds passages."""

    # How many passages each takes from each lane.
    depths: Mapping[Lane, int] = field(default_factory=dict)
    # Best first. Under a filter it holds more than are taken, as any may not pass.
    by_keyword: Mapping[Lane, Sequence[int]] = field(default_factory=dict)
    vector: HalfVector | None = None
    space: Space | None = None


@dataclass(frozen=True, kw_only=True)
class Wanted:
    filter: Filter
    retrievers: Sequence[Retrievers] = (Retrievers(),)
    # Statements have a filter of their own, as a withheld page may have some that are shown.
    points: Sequence[Point] = ()
    statement_filter: Filter = EVERYTHING
    with_signs: bool = False
    allowed: Allowed | None = None
    # Passages that are not looked for by meaning.
    skipped: Sequence[int] = ()
    # Passages that come however they match, if they pass the filter.
    also: Sequence[int] = ()
    # Passages of which only the links are wanted.
    linked: Sequence[int] = ()


class Drawn(NamedTuple):
    source: Excerpt
    previous_page: int | None = None
    space: int | None = None
    # As pgvector sends it.
    vector: bytes | None = None
    token_space: int | None = None
    signs: bytes | None = None


class Found(NamedTuple):
    passages: list[Drawn]
    statements: list[Nearest]
    links: Links
    # What was taken of `by_keyword`. It includes any passage that has gone.
    taken: set[int]


async def find(store: Store, wanted: Wanted, owner_passages: int = 0) -> Found:
    spaces = [one.space for one in wanted.retrievers if one.space]
    is_narrow = wanted.allowed and wanted.allowed.is_narrow
    if hnsw := not is_narrow and any(nearest.is_worth_hnsw(x, owner_passages) for x in spaces):
        await nearest.use_hnsw(store)
    has_vectors = any(one.vector for one in wanted.retrievers)
    passages = f"""
        SELECT found.*, vectors.*, token_vectors.* FROM found
        {_joined("vectors", "halfvec_send(vector)", has_vectors)}
        {_joined("token_vectors", "signs", has_vectors and wanted.with_signs)}
        UNION ALL
        SELECT {excerpts.COLUMNS}, NULL, NULL, NULL, NULL, NULL, NULL
        FROM (({links.NUMBERS}) EXCEPT SELECT number FROM found) AS wanted, {_WITH_PAGE}
    """
    parts = [_TAKEN, Select("TABLE near"), links.CHANGES, links.BESIDE, Select(passages)]
    taken, near, changes, beside, rows = await together(store, parts, _clauses(wanted, hnsw=hnsw))
    sources = {row[0]: excerpts.excerpt(store, row) for row in rows}
    linked = links.of(store.owner_id, changes, beside, sources)
    is_drawn = excerpts.WIDTH
    linked.known = {(store.owner_id, row[0]) for row in rows if row[is_drawn] is not None}
    return Found(
        [Drawn(sources[row[0]], *row[is_drawn + 1 :]) for row in rows if row[is_drawn]],
        [Nearest(sources[number], *rest) for number, *rest in near],
        linked,
        {number for (numbers,) in taken for number in numbers},
    )


_TAKEN = Select(f"SELECT {' || '.join(f'keyword_{lane.name}' for lane in Lane)} FROM best")
_WITH_PAGE = """
    LATERAL (
        SELECT * FROM passages WHERE owner = $owner AND number = wanted.number OFFSET 0
    ) AS passage,
    LATERAL (SELECT * FROM pages WHERE owner = $owner AND number = passage.page OFFSET 0) AS here
"""


def _clauses(wanted: Wanted, *, hnsw: bool) -> Select:
    where, linking = Where(wanted.filter), links.clauses(wanted.filter)
    best = union_all("best", (_best(one, wanted, hnsw=hnsw) for one in wanted.retrievers))
    by = wanted.statement_filter, wanted.allowed
    lists = [near_statements.select(point, *by) for point in wanted.points]
    near = union_all("near", lists or [near_statements.NONE])
    every = " || ".join(f"{way}_{lane.name}" for lane in Lane for way in ("keyword", "meaning"))
    return Select(
        f"""
        WITH RECURSIVE best AS MATERIALIZED ({best.sql}), near AS MATERIALIZED ({near.sql}),
        seeds AS MATERIALIZED (
            SELECT here.* FROM (
                SELECT DISTINCT {PAGE_OF.format("seed")} AS page FROM best, unnest(
                    keyword_own[:{SEEDS}] || meaning_own[:{SEEDS}]
                    || keyword_reply[:1] || meaning_reply[:1]
                ) AS seed
            ) AS seed, LATERAL (
                SELECT conversation_id, said_at, turn_number, number, first_passage, passages
                FROM pages WHERE owner = $owner AND number = seed.page OFFSET 0
            ) AS here
        ),
        chosen AS (
            SELECT unnest({every} || $also::integer[]) AS number FROM best
            UNION ALL
            SELECT (SELECT first_passage FROM pages
                    WHERE owner = $owner AND number = {PAGE_OF.format("later")})
            FROM best,
            unnest(keyword_reply || meaning_reply || keyword_abstract || meaning_abstract) AS later
            UNION ALL
            SELECT first_passage + generate_series(0, least(passages, {SEED_PASSAGES}) - 1)
            FROM seeds
            UNION ALL
            SELECT pages.first_passage FROM seeds AS here, LATERAL (
                (SELECT * {BEFORE} LIMIT {SEED_TURNS})
                UNION ALL (SELECT * {AFTER} LIMIT {SEED_TURNS})
            ) AS pages
        ),
        found AS MATERIALIZED (
            SELECT {excerpts.COLUMNS}, is_drawn, (SELECT number {BEFORE} LIMIT 1) AS previous_page
            FROM (
                SELECT number, bool_or(is_chosen) AS is_chosen, bool_or(NOT is_chosen) AS is_given
                FROM (
                    SELECT number, true FROM chosen UNION ALL SELECT number, false FROM near
                    UNION ALL SELECT unnest($linked::integer[]), false
                ) AS listed (number, is_chosen) GROUP BY number
            ) AS wanted, {_WITH_PAGE},
            LATERAL (
                SELECT (is_chosen AND {where.sql}) IS TRUE AS is_drawn FROM (SELECT here.*) AS pages
            ) AS tested
            WHERE is_drawn OR is_given
        ),
        {linking.sql}
        """,
        {"also": wanted.also, "linked": wanted.linked}
        | {**best.values, **near.values, **where.values, **linking.values},
    )


def _best(retrievers: Retrievers, wanted: Wanted, *, hnsw: bool) -> Select:
    """One row, with an array of passages for each retriever and lane."""
    where, arrays, space = Where(wanted.filter), list[str](), retrievers.space
    allowed, passes = wanted.allowed, where.passes(PAGE_OF.format("passage"))
    # Keyword matches were narrowed already.
    is_kept = f"{passes} IS NOT FALSE"
    if wanted.skipped:
        passes += " AND passage NOT IN (SELECT unnest($skipped::integer[]))"
    measuring = nearest.measuring_allowed(space) if space and allowed and allowed.is_narrow else ""
    for lane in Lane:
        depth, ranked = retrievers.depths.get(lane, 0), f"$keyword_{lane:d}::integer[]"
        ranked = f"ARRAY(SELECT * FROM unnest({ranked}) passage WHERE {is_kept} LIMIT {depth})"
        if not (space and depth):
            near = "'{}'::integer[]"
        elif measuring:
            near = nearest.among_allowed(lane, depth, passes)
        else:
            may_pass = IS_ALLOWED if allowed else "true"
            near = nearest.among_all(space, lane, depth, may_pass, passes, hnsw=hnsw)
        arrays += [f"{ranked} AS keyword_{lane.name}", f"{near} AS meaning_{lane.name}"]
    return Select(
        f"{measuring} SELECT {', '.join(arrays)}",
        {"vector": retrievers.vector, "skipped": wanted.skipped, "ef_search": nearest.EF_SEARCH}
        | {f"keyword_{lane:d}": retrievers.by_keyword.get(lane, ()) for lane in Lane}
        | (allowed.values if allowed else {})
        | where.values,
    )


def _joined(table: str, value: str, is_wanted: bool) -> str:
    return f"""LEFT JOIN LATERAL (
        SELECT space, {value} FROM {table}
        WHERE owner = $owner AND passage = found.number AND is_drawn AND {is_wanted} OFFSET 0
    ) AS {table} ON true"""
