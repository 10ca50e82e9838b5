"""Reading what a profile is chosen from, and storing a person's own choices."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from app.domain.filters import EVERYTHING, Filter
from app.domain.statements import MAX_PINNED_CHARS, Effect, Kind, Statement
from app.repository.index.statements import ALL, COLUMNS, WEIGHTIEST, statement
from app.repository.pages.filters import Where
from app.repository.selects import Select, together
from app.repository.store import Store

MAX_PINS = 200
MAX_CANDIDATES = 1_000
_CHOICE = "(here.profile_choices ->> one.text)::boolean"
_CHOSEN_PAGES = "pages WHERE owner = $owner AND profile_choices IS NOT NULL"
# A removal is written to the pages of so many repeats, so that it outlives any one of them.
_REPEATS = 100


class Stored(NamedTuple):
    """As much of a `Statement` as a profile needs, with what is known of its page."""

    id: UUID
    said_at: datetime
    page: int
    place: int
    speaker: str | None
    gist: str
    text: str
    question: str | None
    earlier: str | None
    sources: list[int]
    tokens: int
    message: int
    kind: Kind
    topic: str
    weight: float
    until: datetime | None
    page_id: UUID
    utc_offset: int
    conversation_id: str
    # A person's choice for this line, and for its page.
    choice: bool | None
    page_choice: bool | None
    # The later statements that are linked with it, and what each does to it.
    later: list[UUID] | None
    effects: list[Effect] | None

    @property
    def when(self) -> tuple[datetime, int, int]:
        return self[1:4]


_STORED = ", ".join(f"one.{name}" for name in Stored._fields if name in Statement._fields)


class Pinned(NamedTuple):
    """Words that a person pinned, or the opening of a page that was pinned whole."""

    page: int
    page_id: UUID
    said_at: datetime
    utc_offset: int
    speaker: str | None
    text: str
    is_whole_page: bool


class Sources(NamedTuple):
    """What an owner's profile is chosen from."""

    pins: list[Pinned]
    said: list[Stored]


def selects(wanted: Filter) -> list[Select]:
    return [_select_pins(wanted, 2 * MAX_PINNED_CHARS), _select_statements(wanted)]


def sources(pins: Sequence[Any] = (), said: Sequence[Any] = ()) -> Sources:
    """From the rows of `selects`."""
    return Sources(list(map(Pinned._make, pins)), list(map(Stored._make, said)))


async def read(store: Store, wanted: Filter) -> Sources:
    return sources(*await together(store, selects(wanted)))


async def pinned(store: Store) -> list[Pinned]:
    """With only the first character of a whole page."""
    sql, values = _select_pins(EVERYTHING, 1)
    return sources(await store.rows(sql, **values)).pins


def _select_statements(wanted: Filter) -> Select:
    """The weightiest statements, those of pages with a choice, and all that they are linked to."""
    where = Where(wanted)
    # `IS TRUE` has the planner look pages up in a hash, and not scan them for each statement.
    passes = (
        "true" if wanted == EVERYTHING else f"(page IN (SELECT number FROM {where.pages})) IS TRUE"
    )
    return Select(
        f"""
        WITH RECURSIVE found (id) AS (
            (SELECT id FROM {ALL} AND kind IN ('fact', 'manner') AND {passes} {WEIGHTIEST})
            UNION
            SELECT own.id FROM (
                (SELECT first_passage FROM {_CHOSEN_PAGES} ORDER BY said_at DESC LIMIT $among)
                UNION (SELECT first_passage FROM pages WHERE owner = $owner AND in_profile
                       ORDER BY said_at DESC LIMIT $among)
            ) AS chosen, LATERAL (SELECT id FROM {ALL} AND passage = first_passage OFFSET 0) AS own
            UNION
            SELECT later FROM found, LATERAL (
                SELECT later FROM statement_links
                WHERE owner = $owner AND earlier = found.id OFFSET 0
            ) AS links
        )
        SELECT {_STORED}, here.id, here.utc_offset, here.conversation_id, {_CHOICE},
               here.in_profile, links.later, links.effects
        FROM found, LATERAL (SELECT * FROM {ALL} AND id = found.id OFFSET 0) AS one,
        LATERAL (
            SELECT * FROM pages WHERE owner = $owner AND number = one.page AND {where.sql} OFFSET 0
        ) AS here, LATERAL (
            SELECT array_agg(later) AS later, array_agg(effect) AS effects FROM statement_links
            WHERE owner = $owner AND earlier = one.id
        ) AS links
        """,
        {"among": MAX_CANDIDATES, **where.values},
    )


