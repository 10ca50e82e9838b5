"""Whether all that is derived from pages agrees with them, read straight from the tables."""

from collections import defaultdict

import asyncpg
import numpy as np

from app.repository.index.postings import BLOCK, ENTRY, RUN

_OWN = "WHERE owner = owners.owner"
_FAULTS = {
    "owners whose counters are wrong": f"""
        SELECT count(*) FROM owners
        WHERE pages <> (SELECT count(*) FROM pages {_OWN})
           OR passages <> (SELECT count(*) FROM passages {_OWN})
           OR terms <> (SELECT coalesce(sum(terms), 0) FROM passages {_OWN})
    """,
    "pages with passages missing or doubled": """
        SELECT count(*) FROM pages WHERE passages <> (
            SELECT count(*) FROM passages
            WHERE owner = pages.owner AND page = pages.number AND number >= first_passage
              AND number < first_passage + pages.passages
        )
    """,
    "pages whose abstract is not indexed exactly once": """
        SELECT count(*) FROM pages WHERE (summary IS NOT NULL)::integer <> (
            SELECT count(*) FROM passages
            WHERE owner = pages.owner AND page = pages.number AND part = 4
        )
    """,
    "abstracts that draw on a deleted page": """
        SELECT count(*) FROM abstract_sources AS link
        WHERE NOT EXISTS (SELECT FROM pages WHERE owner = link.owner AND number = link.source)
    """,
    "passages with no vector and no job to make one": """
        SELECT count(*) FROM passages AS p
        WHERE part <> 7
          AND NOT EXISTS (SELECT FROM vectors WHERE owner = p.owner AND passage = p.number)
          AND NOT EXISTS (
            SELECT FROM jobs WHERE owner = p.owner AND page = p.page AND kind = 'vectors'
          )
    """,
}


async def inconsistencies(database_url: str) -> list[str]:
    connection = await asyncpg.connect(database_url)
    try:
        async with connection.transaction(isolation="repeatable_read"):
            counts = {fault: await connection.fetchval(query) for fault, query in _FAULTS.items()}
            counts["passages whose keyword entries are wrong"] = await _misindexed(connection)
    finally:
        await connection.close()
    return [f"{count} {fault}" for fault, count in counts.items() if count]


async def _misindexed(connection: asyncpg.Connection) -> int:
    """Each passage's entries must add up to its length, and no other passage may have any."""
    indexed: dict[tuple[object, int], int] = defaultdict(int)
    for owner, block, data in await connection.fetch("SELECT owner, block, entries FROM postings"):
        for passage, count, *_ in np.frombuffer(data, ENTRY).tolist():
            is_in_place = block in (passage // BLOCK, passage // RUN * RUN // BLOCK)
            indexed[owner, passage if is_in_place else -1] += count
    rows = await connection.fetch("SELECT owner, number, terms FROM passages WHERE terms > 0")
    stored = {(owner, number): terms for owner, number, terms in rows}
    return sum(stored.get(key) != indexed.get(key) for key in stored.keys() | indexed.keys())
