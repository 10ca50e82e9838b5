"""One message of a transcript, in whatever form it came."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from typing import Literal, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from app.api.schemas.fields import Time
from app.errors import TooLargeError
from app.models import ToolCall

MAX_MESSAGES = 100_000

T = TypeVar("T")
Speaker = Literal["user", "assistant", "system", "tool", "heading"]

ROLES: dict[str, Speaker] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "agent": "assistant",
    "bot": "assistant",
    "model": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}

_TIME = TypeAdapter[datetime](Time)


class Message(NamedTuple):
    role: Speaker
    text: str
    time: datetime | None = None
    calls: Sequence[ToolCall] = ()


def bounded(messages: Iterable[T]) -> list[T]:
    first = list(islice(messages, MAX_MESSAGES + 1))
    if len(first) > MAX_MESSAGES:
        raise TooLargeError(f"content: past the limit of {MAX_MESSAGES} messages. Send fewer.")
    return first


def said_by(name: str, text: str, time: object = None, calls: Sequence[ToolCall] = ()) -> Message:
    """A speaker who is not a role is a person, whose name stays with their words."""
    role = ROLES.get(name.lower())
    try:
        moment = None if time is None else _TIME.validate_python(time)
    except ValidationError:
        moment, text = None, f"({time}) {text}"
    return Message(role or "user", text if role else f"{name}: {text.strip()}", moment, calls)
