"""The keyword index: for each owner and term, the passages that hold it.

Entries are packed into one row for each block of 256 passage numbers, so a write changes only short
rows. Once a run of 16 blocks is full, each term's rows become one, which has the number of the
run's first block. A search then reads few rows however common a term is.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.domain.pages import Page
from app.repository.selects import Select
from app.repository.store import Rows, Store
from app.text import facets

BLOCK = 256
# In passages.
RUN = 16 * BLOCK
# Vectors that take longer than this are not about to come.
FRESH = timedelta(seconds=1)
ENTRY = np.dtype([("passage", ">i4"), ("count", "u1"), ("part", "u1"), ("length", ">u2")])
# With more passages to take out of a run, many of its rows change, so all are rewritten.
_FEW_PASSAGES = 8
_KEPT = Rows("kept", block="integer", term="text", entries="bytea")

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
    # Every passage's number is below it.
    end: int


def select(terms: Sequence[str]) -> Select:
    """One row, or none for an unknown owner."""
    return Select(
        """
        SELECT passages, terms, next_passage, ARRAY(
            SELECT (SELECT string_agg(entries, '') FROM postings
                    WHERE owner = $owner AND term = wanted)
            FROM unnest($terms::text[]) AS wanted
        ) FROM owners WHERE owner = $owner
        """,
        {"terms": terms},
    )


def of(rows: Sequence[Any], terms: Sequence[str]) -> Postings:
    passages, size, end, packed = rows[0] if rows else (0, 0, 0, ())
    found = zip(terms, packed, strict=False)
    entries = {term: np.frombuffer(data, ENTRY) for term, data in found if data}
    return Postings(passages, size, entries, end)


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
    """Merge the runs that end where these pages go on. The caller holds `owners.hold`.

    The entries stay the same, so a missed run is safe.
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
        SELECT $owner, $first, term, string_agg(entries, '' ORDER BY block) FROM moved
        GROUP BY term ON CONFLICT DO NOTHING
        """,
        ({"first": (end - RUN) // BLOCK, "end": end // BLOCK} for end in ends),
    )


async def replace_facets(store: Store, pages: Mapping[int, Page]) -> None:
    """Give the pages with these numbers the facets of these. Needs `owners.lock_for_deletion`."""
    if not pages:
        return
    own = await store.each(
        "SELECT number FROM passages WHERE owner = $owner AND page = $page",
        ({"page": number} for number in pages),
    )
    await remove(store, [number for (number,) in own], facets.MARK)
    new = ({"page": number, "terms": list(facets.of_page(x))} for number, x in pages.items())
    await store.each(
        f"""
        WITH new_entries AS NOT MATERIALIZED (
            SELECT number AS passage, part, term, 0 AS count, terms AS length
            FROM passages, unnest($terms::text[]) AS term WHERE owner = $owner AND page = $page
        ) {APPEND}
        """,
        await asyncio.to_thread(list, new),
    )


async def remove(store: Store, passages: Sequence[int], prefix: str = "") -> None:
    """Take these passages out of the terms that start so.

    It goes by number, so nothing is left if the term rules change.
    """
    for run, numbers in groupby(sorted(passages), lambda number: number // RUN):
        gone = list(numbers)
        rows = await store.rows(
            """
            DELETE FROM postings WHERE owner = $owner AND block = ANY($blocks::integer[])
            AND left(term, length($prefix::text)) = $prefix AND (
                $few::integer[] IS NULL OR EXISTS (
                    SELECT FROM unnest($few) AS gone WHERE position(int4send(gone) IN entries) > 0
                )
            )
            RETURNING block, term, entries
            """,
            blocks=list({number // BLOCK for number in (run * RUN, *gone)}),
            prefix=prefix,
            few=gone if len(gone) <= _FEW_PASSAGES else None,
        )
        if kept := await asyncio.to_thread(_without, rows, gone):
            await store.run(
                f"""
                INSERT INTO postings (owner, {_KEPT.columns}) SELECT $owner, * FROM {_KEPT.table}
                ON CONFLICT DO NOTHING
                """,
                **_KEPT.values(kept),
            )


def _without(rows: Sequence[Any], gone: Sequence[int]) -> list[dict[str, Any]]:
    """The rows that have other entries, with those."""
    entries = np.frombuffer(b"".join(row["entries"] for row in rows), ENTRY)
    sizes = np.array([len(row["entries"]) // ENTRY.itemsize for row in rows], int)
    stays = ~np.isin(entries["passage"], gone)
    left, starts = np.unique(np.repeat(np.arange(len(rows)), sizes)[stays], return_index=True)
    pieces = zip(left, np.split(entries[stays], starts[1:]), strict=False)
    return [dict(rows[at], entries=piece.tobytes()) for at, piece in pieces]
