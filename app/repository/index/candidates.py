"""The passages worth ranking for one query, with all that ranking needs, in one statement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pgvector import HalfVector

from app.domain.filters import Filter
from app.domain.passages import Lane
from app.repository.index import excerpts, nearest
from app.repository.index.excerpts import Excerpt
from app.repository.index.spaces import Space
from app.repository.pages.filters import PAGE_OF, Where
from app.repository.pages.order import AFTER, BEFORE
from app.repository.store import Store

# So many of each retriever's best bring the turns beside them, and the start of their own page.
SEEDS = 2
SEED_TURNS = 2
SEED_PASSAGES = 6


@dataclass(frozen=True, kw_only=True)
class Wanted:
    filter: Filter
    # How many passages each retriever takes from each lane.
    depths: Mapping[Lane, int]
    vector: HalfVector | None
    space: Space | None
    token_space: Space | None
    # All that pass the filter, if they are few.
    allowed: Sequence[int] | None = None
    # Passages that are not looked for by meaning.
    skipped: Sequence[int] = ()
    # Passages that come however they match, if they pass the filter.
    also: Sequence[int] = ()


class Drawn(NamedTuple):
    source: Excerpt
    previous_page: int | None = None
    # As pgvector sends it.
    vector: bytes | None = None
    signs: bytes | None = None


async def find(
    store: Store, wanted: Wanted, by_keyword: Mapping[Lane, Sequence[int]], owner_passages: int
) -> list[Drawn]:
    """`by_keyword` is best first. Under a wide filter it holds every match, as any may not pass."""
    space = wanted.space
    if space and wanted.allowed is None and nearest.is_worth_hnsw(space, owner_passages):
        async with store.connection.transaction():
            await store.connection.execute(nearest.USE_HNSW)
            return await _fetch(store, wanted, by_keyword, hnsw=True)
    return await _fetch(store, wanted, by_keyword, hnsw=False)


async def _fetch(
    store: Store, wanted: Wanted, by_keyword: Mapping[Lane, Sequence[int]], *, hnsw: bool
) -> list[Drawn]:
    where, found = Where(wanted.filter), dict[str, str]()
    passes = where.passes(PAGE_OF.format("passage")) if wanted.allowed is None else "true"
    if wanted.skipped:
        passes += " AND passage NOT IN (SELECT unnest($skipped::integer[]))"
    for lane in Lane:
        depth, ranked = wanted.depths.get(lane, 0), f"$keyword_{lane:d}::integer[]"
        ranked = f"ARRAY(SELECT * FROM unnest({ranked}) passage WHERE {passes} LIMIT {depth})"
        if not (wanted.space and wanted.vector and depth):
            near = "'{}'::integer[]"
        elif wanted.allowed is None:
            near = nearest.among_all(wanted.space, lane, depth, passes, hnsw=hnsw)
        else:
            near = nearest.among_allowed(lane, depth)
        found |= {f"keyword_{lane.name}": ranked, f"meaning_{lane.name}": near}
    is_measured = wanted.vector and wanted.allowed is not None
    rows = await store.rows(
        f"""
        WITH {nearest.measuring_allowed(wanted.space) if wanted.space and is_measured else ""}
        best AS MATERIALIZED (
            SELECT {", ".join(f"{array} AS {name}" for name, array in found.items())}
        ),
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
            SELECT unnest({" || ".join(found)} || $also::integer[]) AS number FROM best
            UNION
            SELECT (SELECT first_passage FROM pages
                    WHERE owner = $owner AND number = {PAGE_OF.format("later")})
            FROM best,
            unnest(keyword_reply || meaning_reply || keyword_abstract || meaning_abstract) AS later
            UNION
            SELECT first_passage + generate_series(0, least(passages, {SEED_PASSAGES}) - 1)
            FROM seeds
            UNION
            SELECT pages.first_passage FROM seeds AS here, LATERAL (
                (SELECT * {BEFORE} LIMIT {SEED_TURNS})
                UNION ALL (SELECT * {AFTER} LIMIT {SEED_TURNS})
            ) AS pages
        )
        SELECT {excerpts.COLUMNS}, (SELECT number {BEFORE} LIMIT 1),
               {_of_passage("halfvec_send(vector)", "vectors", wanted.space)},
               {_of_passage("signs", "token_vectors", wanted.token_space)}
        FROM chosen,
        LATERAL (SELECT * FROM passages
                 WHERE owner = $owner AND number = chosen.number OFFSET 0) AS passage,
        LATERAL (SELECT * FROM pages
                 WHERE owner = $owner AND number = passage.page AND {where.sql} OFFSET 0) AS here
        """,
        vector=wanted.vector,
        skipped=wanted.skipped,
        also=wanted.also,
        allowed=wanted.allowed and sorted({*wanted.allowed} - {*wanted.skipped}),
        **{f"keyword_{lane:d}": by_keyword.get(lane, ()) for lane in Lane},
        **where.values,
    )
    return [Drawn(excerpts.excerpt(store, row), *row[excerpts.WIDTH :]) for row in rows]


def _of_passage(value: str, table: str, space: Space | None) -> str:
    if space is None:
        return "NULL"
    return f"""(
        SELECT {value} FROM {table}
        WHERE owner = $owner AND passage = chosen.number AND space = {space.id}
    )"""