def _select_pins(wanted: Filter, chars: int) -> Select:
    """Newest first. A whole page gives its owner's first message, or else the first of anyone's."""
    where = Where(wanted)
    return Select(
        f"""
        WITH pins AS (
            (SELECT pages.*, NULL AS words FROM pages WHERE owner = $owner AND in_profile
             AND {where.sql} ORDER BY said_at DESC, number DESC LIMIT $limit)
            UNION ALL
            (SELECT pages.*, choice.key FROM (SELECT * FROM {_CHOSEN_PAGES} OFFSET 0) AS pages,
             jsonb_each(profile_choices) AS choice
             WHERE choice.value = 'true' AND {where.sql}
             ORDER BY said_at DESC, number DESC LIMIT $limit)
        )
        SELECT number, id, said_at, utc_offset, speaker, coalesce(words, opening), words IS NULL
        FROM pins, LATERAL (
            SELECT coalesce(speaker, CASE role WHEN 'assistant' THEN 'Assistant' END) AS speaker,
                   left(text, $chars) AS opening
            FROM ROWS FROM (json_to_recordset(messages) AS (role text, speaker text, text text))
                WITH ORDINALITY AS message (role, speaker, text, place)
            WHERE text ~ '\\S' AND strpos(text, coalesce(words, '')) > 0
            ORDER BY role <> 'user', place LIMIT 1
        ) AS said
        ORDER BY said_at DESC, number DESC, words
        """,
        {"limit": MAX_PINS, "chars": chars, **where.values},
    )


async def repeats(store: Store, one: Statement) -> list[tuple[int, str]]:
    """The pages and words of the newest statements that say the same, and of any with a choice."""
    alike = f"SELECT page, text FROM {ALL} AND md5(gist) = md5($gist)"
    alike += " AND speaker IS NOT DISTINCT FROM $speaker"
    rows = await store.rows(
        f"""
        ({alike} ORDER BY said_at DESC LIMIT {_REPEATS})
        UNION {alike} AND (page IN (SELECT number FROM {_CHOSEN_PAGES})) IS TRUE
        """,
        gist=one.gist,
        speaker=one.speaker,
    )
    return list(map(tuple, rows))


async def choose(store: Store, lines: Sequence[tuple[int, str]], in_profile: bool | None) -> None:
    """For these pages' words. None leaves them to GAM again. Needs `owners.lock_for_deletion`."""
    await store.each(
        """
        UPDATE pages SET profile_choices = nullif(jsonb_strip_nulls(
            coalesce(profile_choices, '{}') || jsonb_build_object($text::text, $choice::boolean)
        ), '{}')
        WHERE owner = $owner AND number = $page
        """,
        ({"page": page, "text": text, "choice": in_profile} for page, text in lines),
    )


async def have_choices(store: Store, pages: Sequence[int]) -> bool:
    return not set(await store.column(f"SELECT number FROM {_CHOSEN_PAGES}")).isdisjoint(pages)


class Request(NamedTuple):
    """A request to forget, with the statements that it was linked to."""

    statement: Statement
    page_id: UUID
    utc_offset: int
    targets: list[Statement]


async def requests_to_forget(store: Store, limit: int) -> list[Request]:
    """Newest first, less those that a person has set aside."""
    rows = await store.rows(
        f"""
        WITH requests AS (
            SELECT one.id AS request, one.said_at, here.id AS page_id, here.utc_offset
            FROM (SELECT * FROM {ALL} AND kind = 'forget' ORDER BY said_at DESC OFFSET 0) AS one,
            LATERAL (
                SELECT * FROM pages WHERE owner = $owner AND number = one.page OFFSET 0
            ) AS here
            -- Another member of a group chat does not speak for the owner.
            WHERE {_CHOICE} IS NOT false AND (one.speaker IS NULL OR here.in_profile IS NOT false)
            LIMIT $limit
        )
        SELECT {COLUMNS}, halfvec_send(point), page_id, utc_offset, request FROM requests, LATERAL (
            SELECT request AS wanted UNION ALL
            SELECT earlier FROM statement_links WHERE owner = $owner AND later = request
        ) AS linked, LATERAL (SELECT * FROM {ALL} AND id = wanted OFFSET 0) AS one
        ORDER BY requests.said_at DESC, request, one.id <> request
        """,
        limit=limit,
    )
    found: list[Request] = []
    for row in rows:
        if (one := statement(row)).id == row["request"]:
            found.append(Request(one, row["page_id"], row["utc_offset"], []))
        else:
            found[-1].targets.append(one)
    return found


async def page_ids(
    store: Store, pages: Sequence[int], passages: Sequence[int]
) -> list[tuple[int, int | None, UUID]]:
    """The number and id of these pages, and of these passages' pages, each with its passage."""
    rows = await store.rows(
        """
        SELECT number, passage, id FROM (
            SELECT unnest($pages::integer[]), NULL::integer UNION ALL
            SELECT (SELECT page FROM passages WHERE owner = $owner AND number = one), one
            FROM unnest($passages::integer[]) AS one
        ) AS wanted (page, passage),
        LATERAL (SELECT * FROM pages WHERE owner = $owner AND number = page OFFSET 0) AS here
        """,
        pages=pages,
        passages=passages,
    )
    return list(map(tuple, rows))
