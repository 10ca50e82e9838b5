"""Which lines wrap many of an owner's messages. The first page with one keeps it searchable."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from app.domain.passages import Analysis
from app.repository.store import Store
from app.text.analyser import analyse
from app.text.boilerplate import PAGES


@dataclass(frozen=True)
class Unwrapped:
    """Pages analysed without their boilerplate, and what `save` notes once they are stored."""

    pages: list[Analysis]
    # Pages that were stored before a line of theirs was known for boilerplate.
    outdated: set[int]


async def boilerplate_among(store: Store, lines: Collection[int]) -> set[int]:
    return {line for line, pages in (await _holders(store, lines)).items() if len(pages) >= PAGES}


async def unwrap(store: Store, pages: Sequence[Analysis]) -> Unwrapped:
    holders = await _holders(store, {line for one in pages for line in one.edge_lines})
    ours, outdated = {one.page.id for one in pages}, set[int]()
    for one in pages:
        for line in one.edge_lines:
            if len(known := holders[line]) < PAGES and one.page.id not in known:
                known[one.page.id] = -1
                if len(known) == PAGES:
                    outdated |= {n for id, n in [*known.items()][1:] if id not in ours}

    def again(one: Analysis) -> Analysis:
        common = (line for line in one.edge_lines if len(holders[line]) >= PAGES)
        lines = {line for line in common if next(iter(holders[line])) != one.page.id}
        return analyse(one.page, lines) if lines else one

    return Unwrapped(await asyncio.to_thread(lambda: [*map(again, pages)]), outdated)


async def save(store: Store, unwrapped: Unwrapped) -> None:
    """The owner must be locked, as it is by the statement that stores the pages."""
    await store.each(
        """
        INSERT INTO edge_lines (owner, page, line)
        SELECT $owner, number, unnest($lines::bigint[]) FROM pages WHERE owner = $owner AND id = $id
        ON CONFLICT DO NOTHING
        """,
        ({"id": x.page.id, "lines": list(x.edge_lines)} for x in unwrapped.pages if x.edge_lines),
    )
    await store.each(
        """
        INSERT INTO jobs (owner, page, kind)
        SELECT $owner, number, 'rebuild' FROM pages WHERE owner = $owner AND number = $page
        ON CONFLICT DO NOTHING
        """,
        ({"page": page} for page in unwrapped.outdated),
    )


async def drop_others(store: Store, lines: dict[int, Collection[int]]) -> None:
    """Of each of these pages, the lines that an edit took away."""
    await store.each(
        "DELETE FROM edge_lines WHERE owner = $owner AND page = $page AND line <> ALL($lines)",
        ({"page": page, "lines": list(own)} for page, own in lines.items()),
    )


async def heirs(store: Store, pages: Sequence[int]) -> list[int]:
    """The pages that are next to keep a line searchable which one of these does now."""
    return await store.column(
        """
        SELECT DISTINCT heir.page FROM (
            SELECT line, min(page) AS first FROM unnest($pages::integer[]) AS wanted, LATERAL (
                SELECT * FROM edge_lines WHERE owner = $owner AND page = wanted OFFSET 0
            ) AS own GROUP BY line
        ) AS going, LATERAL (
            SELECT page FROM edge_lines WHERE owner = $owner AND line = going.line
            AND page NOT IN (SELECT unnest($pages::integer[])) ORDER BY page LIMIT 1
        ) AS heir
        WHERE heir.page > going.first
        """,
        pages=pages,
    )


async def _holders(store: Store, lines: Collection[int]) -> dict[int, dict[UUID, int]]:
    """For each line, the ids and numbers of the first pages that have it, oldest first."""
    rows = await store.rows(
        f"""
        SELECT line, (SELECT id FROM pages WHERE owner = $owner AND number = page), page
        FROM unnest($lines::bigint[]) AS wanted, LATERAL (
            SELECT * FROM edge_lines WHERE owner = $owner AND line = wanted
            ORDER BY page LIMIT {PAGES}
        ) AS noted
        ORDER BY page
        """,
        lines=list(lines),
    )
    holders: dict[int, dict[UUID, int]] = defaultdict(dict)
    for line, page_id, page in rows:
        holders[line][page_id] = page
    return holders
