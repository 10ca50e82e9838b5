"""The passages worth ranking for one query, with all that ranking needs, in one statement."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from pgvector import HalfVector

from app.domain.filters import Filter
from app.domain.passages import Lane, PageRef
from app.repository.index import excerpts, nearest
from app.repository.index.excerpts import Excerpt
from app.repository.index.spaces import Space
from app.repository.pages.filters import PAGE_OF, Where
from app.repository.pages.order import AFTER, BEFORE
from app.repository.store import Store

# How many of each retriever's best bring the turns before and after them along.
KEYWORD_SEEDS = 4
MEANING_SEEDS = 1


@dataclass(frozen=True, kw_only=True)
class Wanted:
    filter: Filter
    # How many passages each retriever takes from each lane.
    depths: Mapping[Lane, int]
    vector: HalfVector | None
    space: Space | None
    token_space: Space | None
    # Saves a round trip where most candidates will be shown.
    with_text: bool
    # All that pass the filter, if they are few.
    allowed: Sequence[int] | None = None
    # Passages that are not looked for by meaning.
    skipped: Sequence[int] = ()


class Candidate(NamedTuple):
    page: PageRef
    number: int
    part: int
    tokens: int
    likeness: int | None
    conversation_id: str
    said_at: datetime
    utc_offset: int
    previous_page: int | None
    cosine: float | None
    signs: bytes | None
    excerpt: Excerpt | None = None

    @property
    def thread(self) -> Hashable:
        """The conversation, or for a turn outside any, its day."""
        return self.conversation_id or (self.said_at.timestamp() + self.utc_offset) // 86_400


# Those between the page and the excerpt.
_OWN_COLUMNS = len(Candidate._fields) - 2


async def find(
    store: Store, wanted: Wanted, by_keyword: Mapping[Lane, Sequence[int]], owner_passages: int
) -> list[Candidate]:
    """`by_keyword` is best first. Under a wide filter it holds more, as any may not pass."""
    space = wanted.space
    if space and wanted.allowed is None and nearest.is_worth_hnsw(space, owner_passages):
        async with store.connection.transaction():
            await store.connection.execute(nearest.USE_HNSW)
            return await _fetch(store, wanted, by_keyword, hnsw=True)
    return await _fetch(store, wanted, by_keyword, hnsw=False)


async def _fetch(
    store: Store, wanted: Wanted, by_keyword: Mapping[Lane, Sequence[int]], *, hnsw: bool
) -> list[Candidate]:
    where, found = Where(wanted.filter), dict[str, str]()
    passes = where.passes(PAGE_OF.format("passage")) if wanted.allowed is None else "true"
    if wanted.skipped:
        passes += " AND passage NOT IN (SELECT unnest($skipped::integer[]))"
    for lane in Lane:
        depth, ranked = wanted.depths.get(lane, 0), f"$keyword_{lane:d}::integer[]"
        if passes != "true":
            ranked = f"ARRAY(SELECT * FROM unnest({ranked}) passage WHERE {passes} LIMIT {depth})"
        if not (wanted.space and depth):
            near = "'{}'::integer[]"
        elif wanted.allowed is None:
            near = nearest.among_all(wanted.space, lane, depth, passes, hnsw=hnsw)
        else:
            near = nearest.among_allowed(lane, depth)
        found |= {f"keyword_{lane.name}": ranked, f"meaning_{lane.name}": near}
    is_narrow = wanted.allowed is not None
    rows = await store.rows(
        f"""
        WITH {nearest.measuring_allowed(wanted.space) if wanted.space and is_narrow else ""}
        best AS MATERIALIZED (
            SELECT {", ".join(f"{array} AS {name}" for name, array in found.items())}
        ),
        chosen AS (
            SELECT unnest({" || ".join(found)}) AS number FROM best
            UNION
            SELECT (SELECT first_passage FROM pages
                    WHERE owner = $owner AND number = {PAGE_OF.format("abstract")})
            FROM best, unnest(keyword_abstract || meaning_abstract) AS abstract
            UNION
            SELECT pages.first_passage
            FROM best, unnest(keyword_own[:{KEYWORD_SEEDS}] || meaning_own[:{MEANING_SEEDS}]) seed,
            LATERAL (SELECT conversation_id, said_at, turn_number, number FROM pages
                     WHERE owner = $owner AND number = {PAGE_OF.format("seed")} OFFSET 0) AS here,
            LATERAL ((SELECT * {BEFORE} LIMIT 1) UNION ALL (SELECT * {AFTER} LIMIT 1)) AS pages
            WHERE {where.sql}
        )
        SELECT {excerpts.PAGE_REF}, passage.number, passage.part, passage.tokens,
               passage.likeness, here.conversation_id, here.said_at, here.utc_offset,
               (SELECT number {BEFORE} LIMIT 1),
               {_of_passage("-(vector <#> $vector)", "vectors", wanted.space)},
               {_of_passage("signs", "token_vectors", wanted.token_space)}
               {f", {excerpts.COLUMNS}" if wanted.with_text else ""}
        FROM chosen,
        LATERAL (SELECT * FROM passages
                 WHERE owner = $owner AND number = chosen.number OFFSET 0) AS passage,
        LATERAL (SELECT * FROM pages
                 WHERE owner = $owner AND number = passage.page OFFSET 0) AS here
        """,
        vector=wanted.vector,
        skipped=wanted.skipped,
        allowed=wanted.allowed and sorted({*wanted.allowed} - {*wanted.skipped}),
        **{f"keyword_{lane:d}": by_keyword.get(lane, ()) for lane in Lane},
        **where.values,
    )
    return [_candidate(store.owner_id, *row) for row in rows]


def _candidate(
    owner_id: str, page: int, first: int, passages: int, tokens: int, *columns: Any
) -> Candidate:
    own, text = columns[:_OWN_COLUMNS], columns[_OWN_COLUMNS:]
    ref = PageRef(owner_id, page, first, passages, tokens)
    return Candidate._make((ref, *own, Excerpt._make(text) if text else None))


def _of_passage(value: str, table: str, space: Space | None) -> str:
    if space is None:
        return "NULL"
    return f"""(
        SELECT {value} FROM {table}
        WHERE owner = $owner AND passage = chosen.number AND space = {space.id}
    )"""
