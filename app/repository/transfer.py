"""What exporting and importing ask of the database."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from app.models import JobKind, NewPage, Page, Passage, Turn
from app.repository import writing
from app.repository.database import Connection, owner_key, to_json
from app.repository.pages import COLUMNS, PAGE_BYTES, from_row


@dataclass(frozen=True)
class Profile:
    """What is kept of an owner beside its pages."""

    owner_id: str
    display_name: str | None = None
    mission: str | None = None
    disposition: Mapping[str, int] | None = None


@dataclass(frozen=True)
class Entry:
    page: Page
    # The other pages that its abstract drew on. Forgetting one of them drops the abstract.
    sources: Sequence[UUID]


async def freeze(connection: Connection) -> None:
    """Let the transaction that has just begun see one moment throughout."""
    await connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")


async def profile(connection: Connection, owner_id: str) -> Profile:
    row = await connection.fetchrow(
        "SELECT display_name, mission, disposition FROM owners WHERE owner = $1",
        owner_key(owner_id),
    )
    if row is None:
        return Profile(owner_id)
    return Profile(owner_id, row[0], row[1], row[2] and json.loads(row[2]))


async def fill_profile(connection: Connection, new: Profile) -> None:
    """What the owner already has stays."""
    await connection.execute(
        """
        UPDATE owners SET display_name = coalesce(display_name, $2),
                          mission = coalesce(mission, $3),
                          disposition = coalesce(disposition, $4)
        WHERE owner = $1
        """,
        owner_key(new.owner_id),
        new.display_name,
        new.mission,
        None if new.disposition is None else to_json(new.disposition),
    )


async def sizes(
    connection: Connection, owner_id: str, after: int, limit: int
) -> list[tuple[int, int]]:
    """The numbers and bytes of the pages that arrived after this one."""
    rows = await connection.fetch(
        f"""
        SELECT number, {PAGE_BYTES} FROM pages
        WHERE owner = $1 AND number > $2 ORDER BY number LIMIT $3
        """,
        owner_key(owner_id),
        after,
        limit,
    )
    return [(number, size) for number, size in rows]


async def rows_between(connection: Connection, owner_id: str, first: int, last: int) -> list[Any]:
    """For `entry`, in order of arrival."""
    return await connection.fetch(
        f"""
        SELECT {COLUMNS}, ARRAY(
            SELECT (SELECT id FROM pages AS earlier WHERE owner = $1 AND number = source)
            FROM abstract_sources WHERE owner = $1 AND page = pages.number ORDER BY source
        ) AS sources
        FROM pages WHERE owner = $1 AND number BETWEEN $2 AND $3 ORDER BY number
        """,
        owner_key(owner_id),
        first,
        last,
    )


def entry(owner_id: str, row: Any) -> Entry:
    return Entry(from_row(owner_id, row), row["sources"])


def digest(turn: Turn) -> bytes:
    return hashlib.sha256((turn.user_message + turn.assistant_message).encode()).digest()


async def digests(
    connection: Connection, owner_id: str, page_ids: Sequence[UUID]
) -> dict[UUID, bytes]:
    """The `digest` of each of these pages that is stored."""
    rows = await connection.fetch(
        """
        SELECT wanted, page.digest FROM unnest($2::uuid[]) AS wanted, LATERAL (
            SELECT sha256(convert_to(user_message || assistant_message, 'UTF8')) AS digest
            FROM pages WHERE owner = $1 AND id = wanted LIMIT 1
        ) AS page
        """,
        owner_key(owner_id),
        page_ids,
    )
    return dict(rows)


async def link_sources(
    connection: Connection, owner_id: str, links: Sequence[tuple[UUID, UUID]]
) -> list[tuple[UUID, UUID]]:
    """Record pairs of a page and its source. Returns those whose source is not stored."""
    rows = await connection.fetch(
        """
        WITH links AS MATERIALIZED (
            SELECT page_id, source_id,
                   (SELECT number FROM pages WHERE owner = $1 AND id = page_id) AS page,
                   (SELECT number FROM pages WHERE owner = $1 AND id = source_id) AS source
            FROM unnest($2::uuid[], $3::uuid[]) AS link (page_id, source_id)
        ),
        linked AS (
            INSERT INTO abstract_sources (owner, page, source)
            SELECT $1, page, source FROM links WHERE source IS NOT NULL ON CONFLICT DO NOTHING
        )
        SELECT page_id, source_id FROM links WHERE source IS NULL
        """,
        owner_key(owner_id),
        [page_id for page_id, _ in links],
        [source_id for _, source_id in links],
    )
    return [(page_id, source_id) for page_id, source_id in rows]


async def insert_with_abstracts(
    connection: Connection,
    owner_id: str,
    pages: Sequence[tuple[NewPage, Sequence[Passage]]],
    to_do: Sequence[JobKind],
) -> None:
    """Store each page with its abstract's passages. Needs a transaction.

    It leaves what `writing.add_abstract` would, but writes the keyword index once for all of them.
    """
    whole = [replace(new, passages=[*new.passages, *more]) for new, more in pages]
    await writing.insert_pages(connection, owner_id, whole, to_do)
    # A page's counts are of its own passages alone.
    rows = [
        (
            owner_key(owner_id),
            new.page.id,
            len(new.passages),
            sum(passage.tokens for passage in new.passages),
            abstract.summary,
            abstract.headers,
            abstract.model,
        )
        for new, _ in pages
        if (abstract := new.page.abstract)
    ]
    await connection.executemany(
        """
        WITH written AS (
            UPDATE pages SET passages = $3, tokens = $4, summary = $5, headers = $6,
                             abstract_model = $7
            WHERE owner = $1 AND id = $2 RETURNING number
        )
        DELETE FROM jobs WHERE owner = $1 AND page = (TABLE written) AND kind = 'abstract'
        """,
        rows,
    )
