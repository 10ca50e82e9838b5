"""Conversations kept as trees, where an edit or a regenerated reply starts a branch."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from app.history.pairing import pair
from app.history.turns import Message, Repeats, Skipped, Turn

ABANDONED = "messages on abandoned branches"


def branch_to(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """The nodes from the root down to this leaf."""
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))


def turns_of(
    messages: Iterable[Message], conversation_id: str, began: datetime | None, skipped: Skipped
) -> list[Turn]:
    """One branch's turns, numbered and keyed. A turn with no time takes the one before it."""
    turns = list(pair(messages, skipped))
    skipped.add("empty conversations", not turns)
    repeats, time = Repeats(), began
    for number, turn in enumerate(turns, 1):
        turn.timestamp = time = turn.timestamp or time
        turn.conversation_id, turn.turn_number = conversation_id, number
        repeats.keyed(turn)
    return turns
