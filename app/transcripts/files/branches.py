"""Conversations kept as trees, where an edit or a regenerated reply starts a branch."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from app.transcripts.files.keys import Repeats, Turn, pages_of
from app.transcripts.files.report import Skipped
from app.transcripts.messages import Entry

ABANDONED = "messages on abandoned branches"


def open_branch(
    leaf: str | None, parents: Mapping[str, str | None], times: Mapping[str, Any]
) -> list[str]:
    """The nodes from the root down to this leaf. With none named, to the one written last."""
    if leaf not in parents:
        inner = set(parents.values())
        leaves = (name for name in reversed(list(parents)) if name not in inner)
        leaf = max(leaves, key=times.__getitem__, default=None)
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))


def turns_of(
    messages: Iterable[Entry], conversation_id: str, began: datetime | None, skipped: Skipped
) -> list[Turn]:
    """One branch's turns, numbered and keyed. A turn with no time takes the one before it."""
    turns = list(map(Turn.of, pages_of(messages, skipped)))
    skipped.add("empty conversations", not turns)
    repeats, time = Repeats(), began
    for number, turn in enumerate(turns, 1):
        turn.timestamp = time = turn.timestamp or time
        turn.conversation_id, turn.turn_number = conversation_id, number
        repeats.keyed(turn)
    return turns
