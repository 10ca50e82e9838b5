"""Storing pages and abstracts, each with its passages, keyword entries and to-do entries."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

from app.models import Abstract, JobKind, NewPage, Passage
from app.repository import bm25_extensions, jobs, postings
from app.repository.database import Connection, owner_key, to_json

# Rows for a batch of more passages than this are laid out off the event loop.
_FEW_PASSAGES = 32

# Counts the new passages into the owner's row, which locks it and gives them their numbers.
_INDEX = f"""
    first AS (
        INSERT INTO owners (owner, name, pages, passages, terms, next_passage)
        VALUES ($1, $2, $3, $4, $5, $4)
        ON CONFLICT (owner) DO UPDATE SET
            pages = owners.pages + excluded.pages,
            passages = owners.passages + excluded.passages,
            terms = owners.terms + excluded.terms,
            next_passage = owners.next_passage + excluded.passages
        RETURNING next_passage - $4 AS number
    ),
    new_passages AS (
        INSERT INTO passages (owner, number, page, role, tokens, terms, text)
        SELECT $1, first.number + place - 1, {{page}}, role, tokens, length, text
        FROM first, unnest($6::smallint[], $7::integer[], $8::integer[], $9::integer[], $10::text[])
            WITH ORDINALITY AS new (role, length, page, tokens, text, place)
    ),
    new_entries AS NOT MATERIALIZED (
        SELECT $1 AS owner, first.number + place::integer - 1 AS passage, role, term,
               get_byte(counts, at::integer - 1) AS count, length
        FROM first, unnest($6, $7, $11::text[], $12::bytea[])
                WITH ORDINALITY AS new (role, length, terms, counts, place),
            string_to_table(terms, ' ') WITH ORDINALITY AS each (term, at)
    ),
    new_postings AS ({postings.APPEND}),
    for_extension AS ({bm25_extensions.APPEND.format(entries="TABLE new_entries")})
"""

_INSERT_PAGES = f"""
    WITH {_INDEX.format(page="first.number + page")},
    new_pages AS (
        INSERT INTO pages (
            owner, number, passages, tokens, id, said_at, stored_at, turn_number, conversation_id,
            document_id, idempotency_key, fingerprint, tags, metadata, user_message,
            assistant_message, tool_calls
        )
        SELECT $1, first.number + place, passages, tokens, id, said_at, stored_at, turn_number,
               conversation_id, document_id, key, fingerprint,
               ARRAY(SELECT json_array_elements_text(tags)), metadata, said, reply, tool_calls
        FROM first, unnest(
            $14::integer[], $15::integer[], $16::integer[], $17::uuid[], $18::timestamptz[],
            $19::timestamptz[], $20::integer[], $21::text[], $22::text[], $23::text[],
            $24::bytea[], $25::json[], $26::json[], $27::text[], $28::text[], $29::json[]
        ) AS new (
            place, passages, tokens, id, said_at, stored_at, turn_number, conversation_id,
            document_id, key, fingerprint, tags, metadata, said, reply, tool_calls
        )
        RETURNING number
    )
    INSERT INTO jobs (owner, page, kind)
    SELECT $1, number, kind FROM new_pages, unnest($13::text[]) AS kind
"""

_ADD_ABSTRACT = f"""
    WITH {_INDEX.format(page="page")}
    UPDATE pages SET summary = $14, headers = $15, abstract_model = $16
    WHERE owner = $1 AND number = $13
"""


async def insert_pages(
    connection: Connection, owner_id: str, pages: Sequence[NewPage], to_do: Sequence[JobKind]
) -> None:
    """One statement, so it is atomic with or without a transaction around it."""
    if sum(len(new.passages) for new in pages) <= _FEW_PASSAGES:
        arguments = _page_arguments(owner_id, pages, to_do)
    else:
        arguments = await asyncio.to_thread(_page_arguments, owner_id, pages, to_do)
    await connection.execute(_INSERT_PAGES, *arguments)


async def add_abstract(
    connection: Connection,
    owner_id: str,
    page_id: UUID,
    abstract: Abstract,
    passages: Sequence[Passage],
) -> None:
    """Index an abstract, unless its page is gone or has one. Needs `owners.lock_for_deletion`."""
    page = await connection.fetchval(
        "SELECT number FROM pages WHERE owner = $1 AND id = $2 AND summary IS NULL",
        owner_key(owner_id),
        page_id,
    )
    if page is None:
        return
    await connection.execute(
        _ADD_ABSTRACT,
        *_index_arguments(owner_id, passages, [page] * len(passages), new_pages=0),
        page,
        abstract.summary,
        abstract.headers,
        abstract.model,
    )
    await jobs.extend(connection, owner_id, "vectors", page)


async def find_keys(
    connection: Connection, owner_id: str, keys: Sequence[str]
) -> dict[str, tuple[UUID, bytes]]:
    """The page and fingerprint stored under each of these idempotency keys."""
    rows = await connection.fetch(
        """
        SELECT key, page.* FROM unnest($2::text[]) AS key, LATERAL (
            SELECT id, fingerprint FROM pages WHERE owner = $1 AND idempotency_key = key LIMIT 1
        ) AS page
        """,
        owner_key(owner_id),
        keys,
    )
    return {key: (page_id, fingerprint) for key, page_id, fingerprint in rows}


def _page_arguments(owner_id: str, pages: Sequence[NewPage], to_do: Sequence[str]) -> list[Any]:
    passages: list[Passage] = []
    page_of_passage: list[int] = []
    rows = []
    for new in pages:
        rows.append((len(passages), *_page_row(new)))
        page_of_passage += [len(passages)] * len(new.passages)
        passages += new.passages
    index = _index_arguments(owner_id, passages, page_of_passage, new_pages=len(pages))
    return [*index, to_do, *zip(*rows, strict=True)]


def _page_row(new: NewPage) -> tuple[Any, ...]:
    page, turn = new.page, new.page.turn
    return (
        len(new.passages),
        sum(passage.tokens for passage in new.passages),
        page.id,
        page.said_at,
        page.stored_at,
        turn.turn_number,
        turn.conversation_id or "",
        turn.document_id,
        turn.idempotency_key,
        new.fingerprint,
        to_json(turn.tags),
        to_json(turn.metadata),
        turn.user_message,
        turn.assistant_message,
        to_json([asdict(call) for call in turn.tool_calls]),
    )


def _index_arguments(
    owner_id: str, passages: Sequence[Passage], pages: Sequence[int], *, new_pages: int
) -> list[Any]:
    lengths = [sum(passage.counts) for passage in passages]
    return [
        owner_key(owner_id),
        owner_id,
        new_pages,
        len(passages),
        sum(lengths),
        [passage.role for passage in passages],
        lengths,
        pages,
        [passage.tokens for passage in passages],
        [passage.text for passage in passages],
        [passage.terms for passage in passages],
        [passage.counts for passage in passages],
    ]
