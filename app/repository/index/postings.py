"""The keyword index: for each owner and term, the passages that hold it.

Entries are packed into one row for each block of 256 passage numbers. A search then reads at most
one row a block however common a term is, and a deletion rewrites only the blocks that it touches.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.repository.selects import Rows, Select
from app.repository.store import Store

BLOCK = 256
# In passages. The rows of a full run are put in order of term.
RUN = 16 * BLOCK
# Vectors that take longer than this are not about to come.
FRESH = timedelta(seconds=1)
ENTRY = np.dtype([("passage", ">i4"), ("count", "u1"), ("part", "u1"), ("length", ">u2")])
# With more passages to take out of a block, most of its rows change, so all are rewritten.
_FEW_PASSAGES = 8

# Adds the rows of `new_entries`: owner, passage, part, term, count and length.
APPEND = f"""
    INSERT INTO postings (owner, block, term, entries)
    SELECT $owner, passage / {BLOCK}, term COLLATE "C", string_agg(
        int4send(passage) || int4send((count << 24) | (part::integer << 16) | least(length, 65535)),
        ''
    )
    FROM new_entries GROUP BY 2, 3
    ON CONFLICT (owner, term, block) DO UPDATE SET entries = postings.entries || excluded.entries
"""


@dataclass(frozen=True)
class Postings:
    """Some terms' entries, with the owner's statistics as of the same instant."""

    passages: int
    terms: int
    entries: dict[str, NDArray[Any]]


def select(terms: Sequence[str]) -> Select:
    """One row, or none for an unknown owner."""
    return Select(
        """
        SELECT passages, terms, ARRAY(
            SELECT (SELECT string_agg(entries, '') FROM postings
                    WHERE owner = $owner AND term = wanted)
            FROM unnest($terms::text[]) AS wanted
        ) FROM owners WHERE owner = $owner
        """,
        {"terms": terms},
    )


def of(rows: Rows, terms: Sequence[str]) -> Postings:
    passages, size, packed = rows[0] if rows else (0, 0, ())
    found = zip(terms, packed, strict=False)
    return Postings(passages, size, {x: np.frombuffer(data, ENTRY) for x, data in found if data})


async def read(store: Store, terms: Sequence[str]) -> Postings:
    sql, values = select(terms)
    return of(await store.rows(sql, **values), terms)


def select_freshness() -> Select:
    """Whether some pages wait for vectors, and all of them were queued a moment ago."""
    return Select(
        """
        SELECT error IS NULL AND queued_at > now() - $fresh::interval FROM jobs
        WHERE kind = 'vectors' AND owner = $owner AND due_at IS NOT NULL ORDER BY page LIMIT 1
        """,
        {"fresh": FRESH},
    )


async def vectors_are_fresh(store: Store) -> bool:
    sql, values = select_freshness()
    return bool(await store.value(sql, **values))


async def tidy_before(store: Store, pages: Sequence[int]) -> None:
    """Rewrite the runs that end where these pages go on. The caller holds `owners.hold`.

    Rows lie on disk as they came, so each of a term's is on a page of its own, and a large owner's
    search spends most of its time fetching those. The rows stay the same, so a missed run is safe.
    """
    ends = await store.column(
        f"""
        SELECT number FROM unnest($pages::integer[]) AS wanted, LATERAL (
            SELECT number FROM passages WHERE owner = $owner AND page = wanted OFFSET 0
        ) AS own WHERE number % {RUN} = 0 AND number > 0
        """,
        pages=pages,
    )
    await store.each(
        """
        WITH moved AS (
            DELETE FROM postings WHERE owner = $owner AND block >= $first AND block < $end
            RETURNING block, term, entries
        )
        INSERT INTO postings (owner, block, term, entries)
        SELECT $owner, * FROM moved ORDER BY term, block ON CONFLICT DO NOTHING
        """,
        ({"first": (end - RUN) // BLOCK, "end": end // BLOCK} for end in ends),
    )


async def remove(store: Store, passages: Sequence[int]) -> None:
    """Take these passages out. It goes by number, so nothing is left if the term rules change."""
    for block, numbers in groupby(sorted(passages), lambda number: number // BLOCK):
        gone = list(numbers)
        rows = await store.rows(
            """
            DELETE FROM postings WHERE owner = $owner AND block = $block AND (
                $few::integer[] IS NULL OR EXISTS (
                    SELECT FROM unnest($few) AS gone WHERE position(int4send(gone) IN entries) > 0
                )
            )
            RETURNING term, entries
            """,
            block=block,
            few=gone if len(gone) <= _FEW_PASSAGES else None,
        )
        if kept := await asyncio.to_thread(_without, rows, gone):
            await store.run(
                """
                INSERT INTO postings (owner, block, term, entries)
                SELECT $owner, $block, * FROM unnest($terms::text[], $entries::bytea[])
                ON CONFLICT DO NOTHING
                """,
                block=block,
                terms=list(kept),
                entries=list(kept.values()),
            )


def _without(rows: Sequence[Any], gone: Sequence[int]) -> dict[str, bytes]:
    """The terms that have other entries, with those."""
    entries = np.frombuffer(b"".join(data for _, data in rows), ENTRY)
    row_of = np.repeat(
        np.arange(len(rows)), np.array([len(d) // ENTRY.itemsize for _, d in rows], int)
    )
    stays = ~np.isin(entries["passage"], gone)
    left, starts = np.unique(row_of[stays], return_index=True)
    pieces = np.split(entries[stays], starts[1:])
    return {rows[at][0]: piece.tobytes() for at, piece in zip(left, pieces, strict=False)}
