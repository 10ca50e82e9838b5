"""The passages worth ranking for one query, with all that ranking needs, in one statement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from app.models import Filter, Lane
from app.repository.database import Connection, owner_key
from app.repository.excerpts import COLUMNS, PLACE_COLUMNS, Excerpt
from app.repository.filters import Arguments, condition
from app.repository.nearest import USE_HNSW, is_worth_hnsw, nearest
from app.repository.order import AFTER, BEFORE
from app.repository.spaces import Space

# How many of each retriever's best bring the turns before and after them along.
KEYWORD_SEEDS = 4
MEANING_SEEDS = 1


@dataclass(frozen=True, kw_only=True)
class Wanted:
    owner_id: str
    filter: Filter
    # How many passages each retriever takes from each lane.
    depths: Mapping[Lane, int]
    # Best first. With a filter, all matches, since any number of them may not pass it.
    by_keyword: Mapping[Lane, Sequence[int]]
    vector: bytes | None
    space: Space | None
    token_space: Space | None
    # Saves a round trip where most candidates will be shown.
    with_text: bool


class Pool(NamedTuple):
    """Candidates, as columns."""

    page_tokens: Sequence[int]
    # The conversation, or for a turn outside any, its day.
    thread: Sequence[str]
    # -1 for none.
    previous_page: Sequence[int]
    cosine: Sequence[float | None]
    signs: Sequence[bytes | None]
    # From here, as an excerpt begins.
    number: Sequence[int]
    role: Sequence[int]
    tokens: Sequence[int]
    page: Sequence[int]
    page_passages: Sequence[int]
    # By number, if their text was wanted.
    excerpts: Mapping[int, Excerpt]


_PLACE = "conversation_id, said_at, turn_number, number"
_PAGE_OF = "(SELECT page FROM passages WHERE owner = $1 AND number = {})"


async def find(connection: Connection, wanted: Wanted, owner_passages: int) -> Pool | None:
    if wanted.space and wanted.filter == Filter() and is_worth_hnsw(wanted.space, owner_passages):
        async with connection.transaction():
            await connection.execute(USE_HNSW)
            return await _fetch(connection, wanted, hnsw=True)
    return await _fetch(connection, wanted, hnsw=False)


async def _fetch(connection: Connection, wanted: Wanted, *, hnsw: bool) -> Pool | None:
    arguments = Arguments([owner_key(wanted.owner_id)])
    allowed = condition(wanted.filter, arguments)
    query = arguments.bind(wanted.vector) if wanted.space else ""
    found = {}
    for lane in Lane:
        depth = wanted.depths.get(lane, 0)
        found[f"keyword_{lane.name}"] = _passing(
            arguments.bind(wanted.by_keyword.get(lane, ())), allowed, depth
        )
        found[f"meaning_{lane.name}"] = (
            nearest(wanted.space, lane, query, depth, allowed, hnsw=hnsw)
            if wanted.space and depth
            else "'{}'::integer[]"
        )
    cosine = _of_passage(f"-(vector <#> {query})", "vectors", wanted.space)
    signs = _of_passage("signs", "token_vectors", wanted.token_space)
    # A page has the number of its first passage, so a page's number in the pool brings that in.
    rows = await connection.fetch(
        f"""
        WITH best AS MATERIALIZED (
            SELECT {", ".join(f"{array} AS {name}" for name, array in found.items())}
        ),
        pool AS (
            SELECT unnest({" || ".join(found)}) AS number FROM best
            UNION
            SELECT {_PAGE_OF.format("abstract")}
            FROM best, unnest(keyword_abstract || meaning_abstract) AS abstract
            UNION
            SELECT pages.number
            FROM best, unnest(keyword_own[:{KEYWORD_SEEDS}] || meaning_own[:{MEANING_SEEDS}]) seed,
            LATERAL (SELECT {_PLACE} FROM pages
                     WHERE owner = $1 AND number = {_PAGE_OF.format("seed")} OFFSET 0) AS here,
            LATERAL ((SELECT * {BEFORE} LIMIT 1) UNION ALL (SELECT * {AFTER} LIMIT 1)) AS pages
            WHERE {allowed}
        )
        SELECT here.tokens,
               coalesce(nullif(here.conversation_id, ''),
                        (here.said_at AT TIME ZONE 'UTC')::date::text),
               coalesce((SELECT number {BEFORE} LIMIT 1), -1), {cosine}, {signs},
               {COLUMNS if wanted.with_text else PLACE_COLUMNS}
        FROM pool,
        LATERAL (SELECT * FROM passages
                 WHERE owner = $1 AND number = pool.number OFFSET 0) AS passage,
        LATERAL (SELECT * FROM pages
                 WHERE owner = $1 AND number = passage.page OFFSET 0) AS here
        """,
        *arguments,
    )
    if not rows:
        return None
    columns = list(zip(*rows, strict=True))
    read = map(Excerpt, *columns[Pool._fields.index("number") :]) if wanted.with_text else ()
    return Pool._make([*columns[: len(Pool._fields) - 1], {one.number: one for one in read}])


def _passing(ranked: str, allowed: str, depth: int) -> str:
    """The first of these passages whose pages pass the filter."""
    if allowed == "true":
        return f"{ranked}::integer[]"
    return f"""ARRAY(
        SELECT matched FROM unnest({ranked}::integer[]) AS matched WHERE (
            SELECT {allowed} FROM pages WHERE owner = $1 AND number = {_PAGE_OF.format("matched")}
        ) LIMIT {depth}
    )"""


def _of_passage(value: str, table: str, space: Space | None) -> str:
    if space is None:
        return "NULL"
    return f"""(
        SELECT {value} FROM {table}
        WHERE owner = $1 AND passage = pool.number AND space = {space.id}
    )"""
