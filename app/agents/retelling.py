"""Telling what is new in a conversation that is sent again.

A retained page carries its mark in its idempotency key, so nothing of it outlives the page.
"""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, Self
from uuid import uuid4

from app.models import ToolCall, Turn

# A transcript's instructions to its model, and what stands around its messages, are kept as calls
# of these names.
SYSTEM = "system"
HEADING = "heading"

_TICK = timedelta(microseconds=1)
_SAME_MOMENT = timedelta(seconds=1)


class Mark(NamedTuple):
    """Hashes, from the widest to the narrowest, so that a key is found by any prefix of them."""

    # The tags and the session.
    scope: str = ""
    # The user's message, the whole turn, and the conversation up to and including it.
    question: str = ""
    words: str = ""
    history: str = ""
    # The heading of the transcript that it came in.
    heading: str = ""

    @classmethod
    def of_key(cls, key: str | None) -> Self:
        match (key or "").split(":"):
            case ["retained", scope, question, words, history, heading, _]:
                return cls(scope, question, words, history, heading)
        return cls()

    def prefix(self, through: Literal["scope", "question", "history", "heading"]) -> str:
        return ":".join(["retained", *self[: self._fields.index(through) + 1], ""])

    def new_key(self) -> str:
        return self.prefix("heading") + uuid4().hex[-12:]

    def follows(self, earlier: Self) -> bool:
        return self.history == _hash(earlier.history + self.words)


def marks(turns: Sequence[Turn], *, named: bool, history: str = "") -> list[Mark]:
    """Stored, so what goes into them must never change.

    With no name to tell conversations apart, tags do. Instructions and headings are no part of a
    turn there, as they may differ on every run of one conversation.
    """
    scope = heading = ""
    if not named:
        scope = _hash(json.dumps([sorted(turns[0].tags), turns[0].conversation_id]))
        heading = "".join(_hash(call.result) for call in headings(turns[0]))
    found = []
    for turn in turns:
        calls = [vars(call) for call in (turn.tool_calls if named else _own_calls(turn))]
        time = turn.said_at and turn.said_at.timestamp()
        question = _hash(f"{scope} {time} {turn.user_message}")
        words = _hash(f"{question}{json.dumps(calls)}{turn.assistant_message}")
        history = _hash(history + words)
        found.append(Mark(scope, question, words, history, heading))
    return found


def headings(turn: Turn) -> list[ToolCall]:
    return [call for call in turn.tool_calls if call.tool_name == HEADING and call.result]


def starts_with(turn: Turn, draft: Turn) -> bool:
    """Whether the turn's answer holds all of the draft's, at its start."""
    calls = _own_calls(draft)
    return (
        turn.assistant_message.startswith(draft.assistant_message)
        and _own_calls(turn)[: len(calls)] == calls
    )


def ends_inside_a_word(turn: Turn, draft: Turn) -> bool:
    """As the reply "1" does in "12", of which it need be no draft."""
    end = len(draft.assistant_message)
    seam = turn.assistant_message[end - 1 : end + 1]
    return len(seam) == 2 and seam.isalnum()


def ends_with(turn: Turn, rest: Turn) -> bool:
    """Whether `rest` is the turn's last messages."""
    calls, reply = _own_calls(rest), rest.assistant_message
    return (
        not rest.user_message
        and (not reply or f"\n\n{turn.assistant_message}".endswith(f"\n\n{reply}"))
        and (not calls or _own_calls(turn)[-len(calls) :] == calls)
    )


def is_answered(turn: Turn) -> bool:
    """A turn that uses tools may go on after any reply."""
    return bool(turn.assistant_message) and not _own_calls(turn)


@dataclass(frozen=True)
class Revision:
    """How a document's pages become its new version. All values are places in a list."""

    # The stored page that each unchanged turn keeps.
    kept: dict[int, int]
    added: list[int]
    removed: list[int]


def revise(stored: Sequence[Mark], sent: Sequence[Mark]) -> Revision:
    same_history = {mark: page for page, mark in enumerate(stored)}
    kept = {turn: same_history[mark] for turn, mark in enumerate(sent) if mark in same_history}
    # Everything before such a page was stored once. What is missing there has been forgotten.
    told = max(kept, default=-1) + 1
    # The last page shows as much even if its own turn has changed.
    for turn in range(told, len(sent)) if stored else ():
        if stored[-1].follows(sent[turn]):
            told = turn + 1

    spare: dict[str, deque[int]] = defaultdict(deque)
    for page in sorted(set(range(len(stored))).difference(kept.values())):
        spare[stored[page].words].append(page)
    added = []
    for turn in range(told, len(sent)):
        if pages := spare[sent[turn].words]:
            kept[turn] = pages.popleft()
        else:
            added.append(turn)
    return Revision(kept, added, [page for pages in spare.values() for page in pages])


def in_order(pages: Sequence[tuple[datetime, float]]) -> list[datetime]:
    """Times that make pages list in this order, given each one's time and order of arrival.

    Listings go by those two. Only a page of the same moment as the one before it is moved.
    """
    placed = list(pages[:1])
    for time, arrival in pages[1:]:
        earlier, earlier_arrival = placed[-1]
        if earlier - _SAME_MOMENT < time <= earlier:
            time = earlier + _TICK if arrival < earlier_arrival else earlier
        placed.append((time, arrival))
    return [time for time, _ in placed]


def _own_calls(turn: Turn) -> list[ToolCall]:
    # A real call of such a name has no result, as results are kept apart.
    return [c for c in turn.tool_calls if not (c.tool_name in (SYSTEM, HEADING) and c.result)]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
