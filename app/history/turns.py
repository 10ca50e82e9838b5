"""What the readers produce: messages, the turns they pair into, and a tally of the rest."""

import hashlib
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import orjson

from app.errors import InvalidInputError

_MOST_FIELDS_NAMED = 50
# Fields that never hold what was said.
_BOOKKEEPING = ("id", "uuid", "object", "status")

Role = Literal["user", "assistant", "tool", "system"]

ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human", "you", "me", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model", "agent"), "assistant"),
    **dict.fromkeys(("gpt", "chatgpt", "claude"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}


def role_named(name: str) -> Role:
    if role := ROLES.get(name.strip().lower()):
        return role
    raise InvalidInputError(f"the role {name[:40]!r} is not user, assistant, tool or system")


@dataclass(slots=True)
class ToolCall:
    tool_name: str
    arguments: str = ""
    result: str = ""


@dataclass(slots=True)
class Message:
    role: Role
    text: str = ""
    timestamp: datetime | None = None
    conversation_id: str | None = None
    # Each with the id that ties a result to its call, where the format has one.
    calls: list[tuple[str | None, ToolCall]] = field(default_factory=list)
    results: list[tuple[str | None, ToolCall]] = field(default_factory=list)


@dataclass
class Turn:
    user_message: str = ""
    assistant_message: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    timestamp: datetime | None = None
    conversation_id: str | None = None
    turn_number: int | None = None
    idempotency_key: str | None = None
    # False while it waits for the assistant's last word.
    answered: bool = field(default=True, compare=False)

    def body(self) -> dict[str, object]:
        """The turn as `POST /memorize` takes it."""
        return {name: value for name, value in vars(self).items() if name != "answered"}

    def describe(self) -> str:
        opening = (self.user_message or self.assistant_message)[:40]
        within = f" in conversation {self.conversation_id!r}" if self.conversation_id else ""
        return f"the turn that begins {opening!r}{within}"

    def fingerprint(self) -> str:
        """A digest of all that the server compares, so one key never stands for two contents.

        Stored keys depend on it: a change here makes the next import store everything again.
        """
        calls = [(call.tool_name, call.arguments, call.result) for call in self.tool_calls]
        said = (self.user_message, self.assistant_message, calls)
        where = (self.timestamp, self.conversation_id, self.turn_number)
        return hashlib.sha256(orjson.dumps((said, where))).hexdigest()[:32]


class Repeats:
    """Tells equal turns apart by counting them, so that words said twice are kept twice."""

    def __init__(self) -> None:
        self._seen: Counter[int] = Counter()

    def name(self, turn: Turn) -> str:
        fingerprint = turn.fingerprint()
        # There is an entry for every turn, and a small int takes a third of a string's room.
        short = int(fingerprint[:15], 16)
        self._seen[short] += 1
        return f"{fingerprint}-{self._seen[short]}"

    def keyed(self, turn: Turn) -> Turn:
        turn.idempotency_key = f"import-{self.name(turn)}"
        return turn


@dataclass
class Skipped:
    """What an import left out."""

    # On purpose, by reason.
    counts: Counter[str] = field(default_factory=Counter)
    columns: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    # Not on purpose: each names its place and cause.
    problems: list[str] = field(default_factory=list)

    def add(self, reason: str, count: int = 1) -> None:
        if count:
            self.counts[reason] += count

    def add_fields(self, record: Mapping[str, object], used: Container[str]) -> None:
        """Notes the record's other fields that hold something, as it may be text."""
        for name, value in record.items():
            unused = value and name not in used and name not in _BOOKKEEPING
            if unused and name not in self.fields and len(self.fields) < _MOST_FIELDS_NAMED:
                self.fields.append(name)
