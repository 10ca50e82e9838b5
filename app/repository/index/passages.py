"""Adding and removing passages, each with its keyword entries and its share of the counts."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from app.domain.limits import MAX_WHOLE
from app.domain.passages import Part, Passage
from app.repository.index import bm25_extensions, postings
from app.repository.store import Rows, Store

_NEW = Rows(
    "passage",
    place="integer",
    page="integer",
    part="smallint",
    label="text",
    text="text",
    tokens="integer",
    length="integer",
    terms="text",
    counts="bytea",
    likeness="bigint",
    replies="text",
    correction="real",
)

# Counting passages into the owner's row locks it, and hands out their numbers.
_COUNT = """
    INSERT INTO owners (owner, name, pages, passages, terms, next_passage)
    VALUES ($owner, $name, $pages, $passages, $terms, $numbers)
    ON CONFLICT (owner) DO UPDATE SET
        pages = owners.pages + excluded.pages,
        passages = owners.passages + excluded.passages,
        terms = owners.terms + excluded.terms,
        next_passage = owners.next_passage + excluded.next_passage
    RETURNING next_passage - $numbers AS number
"""


async def run_adding(store: Store, statement: str, values: dict[str, Any]) -> Any:
    """Run a statement that opens with `adding`. Returns its first value."""
    if not store.is_sharded:
        return await store.value(f"WITH first AS ({_COUNT}), {statement}", **values)
    # Citus would send a result that other parts read to every node. Its work is in a transaction.
    first = await store.value(_COUNT, **values)
    counted = "WITH first AS NOT MATERIALIZED (SELECT $first::integer AS number)"
    return await store.value(f"{counted}, {statement}", first=first, **values)


@cache
def adding(page: str, extension: str | None, new_pages: str = "") -> str:
    """The parts of a WITH clause that store `values`, from the number `first.number` on.

    Citus runs them one by one, so `new_pages` comes before the rows that refer to it.
    """
    clause = f"""
        {new_pages}
        new_passages AS (
            INSERT INTO passages (
                owner, number, page, part, label, text, tokens, terms, likeness, replies, correction
            )
            SELECT $owner, first.number + place, {page}, part, label, text, tokens, length,
                   likeness, string_to_array(replies, ' ')::smallint[], correction
            FROM first, {_NEW.table} RETURNING 1
        ),
        new_entries AS NOT MATERIALIZED (
            SELECT $owner AS owner, first.number + place AS passage, part, term,
                   get_byte(counts, at::integer - 1) AS count, length
            FROM first, {_NEW.table},
                string_to_table(terms, ' ') WITH ORDINALITY AS each (term, at)
        ),
        new_postings AS ({postings.APPEND})
    """
    if extension:
        clause += f", new_texts AS ({bm25_extensions.appending(extension, 'TABLE new_entries')})"
    return clause


def values(
    store: Store, by_page: Iterable[tuple[int, Sequence[Passage]]], new_pages: int = 0
) -> dict[str, Any]:
    """For `adding`. Each page takes up `numbers_taken` places, in order."""
    rows, start = [], 0
    for page, passages in by_page:
        rows += [
            vars(passage) | {"place": place, "page": page, "length": sum(passage.counts)}
            for place, passage in enumerate(passages, start)
        ]
        start += numbers_taken(passages)
    return _NEW.values(rows) | {
        "name": store.owner_id,
        "pages": new_pages,
        "passages": len(rows),
        "terms": sum(row["length"] for row in rows),
        "numbers": start,
    }


def numbers_taken(passages: Sequence[Passage]) -> int:
    """A page with nothing to search still needs a number."""
    return max(len(passages), 1)


async def add(store: Store, by_page: Iterable[tuple[int, Sequence[Passage]]]) -> int:
    """To pages that are stored. Returns the first passage's number."""
    statement = f"{adding('page', store.extension)} TABLE first"
    laid_out = await asyncio.to_thread(values, store, by_page)
    return int(await run_adding(store, statement, laid_out))


async def remove(
    store: Store, pages: Sequence[int], parts: Iterable[Part] = Part, below: int = MAX_WHOLE
) -> None:
    """Foreign keys take their vectors. The caller holds `owners.lock_for_deletion`."""
    wanted = {"parts": list(parts), "below": below}
    gone = await store.each(
        """
        DELETE FROM passages WHERE owner = $owner AND page = $page
        AND part = ANY($parts) AND number + 0 < $below RETURNING number, terms
        """,
        (wanted | {"page": page} for page in pages),
    )
    await store.run(
        """
        UPDATE owners SET passages = passages - $gone, terms = terms - $terms WHERE owner = $owner
        """,
        gone=len(gone),
        terms=sum(terms for _, terms in gone),
    )
    await postings.remove(store, [number for number, _ in gone])
