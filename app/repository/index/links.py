"""What some passages may not be shown without: the turns beside them, and later changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from app.domain.filters import Filter
from app.domain.passages import Part
from app.repository.index import excerpts
from app.repository.index.excerpts import Excerpt, PageKey
from app.repository.index.statements import ALL
from app.repository.pages import order
from app.repository.pages.filters import Where
from app.repository.selects import Result, Select
from app.text.splitting import QUESTION_MARKS

# A message with less chance of correcting anything is not compared.
LEAST_CORRECTION = 0.15
CLEAR_CORRECTION = 0.7
# A turn that opens with more characters than this is no short answer.
SHORT_CHARS = 100
# A fact may change many times. So many of its latest changes come with it.
MAX_CORRECTIONS = 3

CHANGES, BESIDE = Select("TABLE changes"), Select("TABLE beside")
# The numbers of all the passages that those two name.
NUMBERS = "SELECT number FROM changes UNION SELECT number FROM beside"


class Change(NamedTuple):
    earlier: str
    # The later statement, and the passage that holds it.
    later: str
    source: Excerpt


@dataclass
class Links:
    # By owner and number, the passages whose links have been read.
    known: set[tuple[str, int]] = field(default_factory=set)
    # For a page, each of its statements with its latest changes.
    changes: dict[PageKey, list[Change]] = field(default_factory=dict)
    # The end of the turn before a page, and the start of the turn after it.
    before: dict[PageKey, Excerpt] = field(default_factory=dict)
    after: dict[PageKey, Excerpt] = field(default_factory=dict)

    def add(self, other: "Links") -> None:
        self.known |= other.known
        self.changes |= other.changes
        self.before |= other.before
        self.after |= other.after


def clauses(wanted: Filter) -> Select:
    """For a recursive WITH clause, in which `found` has excerpts, each with its `previous_page`.

    Turns with no conversation's id are neighbours only within an hour. A turn is read only if it
    may correct the one before it, or if the earlier of the two asks something.
    Each statement is visited once, however many of those found it changed.
    """
    where = Where(wanted)
    are_neighbours = f"""{where.sql} AND pages.kind = 'turn' AND (
        here.conversation_id <> '' OR
        greatest(pages.said_at - here.said_at, here.said_at - pages.said_at) < '1 hour'
    )"""
    # Sorted by `number DESC`, a page's passages would be looked for among all of the owner's.
    return Select(
        f"""
        changed (id) AS (
            SELECT seed.id FROM (SELECT DISTINCT first_passage FROM found) AS pages,
            LATERAL (SELECT * FROM {ALL} AND passage = first_passage OFFSET 0) AS seed,
            LATERAL ({_later_than("seed.id")} LIMIT 1) AS links
            UNION
            SELECT later FROM changed, LATERAL ({_later_than("changed.id")} OFFSET 0) AS links
        ),
        changes AS MATERIALIZED (
            SELECT one.said_at, one.page, one.place, one.id, one.text, shown.number,
                   (one.passage IN (SELECT first_passage FROM found)) IS TRUE AS is_found,
                   ARRAY({_later_than("one.id")}) AS later
            FROM changed, LATERAL (SELECT * FROM {ALL} AND id = changed.id OFFSET 0) AS one
            LEFT JOIN LATERAL (
                SELECT passage.number FROM {excerpts.HOLDING}
                WHERE one.kind <> 'forget' AND {where.passes("one.page")} OFFSET 0
            ) AS shown ON true
        ),
        turns AS (
            SELECT page AS number, conversation_id, said_at, turn_number, {_asks("text")} AS asks
            FROM found WHERE kind = 'turn'
            UNION ALL
            SELECT number, conversation_id, said_at, turn_number, false
            FROM (
                SELECT page FROM changes WHERE number IS NOT NULL EXCEPT SELECT page FROM found
            ) AS later,
            LATERAL (SELECT * FROM pages WHERE owner = $owner AND number = page OFFSET 0) AS here
            WHERE kind = 'turn'
        ),
        beside AS MATERIALIZED (
            SELECT last.number, here.page, -1 AS step FROM found AS here, LATERAL (
                SELECT * FROM (
                    SELECT number, text FROM passages WHERE owner = $owner AND page = previous_page
                    AND part <= {Part.ASSISTANT:d} ORDER BY -number LIMIT 1
                ) AS last
                WHERE here.correction >= {CLEAR_CORRECTION}::real OR {_asks("last.text")} OFFSET 0
            ) AS last, LATERAL (
                SELECT * FROM pages WHERE owner = $owner AND number = previous_page OFFSET 0
            ) AS pages
            WHERE here.kind = 'turn' AND here.number = here.first_passage AND {are_neighbours}
            UNION ALL
            SELECT next.number, here.number, 1 FROM turns AS here,
            LATERAL (SELECT * {order.AFTER} LIMIT 1) AS pages, LATERAL (
                SELECT * FROM passages WHERE owner = $owner AND number = pages.first_passage
                AND page = pages.number AND part <= {Part.ASSISTANT:d} OFFSET 0
            ) AS next
            WHERE {are_neighbours} AND (
                correction >= {LEAST_CORRECTION}::real
                OR asks AND coalesce(replies[1], length(text)) <= {SHORT_CHARS}
            )
        )
        """,
        where.values,
    ).named("links")


def of(owner_id: str, changes: Result, beside: Result, sources: Mapping[int, Excerpt]) -> Links:
    """From the rows of `CHANGES` and `BESIDE`, and the passages by number."""
    links = Links()
    # For each statement, the latest that may be shown of itself and all that changed it.
    latest: dict[UUID, list[int]] = {}
    newest_first = sorted(changes, reverse=True)
    for at, (_, page, _, own, text, number, is_found, later) in enumerate(newest_first):
        places = sorted({x for one in later for x in latest.get(one, ())})[:MAX_CORRECTIONS]
        latest[own] = places if number is None else [*places, at][:MAX_CORRECTIONS]
        for *_, words, holder, _, _ in (newest_first[x] for x in places if is_found):
            change = Change(text, words, sources[holder])
            links.changes.setdefault((owner_id, page), []).append(change)
    for number, page, step in beside:
        (links.before if step < 0 else links.after)[owner_id, page] = sources[number]
    return links


def _later_than(statement: str) -> str:
    return f"""
        SELECT later FROM statement_links
        WHERE owner = $owner AND earlier = {statement} AND effect <> 'repeats'
    """


def _asks(text: str) -> str:
    tests = " OR ".join(f"""{text} COLLATE "C" LIKE '%{mark}%'""" for mark in QUESTION_MARKS)
    return f"({tests})"
