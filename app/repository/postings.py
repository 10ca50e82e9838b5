"""The keyword index: for each owner and term, the passages that hold it.

Entries are packed into one row for each block of 256 passage numbers. A search then reads a few
rows however common a term is, and a deletion rewrites only the blocks that it touches.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.repository.database import Connection, owner_key

BLOCK = 256
# Vectors that take longer than this are not about to come.
FRESH = timedelta(seconds=1)
ENTRY = np.dtype([("passage", ">i4"), ("count", "u1"), ("role", "u1"), ("length", ">u2")])

# Adds the rows of `new_entries`: owner, passage, role, term, count and length.
APPEND = f"""
    INSERT INTO postings (owner, block, term, entries)
    SELECT $1, passage / {BLOCK}, term COLLATE "C", string_agg(
        int4send(passage) || int4send((count << 24) | (role::integer << 16) | least(length, 65535)),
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
    # Whether all that lacks vectors is a few pages stored a moment ago.
    vectors_imminent: bool = False


async def read(connection: Connection, owner_id: str, terms: Sequence[str]) -> Postings:
    row = await connection.fetchrow(
        """
        SELECT passages, terms, ARRAY(
            SELECT (SELECT string_agg(entries, '') FROM postings
                    WHERE owner = $1 AND term = wanted)
            FROM unnest($2::text[]) AS wanted
        ), (
            SELECT page >= next_passage - 16 AND error IS NULL
                   AND queued_at > now() - $3::interval
            FROM jobs WHERE kind = 'vectors' AND owner = $1 AND due_at IS NOT NULL
            ORDER BY page LIMIT 1
        )
        FROM owners WHERE owner = $1
        """,
        owner_key(owner_id),
        terms,
        FRESH,
    )
    if row is None:
        return Postings(0, 0, {})
    found = zip(terms, row[2], strict=True)
    entries = {term: np.frombuffer(data, ENTRY) for term, data in found if data}
    return Postings(row[0], row[1], entries, bool(row[3]))


async def remove(connection: Connection, owner_id: str, passages: Sequence[int]) -> None:
    """Take these passages out. It goes by number, so nothing is left if the term rules change."""
    owner = owner_key(owner_id)
    gone_by_block: dict[int, set[bytes]] = {}
    for number in passages:
        gone_by_block.setdefault(number // BLOCK, set()).add(number.to_bytes(4, "big"))
    for block, gone in gone_by_block.items():
        rows = await connection.fetch(
            "SELECT term, entries FROM postings WHERE owner = $1 AND block = $2", owner, block
        )
        changed = await asyncio.to_thread(_without, rows, gone)
        await connection.execute(
            """
            WITH changed AS (SELECT * FROM unnest($3::text[], $4::bytea[]) AS c (term, entries)),
            emptied AS (
                DELETE FROM postings WHERE owner = $1 AND block = $2
                AND term = ANY(ARRAY(SELECT term FROM changed WHERE entries = ''))
            )
            INSERT INTO postings (owner, block, term, entries)
            SELECT $1, $2, term, entries FROM changed WHERE entries <> ''
            ON CONFLICT (owner, term, block) DO UPDATE SET entries = excluded.entries
            """,
            owner,
            block,
            list(changed),
            list(changed.values()),
        )


def _without(rows: Sequence[Any], gone: set[bytes]) -> dict[str, bytes]:
    changed = {}
    for term, data in rows:
        entries = (data[at : at + ENTRY.itemsize] for at in range(0, len(data), ENTRY.itemsize))
        kept = b"".join(entry for entry in entries if entry[:4] not in gone)
        if len(kept) < len(data):
            changed[term] = kept
    return changed
