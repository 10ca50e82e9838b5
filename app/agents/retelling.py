"""Telling what is new in a conversation that is sent again.

A retained page carries its mark in its idempotency key, so nothing of it outlives the page.
"""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self
from uuid import uuid4

from app.models import Turn

# A transcript's instructions to its model are kept as a call of this name.
SYSTEM = "system"


class Mark(NamedTuple):
    # A hash of the turn, and one of the conversation up to and including it.
    words: str
    history: str

    @classmethod
    def of_key(cls, key: str | None) -> Self:
        match (key or "").split(":"):
            case ["retained", words, history, _]:
                return cls(words, history)
        return cls("", "")

    @property
    def words_prefix(self) -> str:
        return f"retained:{self.words}:"

    @property
    def prefix(self) -> str:
        return f"{self.words_prefix}{self.history}:"

    def new_key(self) -> str:
        return self.prefix + uuid4().hex[-12:]


def marks(turns: Iterable[Turn], *, named: bool, history: str = "") -> list[Mark]:
    """Stored, so what goes into them must never change.

    With no name to tell conversations apart, tags do. Instructions are left out there, as they
    may differ on every run of one conversation.
    """
    found = []
    for turn in turns:
        calls = [vars(call) for call in turn.tool_calls if named or call.tool_name != SYSTEM]
        scope = None if named else [sorted(turn.tags), turn.conversation_id]
        time = turn.said_at and turn.said_at.timestamp()
        words = _hash(json.dumps([turn.user_message, turn.assistant_message, calls, time, scope]))
        history = _hash(history + words)
        found.append(Mark(words, history))
    return found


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


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
