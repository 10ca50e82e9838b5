"""Storing one page in one statement, if nothing that is stored or forgotten bears on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from app.domain.limits import MAX_WHOLE
from app.domain.passages import Analysis, JobKind
from app.repository.pages import order, writing
from app.repository.store import Store


@dataclass(frozen=True)
class Conditions:
    """What the owner must not have, beside the page's key, and how the page is placed."""

    tombstones: Sequence[bytes]
    # No page was said at one of these times, and none has a mark with this prefix.
    times: Sequence[datetime] = ()
    question: str | None = None
    # So many of the conversation's last pages are read. None may be a turn with no mark.
    recent: int = 0
    # The page follows the newest of them whose mark has this prefix. Its mark is then `mark_form`,
    # filled in with the hash of that page's history and its own `words`.
    scope: str | None = None
    mark_form: str | None = None
    words: str | None = None
    # It gets the next turn's number.
    is_counted: bool = False


# A statement that waits for the owner's row still reads the other tables as they were before. Each
# change to them makes a new version of that row, so the `xmin` tells whether any came meanwhile.
_FIRST = f"""
    WITH recent AS (
        SELECT number, mark, turn_number, kind, document_id FROM pages
        WHERE owner = $owner AND conversation_id = $conversation_id
        ORDER BY {order.place("pages", "DESC")} LIMIT $recent
    ),
    last AS (SELECT * FROM recent WHERE starts_with(mark, $scope) ORDER BY number DESC LIMIT 1),
    first AS (
        UPDATE owners SET pages = pages + $pages, passages = passages + $passages,
                          terms = terms + $terms, next_passage = next_passage + $numbers
        WHERE owner = $owner AND xmin = (SELECT xmin FROM owners WHERE owner = $owner)
        AND NOT EXISTS (
            SELECT FROM recent WHERE kind = 'turn' AND mark IS NULL AND document_id IS NULL
            UNION ALL
            SELECT FROM pages WHERE owner = $owner AND idempotency_key = $key
            UNION ALL
            SELECT FROM pages WHERE owner = $owner AND mark >= $question AND mark < $question || '~'
            UNION ALL
            SELECT FROM unnest($times::timestamptz[]) AS time,
            LATERAL (SELECT FROM pages WHERE owner = $owner AND said_at = time OFFSET 0) AS page
            UNION ALL
            SELECT FROM unnest($tombstones::bytea[]) AS wanted,
            LATERAL (SELECT FROM tombstones WHERE owner = $owner AND digest = wanted OFFSET 0) AS t
        )
        RETURNING next_passage - $numbers AS number
    )
"""
# As `Mark.after` has it.
_HISTORY = "left(encode(sha256(convert_to(split_part(mark, ':', 5) || $words, 'UTF8')), 'hex'), 24)"
_MARK = f"coalesce((SELECT format($mark_form, {_HISTORY}) FROM last), new.mark)"
_TURN_NUMBER = f"""
    CASE WHEN NOT $is_counted THEN new.turn_number ELSE coalesce(
        (SELECT least(coalesce(turn_number, 0), {MAX_WHOLE - 1}) + 1 FROM last), 0
    ) END
"""


async def insert_if(
    store: Store, analysis: Analysis, conditions: Conditions, to_do: Sequence[JobKind]
) -> bool:
    """False, with nothing stored, if a condition fails, or the owner is new or changes meanwhile.

    It is not for Citus, which cannot run it as one statement.
    """
    page = analysis.page
    first = await store.rows(
        _statement(store.extension),
        **await writing.laid_out(store, [analysis], to_do),
        **vars(conditions),
        conversation_id=page.conversation_id or "",
        key=page.idempotency_key,
    )
    return bool(first)


@cache
def _statement(extension: str | None) -> str:
    inserting = writing.inserting(extension, mark=_MARK, turn_number=_TURN_NUMBER)
    return f"{_FIRST}, {inserting}, new_jobs AS ({writing.NEW_JOBS}) TABLE first"
