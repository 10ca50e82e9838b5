"""An owner's pages counted by time, by conversation and by document, as the API gives them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from app.domain.filters import Filter
from app.repository.pages import order
from app.repository.pages.filters import Where
from app.repository.store import Store

Unit = Literal["minute", "hour", "day", "week", "month", "year"]
OPENING_CHARS = 120


@dataclass
class TimelinePeriod:
    start: datetime
    end: Annotated[datetime, Field(description="Not included, like `before`.")]
    page_count: int


@dataclass
class ConversationInfo:
    conversation_id: str
    page_count: int
    first_created_at: datetime
    last_created_at: datetime
    opening: Annotated[str, Field(description="The first words of its first page.")]


@dataclass
class DocumentInfo:
    document_id: str
    title: str | None
    page_count: int
    updated_at: Annotated[datetime, Field(description="When its newest page was stored.")]


async def span(store: Store, wanted: Filter) -> tuple[datetime, datetime] | None:
    """When the first and the last page were said."""
    where = Where(wanted)
    statement = f"SELECT min(said_at), max(said_at) FROM {where.pages}"
    first, last = await store.row(statement, **where.values)
    return (first, last) if first else None


async def periods(store: Store, wanted: Filter, unit: Unit, zone: str) -> list[TimelinePeriod]:
    """The periods that hold any pages, each cut to the filter's range."""
    where = Where(wanted)
    rows = await store.rows(
        f"""
        SELECT greatest(start, $after),
               least(CASE WHEN $unit IN ('minute', 'hour') THEN start + step
                          ELSE (start AT TIME ZONE $zone + step) AT TIME ZONE $zone END,
                     $before, '9999-12-31 23:59:59.999999Z'),
               pages
        FROM (
            SELECT date_trunc($unit, said_at, $zone) AS start, count(*) AS pages
            FROM {where.pages} GROUP BY 1
        ) AS counted, CAST('1 ' || $unit AS interval) AS step
        ORDER BY start
        """,
        unit=unit,
        zone=zone,
        after=wanted.after,
        before=wanted.before,
        **where.values,
    )
    return [TimelinePeriod(*row) for row in rows]


async def documents(store: Store, wanted: Filter, limit: int, after: str) -> list[DocumentInfo]:
    """By id."""
    where = Where(wanted)
    rows = await store.rows(
        f"""
        SELECT document_id, min(title), count(*), max(stored_at)
        FROM {where.pages} AND document_id > $after GROUP BY 1 ORDER BY 1 LIMIT $limit
        """,
        after=after,
        limit=limit,
        **where.values,
    )
    return [DocumentInfo(*row) for row in rows]


async def conversations(
    store: Store, wanted: Filter, limit: int, past: tuple[datetime, str] | None
) -> list[ConversationInfo]:
    """Latest first. `past` is the last time and the id of the conversation to go on from."""
    where = Where(wanted)
    rows = await store.rows(
        f"""
        SELECT *, coalesce((
            SELECT left(concat(said ->> 'speaker' || ': ', said ->> 'text'), {OPENING_CHARS})
            FROM json_array_elements((
                SELECT messages FROM pages
                WHERE owner = $owner AND conversation_id = listed.conversation_id
                AND said_at = first ORDER BY {order.place("pages")} LIMIT 1
            )) AS said
            WHERE said ->> 'role' IN ('user', 'assistant') AND said ->> 'text' <> '' LIMIT 1
        ), '')
        FROM (
            SELECT conversation_id, count(*), min(said_at) AS first, max(said_at) AS last
            FROM {where.pages} AND conversation_id > '' GROUP BY conversation_id
            HAVING {"(max(said_at), conversation_id) < ($last, $id)" if past else "true"}
            -- A document's pages share its id as their conversation, to have neighbours.
            AND NOT EXISTS (
                SELECT FROM pages AS note WHERE note.owner = $owner
                AND note.document_id = pages.conversation_id AND note.kind = 'note'
            )
            ORDER BY last DESC, conversation_id DESC LIMIT $limit
        ) AS listed
        ORDER BY last DESC, conversation_id DESC
        """,
        limit=limit,
        last=past and past[0],
        id=past and past[1],
        **where.values,
    )
    return [ConversationInfo(*row) for row in rows]
