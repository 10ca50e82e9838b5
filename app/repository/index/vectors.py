"""Storing vectors, and finding the passages that lack them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pgvector import HalfVector

from app.domain.passages import LANES, Part
from app.repository.index.spaces import Spaces
from app.repository.jobs import claims
from app.repository.store import Store

# What a passage costs to encode however short it is.
_PASSAGE_TOKENS = 10
_LANE = f"(ARRAY{[int(LANES[part]) for part in Part]})[part + 1]"
# The end of the page that arrived just before, if it is of the same talk. The order of arrival
# never changes, so a deleted page is the lead-in of the next page to arrive, and of no other.
_LEAD_IN = """
    SELECT (SELECT text FROM passages
            WHERE owner = $owner AND number = earlier.first_passage + earlier.passages - 1)
    FROM pages AS here, LATERAL (
        SELECT * FROM pages WHERE owner = $owner AND number < here.number
        ORDER BY number DESC LIMIT 1
    ) AS earlier
    WHERE here.owner = $owner AND here.number = passages.page AND earlier.passages > 0
      AND earlier.conversation_id = here.conversation_id
      AND here.said_at - earlier.said_at BETWEEN '0' AND '1 hour'
"""
_OF_PAGES = """
    unnest($pages::integer[]) AS wanted,
    LATERAL (SELECT * FROM passages WHERE owner = $owner AND page = wanted OFFSET 0) AS passages
"""
# The passages of $pages, with whether each lacks a vector of $space, or signs of $token_space.
_NEEDS = f"""
    FROM {_OF_PAGES}, LATERAL (SELECT
        (SELECT space FROM vectors WHERE owner = $owner AND passage = number)
            IS DISTINCT FROM $space AS needs_vector,
        (SELECT space FROM token_vectors WHERE owner = $owner AND passage = number)
            IS DISTINCT FROM $token_space AND $token_space IS NOT NULL AS needs_signs
    ) AS needs
"""
_IS_LACKING = f"(needs_vector OR needs_signs) AND part <> {Part.ROUTINE:d}"


@dataclass(frozen=True)
class Unembedded:
    number: int
    page: int
    label: str
    text: str
    # What was said just before a short turn, which often makes no sense alone.
    lead_in: str
    needs_vector: bool


async def unembedded(
    store: Store, pages: Sequence[int], spaces: Spaces, tokens: int
) -> tuple[list[Unembedded], set[int]]:
    """The newest pages' passages first, until they hold this many tokens, and the pages left."""
    rows = await store.rows(
        f"""
        SELECT number, page, label, CASE WHEN fits THEN text END,
               coalesce(CASE WHEN fits AND part = {Part.TURN:d} THEN ({_LEAD_IN}) END, ''),
               needs_vector
        FROM (
            SELECT *, sum(tokens + {_PASSAGE_TOKENS}) OVER (ORDER BY page DESC, number) - tokens
                      < $tokens AS fits
            {_NEEDS} WHERE {_IS_LACKING}
        ) AS passages
        """,
        pages=pages,
        tokens=tokens,
        **spaces.ids,
    )
    left = {row["page"] for row in rows if row[3] is None}
    return [Unembedded(*row) for row in rows if row[3] is not None], left


async def lacking(
    store: Store, pages: Sequence[int], spaces: Spaces
) -> tuple[dict[int, int], list[int]]:
    """The number of each passage that is unembedded, with its page's, and the numbers of all."""
    statement = f"SELECT number, page, {_IS_LACKING} {_NEEDS}"
    rows = await store.rows(statement, pages=pages, **spaces.ids)
    return {number: page for number, page, lacks in rows if lacks}, [row[0] for row in rows]


async def save(
    store: Store, spaces: Spaces, vectors: Mapping[int, HalfVector], signs: Mapping[int, bytes]
) -> None:
    """Store vectors and token signs, each by its passage's number."""
    await store.run(
        f"""
        WITH new_vectors AS (
            INSERT INTO vectors (owner, passage, space, vector, lane)
            SELECT $owner, passage, $space, vector,
                   (SELECT {_LANE} FROM passages WHERE owner = $owner AND number = passage)
            FROM unnest($embedded::integer[], $vectors::halfvec[]) AS new (passage, vector)
            ON CONFLICT (owner, passage)
            DO UPDATE SET space = excluded.space, vector = excluded.vector
        )
        INSERT INTO token_vectors (owner, passage, space, signs)
        SELECT $owner, passage, $token_space, signs
        FROM unnest($signed::integer[], $signs::bytea[]) AS new (passage, signs)
        ON CONFLICT (owner, passage) DO UPDATE SET space = excluded.space, signs = excluded.signs
        """,
        embedded=list(vectors),
        vectors=list(vectors.values()),
        signed=list(signs),
        signs=list(signs.values()),
        **spaces.ids,
    )


async def pass_on(store: Store, pages: Sequence[int], first_new: int) -> None:
    """Give these pages' new passages the vectors of their older ones of the same text."""
    for table, columns in (("vectors", "space, lane, vector"), ("token_vectors", "space, signs")):
        await store.run(
            f"""
            INSERT INTO {table} (owner, passage, {columns})
            SELECT $owner, number, {columns} FROM (
                SELECT number, min(number) OVER (PARTITION BY page, part, label, text) AS oldest
                FROM {_OF_PAGES}
            ) AS alike, LATERAL (
                SELECT * FROM {table} WHERE owner = $owner AND passage = oldest OFFSET 0
            ) AS known
            WHERE number >= $first_new AND oldest < $first_new ON CONFLICT DO NOTHING
            """,
            pages=pages,
            first_new=first_new,
        )


async def led_in_by(store: Store, pages: Sequence[int]) -> set[int]:
    """The pages whose vectors these may have coloured. Ask before they are deleted."""
    following = await store.column(
        """
        SELECT (SELECT min(number) FROM pages WHERE owner = $owner AND number > earlier)
        FROM unnest($pages::integer[]) AS earlier
        """,
        pages=pages,
    )
    return set(following) - {None}


async def drop_lead_ins(store: Store, pages: Sequence[int]) -> None:
    """Drop those of these pages' vectors that were made after a lead-in, and queue them again."""
    # A short turn is its page's first passage.
    led_in = await store.each(
        f"""
        WITH short AS (
            SELECT number, page FROM passages WHERE owner = $owner AND part = {Part.TURN:d}
            AND number = (SELECT first_passage FROM pages WHERE owner = $owner AND number = $page)
        ),
        whole AS (
            DELETE FROM vectors WHERE owner = $owner AND passage = (SELECT number FROM short)
        ),
        tokens AS (
            DELETE FROM token_vectors WHERE owner = $owner AND passage = (SELECT number FROM short)
        )
        SELECT page FROM short
        """,
        ({"page": page} for page in pages),
    )
    await claims.enqueue(store, "vectors", [page for (page,) in led_in])
