"""An owner's pages counted by time and by conversation. The counts come from indexes alone."""

from datetime import datetime
from typing import Literal, NamedTuple

from app.models import Filter
from app.repository.database import Connection, owner_key
from app.repository.filters import Arguments, condition

Unit = Literal["minute", "hour", "day", "week", "month", "year"]

OPENING_CHARS = 120


class Period(NamedTuple):
    start: datetime
    end: datetime
    page_count: int


class Conversation(NamedTuple):
    conversation_id: str
    page_count: int
    first_said_at: datetime
    last_said_at: datetime
    opening: str


async def span(
    connection: Connection, owner_id: str, wanted: Filter
) -> tuple[datetime, datetime] | None:
    """When the first and the last page were said."""
    arguments = Arguments([owner_key(owner_id)])
    where = condition(wanted, arguments)
    [(first, last)] = await connection.fetch(
        f"SELECT min(said_at), max(said_at) FROM pages WHERE owner = $1 AND {where}", *arguments
    )
    return (first, last) if first else None


async def periods(
    connection: Connection, owner_id: str, wanted: Filter, unit: Unit
) -> list[Period]:
    """The periods, in UTC, that hold any pages, each cut to the filter's range."""
    arguments = Arguments([owner_key(owner_id), unit, wanted.after, wanted.before])
    rows = await connection.fetch(
        f"""
        SELECT greatest(start AT TIME ZONE 'UTC', $3),
               least((start + ('1 ' || $2)::interval) AT TIME ZONE 'UTC', $4,
                     '9999-12-31 23:59:59.999999Z'),
               pages
        FROM (
            SELECT date_trunc($2, said_at AT TIME ZONE 'UTC') AS start, count(*) AS pages
            FROM pages WHERE owner = $1 AND {condition(wanted, arguments)} GROUP BY 1
        ) AS counted
        ORDER BY start
        """,
        *arguments,
    )
    return [Period(*row) for row in rows]


async def conversations(
    connection: Connection,
    owner_id: str,
    wanted: Filter,
    limit: int,
    past: tuple[datetime, str] | None,
) -> list[Conversation]:
    """Latest first. `past` is the last time and the id of the conversation to go on from."""
    arguments = Arguments([owner_key(owner_id), limit])
    where, beyond = condition(wanted, arguments), "true"
    if past:
        beyond = f"(max(said_at), conversation_id) < ({', '.join(map(arguments.bind, past))})"
    rows = await connection.fetch(
        f"""
        SELECT *, (
            SELECT left(coalesce(nullif(user_message, ''), assistant_message), {OPENING_CHARS})
            FROM pages
            WHERE owner = $1 AND conversation_id = listed.conversation_id AND said_at = first
            ORDER BY coalesce(turn_number, 0), number LIMIT 1
        )
        FROM (
            SELECT conversation_id, count(*), min(said_at) AS first, max(said_at) AS last
            FROM pages WHERE owner = $1 AND conversation_id > '' AND {where}
            GROUP BY conversation_id HAVING {beyond}
            ORDER BY last DESC, conversation_id DESC LIMIT $2
        ) AS listed
        ORDER BY last DESC, conversation_id DESC
        """,
        *arguments,
    )
    return [Conversation(*row) for row in rows]
