"""Puts a conversation that was saved newest first into time order, on disk if it is long."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TypeVar

from app.domain.errors import InvalidInputError
from app.transcripts.files.keys import Turn
from app.transcripts.messages import Entry

_Item = TypeVar("_Item", Entry, Turn)

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE items (number INTEGER PRIMARY KEY, conversation, time, asks, place, item);
CREATE INDEX by_conversation ON items (conversation, number, time, asks);
CREATE TABLE moves (slot INTEGER PRIMARY KEY, number);
"""
# Among equal times, a file that is newest first may run backwards, forwards, or in no order.
_FALLING_ORDERS = ("number DESC", "time, number", "time, asks DESC, number DESC")
# For a conversation all of one time, as a short one is where times have no seconds.
_LEVEL_ORDERS = ("number", "number DESC")


class Timeline:
    """Holds one run of messages or turns at a time, as only its end shows which way it goes."""

    def __init__(self) -> None:
        # With no name, SQLite uses a temporary file once its small cache is full.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self.share_given = 1.0

    def close(self) -> None:
        self._db.close()

    def in_order(self, placed: Iterable[tuple[str, _Item]]) -> Iterator[_Item]:
        """Takes each item with its place. A conversation's items swap places among themselves."""
        db = self._db
        db.execute("DELETE FROM items")
        db.execute("DELETE FROM moves")
        count = db.executemany("INSERT INTO items VALUES (NULL,?,?,?,?,?)", _rows(placed)).rowcount
        falls, rises = _steps(
            db.execute("SELECT time FROM items WHERE time NOT NULL ORDER BY number")
        )
        if falls:
            backwards = falls > rises and self._pairs_better_backwards()
            for conversation in self._conversations():
                self._settle(conversation, among_falling=backwards)
        for slot, item in db.execute(
            "SELECT slots.number, items.item FROM items AS slots"
            " LEFT JOIN moves ON slot = slots.number"
            " JOIN items ON items.number = coalesce(moves.number, slots.number) ORDER BY 1"
        ):
            self.share_given = slot / count
            yield pickle.loads(item)

    def _pairs_better_backwards(self) -> bool:
        """A file may list its conversations newest first, and yet each one's messages in order."""
        gains = (
            self._breaks(one, "number") - self._breaks(one, "number DESC")
            for one in self._conversations()
        )
        return sum(gains) > 0

    def _conversations(self) -> Iterator[str]:
        return (one for (one,) in self._db.execute("SELECT DISTINCT conversation FROM items"))

    def _settle(self, conversation: str, *, among_falling: bool) -> None:
        falls, rises = _steps(self._timed("time", conversation))
        if falls and not rises:
            self._arrange(conversation, _FALLING_ORDERS)
        elif among_falling and not rises:
            self._arrange(conversation, _LEVEL_ORDERS)
        # Two clocks can date each reply before its question, but then the questions still rise.
        elif falls > rises and _steps(self._timed("time", conversation, "AND asks"))[0]:
            steps = pairwise(self._timed("time, place", conversation))
            place = next(place for (earlier, _), (later, place) in steps if later > earlier)
            raise InvalidInputError(
                f"{place}: the time rises here, in a conversation that is mostly newest first, "
                "so replies cannot be matched to their questions; sort it by time"
            )

    def _arrange(self, conversation: str, orders: Iterable[str]) -> None:
        order = min(orders, key=lambda order: self._breaks(conversation, order))
        slots = self._select("number", conversation, "number")
        numbers = self._select("number", conversation, order)
        moves = (slot + number for slot, number in zip(slots, numbers, strict=True))
        self._db.executemany("INSERT INTO moves VALUES (?, ?)", moves)

    def _breaks(self, conversation: str, order: str) -> int:
        """How often questions and replies fail to take turns, which in the right order is least."""
        asking = (asks for (asks,) in self._select("asks", conversation, order))
        return sum(one == following for one, following in pairwise(chain([False], asking)))

    def _timed(self, what: str, conversation: str, only: str = "") -> sqlite3.Cursor:
        return self._select(what, conversation, "number", f"AND time NOT NULL {only}")

    def _select(self, what: str, conversation: str, order: str, only: str = "") -> sqlite3.Cursor:
        query = f"SELECT {what} FROM items WHERE conversation = ? {only} ORDER BY {order}"
        return self._db.execute(query, [conversation])


def _steps(times: Iterable[tuple[float]]) -> tuple[int, int]:
    """How often the time falls, and how often it rises."""
    falls = rises = 0
    for earlier, later in pairwise(times):
        falls, rises = falls + (later < earlier), rises + (later > earlier)
    return falls, rises


def _rows(placed: Iterable[tuple[str, Entry | Turn]]) -> Iterator[tuple[object, ...]]:
    conversation = time = None
    for place, item in placed:
        asks = isinstance(item, Entry) and item.role == "user"
        # Some logs name the conversation and the time on the question only.
        if isinstance(item, Entry) and not asks:
            item.conversation_id = item.conversation_id or conversation
        if item.conversation_id != conversation:
            conversation, time = item.conversation_id, None
        # In whole seconds, as a reply's time often is where its question's is not.
        own = item.said_at if isinstance(item, Entry) else item.timestamp
        time = int(own.timestamp()) if own else time
        # A system message is often dated by the export, or put first whatever the order.
        aside = isinstance(item, Entry) and item.role == "system"
        yield None if aside else conversation or "", time, asks, place, pickle.dumps(item)
