"""Storing pages, each with its passages, keyword entries and to-do entries."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from app.domain.pages import Page
from app.domain.passages import Analysis, JobKind, Passage
from app.repository.index import passages, vectors
from app.repository.jobs import claims
from app.repository.pages import rows
from app.repository.store import Rows, Store

# Rows for a batch of more passages than this are laid out off the event loop.
_FEW_PASSAGES = 32
_EXTENT = {"place": "integer", "passages": "integer", "tokens": "integer", "analyser": "smallint"}
_NEW = Rows("new", **_EXTENT, **rows.TYPES)
_REBUILT = Rows("new", number="integer", **_EXTENT)
_CHANGED = Rows("new", number="integer", **rows.TYPES)

# Follows `inserting`.
NEW_JOBS = """
    INSERT INTO jobs (owner, page, kind)
    SELECT $owner, number, kind FROM new_pages, unnest($to_do::text[]) AS kind
    WHERE kind <> 'abstract' OR summary IS NULL RETURNING 1
"""


async def insert(store: Store, pages: Sequence[Analysis], to_do: Sequence[JobKind]) -> None:
    """It is one statement, and so atomic with or without a transaction around it."""
    values = await laid_out(store, pages, to_do)
    await passages.run_adding(store, _statement(store.extension), values)


async def laid_out(
    store: Store, pages: Sequence[Analysis], to_do: Sequence[JobKind]
) -> dict[str, Any]:
    """The parameters of `inserting` and `NEW_JOBS`."""

    def values() -> dict[str, Any]:
        extents = _extents(pages)
        new = [rows.to_row(one.page) | extent for one, extent in zip(pages, extents, strict=True)]
        by_page = zip((extent["place"] for extent in extents), map(_all, pages), strict=True)
        return _NEW.values(new) | passages.values(store, by_page, len(pages)) | {"to_do": to_do}

    is_small = sum(len(one.shown) for one in pages) <= _FEW_PASSAGES
    return values() if is_small else await asyncio.to_thread(values)


@cache
def _statement(extension: str | None) -> str:
    return f"{inserting(extension)} {NEW_JOBS}"


def inserting(extension: str | None, **instead: str) -> str:
    """The parts of a WITH clause that follow `first`. `instead` has other SQL for some columns."""
    new_pages = f"""
        new_pages AS (
            INSERT INTO pages (
                owner, number, first_passage, passages, tokens, analyser, {", ".join(rows.TYPES)}
            )
            SELECT $owner, first.number + place, first.number + place, passages, tokens, analyser,
                   {", ".join((rows.VALUES | instead).values())}
            FROM first, {_NEW.table}
            RETURNING number, summary
        ),
    """
    return passages.adding("first.number + page", extension, new_pages)


async def update(store: Store, pages: Mapping[int, Page]) -> None:
    """Rewrite the rows of the pages with these numbers. What was derived from them stays."""
    changed = await asyncio.to_thread(
        lambda: [rows.to_row(page) | {"number": number} for number, page in pages.items()]
    )
    await _set(store, _CHANGED, changed, ", ".join(rows.TYPES), ", ".join(rows.VALUES.values()))


async def reindex(store: Store, pages: Mapping[int, Analysis]) -> None:
    """Give the pages with these numbers new passages. Needs `owners.lock_for_deletion`.

    A passage whose text stays the same keeps its vectors, and the others are queued for theirs.
    """
    numbers = list(pages)
    first = await passages.add(store, [(number, _all(one)) for number, one in pages.items()])
    await vectors.pass_on(store, numbers, first)
    await passages.remove(store, numbers, below=first)
    extents = [
        extent | {"number": number, "place": first + extent["place"]}
        for number, extent in zip(pages, _extents(pages.values()), strict=True)
    ]
    new = "new.place, new.passages, new.tokens, new.analyser"
    await _set(store, _REBUILT, extents, "first_passage, passages, tokens, analyser", new)
    await claims.enqueue(store, "vectors", numbers)


async def _set(
    store: Store, table: Rows, changed: list[dict[str, Any]], columns: str, values: str
) -> None:
    statement = f"""
        UPDATE pages SET ({columns}) = (SELECT {values} FROM {table.table})
        WHERE owner = $owner AND number = $number
    """
    await store.each(statement, [table.values([row]) | row for row in changed])


def _all(analysis: Analysis) -> list[Passage]:
    return [*analysis.shown, *analysis.derived]


def _extents(pages: Iterable[Analysis]) -> list[dict[str, int]]:
    """Where each page's passages start among those of the batch, and what its shown ones weigh."""
    pages = list(pages)
    places = accumulate((passages.numbers_taken(_all(one)) for one in pages), initial=0)
    return [
        {
            "place": place,
            "passages": len(one.shown),
            "tokens": sum(passage.tokens for passage in one.shown),
            "analyser": one.version,
        }
        for one, place in zip(pages, places, strict=False)
    ]
