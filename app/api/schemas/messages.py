"""The `messages` of a request, as a framework hands them over."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import ValidationError, WithJsonSchema

from app.api.schemas.fields import JsonObject, read_time
from app.domain import limits
from app.domain.errors import InvalidInputError
from app.transcripts.messages import (
    CONTENT_FIELDS,
    FILE_MARKS,
    NOT_TEXT,
    ROLE_FIELDS,
    ROLES,
    TEXTS,
    THOUGHTS,
    Call,
    Entry,
    Reader,
    Record,
    as_text,
    content_field,
    first,
    is_summary,
    transcript,
)

_IN_PLACE_OF_CONTENT = ("tool_calls", "function_call", "audio", "type")
# A type that is this much like a role, as "usr" is, was meant as one.
_SLIP = 0.8

ChatMessage = Annotated[
    JsonObject,
    WithJsonSchema(
        {
            "type": "object",
            "description": "A message or item of OpenAI, Anthropic or the AI SDK.",
            "properties": {
                "role": {"type": "string", "examples": ["user"]},
                "content": {"anyOf": [{"type": "string"}, {"type": "array", "items": {}}]},
                "name": {"type": "string", "description": "The speaker."},
                "timestamp": {"anyOf": [{"type": "string"}, {"type": "number"}]},
            },
            "additionalProperties": True,
        }
    ),
]


def entries(messages: Sequence[Record], field: str) -> Iterator[Entry]:
    reader = _Reader()
    for at, record in enumerate(messages):
        try:
            if entry := reader.message(record):
                _check(record, entry)
                entry.calls = [call.without_files() for call in entry.calls]
                yield entry
        except InvalidInputError as error:
            raise InvalidInputError(f"{field}[{at}]: {error}.") from None


class _Reader(Reader):
    """Leaves out reasoning and a format's own bookkeeping, and refuses what may be a slip."""

    def time(self, record: Record) -> datetime | None:
        given = first(record, "timestamp", "created_at", "createdAt")
        try:
            return None if given is None else read_time(given)
        except ValidationError as error:
            raise InvalidInputError(f"timestamp {error.errors()[0]['ctx']['error']}") from None

    def stand_in(self, part: Record, reason: str) -> str:
        match part:
            case _ if reason != NOT_TEXT:
                return ""
            case {"type": "document", "source": {"type": "text", "data": text}}:
                return as_text(text)
            case {"source": {"content": content}} | {"content": list(content)}:
                self.add_content(quoted := Entry("user"), content)
                return quoted.text
            case {"type": str(kind)} if kind in FILE_MARKS:
                return FILE_MARKS[kind]
        return ""

    def other_item(self, record: Record, kind: str) -> Entry | None:
        """Nobody is known to have said its words, so they are kept as a tool's."""
        if kind in THOUGHTS or is_summary(record):
            return None
        if not (words := self.words(record) or transcript(record)):
            return None
        name = kind[: limits.MAX_ID_CHARS]
        if get_close_matches(name.lower(), [*ROLES, "message"], cutoff=_SLIP):
            raise InvalidInputError(f"it has no `role`, and its `type` {name!r} is none")
        return Entry("tool", said_at=self.time(record), calls=[Call(name, result=words)])


def _check(record: Record, entry: Entry) -> None:
    content: Any = record.get(content_field(record), "")
    is_message = record.get("type") in (None, "message", *ROLES)
    if is_message and not entry.calls and not isinstance(content, str | list):
        raise InvalidInputError("`content` must be a string or a list of parts")
    if first(record, *ROLE_FIELDS) and record.keys().isdisjoint(
        [*CONTENT_FIELDS, *_IN_PLACE_OF_CONTENT]
    ):
        raise InvalidInputError("it has no `content`")
    has_parts = is_message and entry.role != "tool" and isinstance(content, list)
    if has_parts and any(_is_slip(part) for part in content if isinstance(part, dict)):
        raise InvalidInputError("a part needs a `text`, or a `type` that is not text")
    if len(entry.text) > limits.MAX_MESSAGE_CHARS:
        raise InvalidInputError(f"past the limit of {limits.MAX_MESSAGE_CHARS} characters")
    names = [entry.speaker or "", *(call.name for call in entry.calls)]
    if max(map(len, names)) > limits.MAX_ID_CHARS:
        raise InvalidInputError(f"a name is past the limit of {limits.MAX_ID_CHARS} characters")


def _is_slip(part: Record) -> bool:
    """A part that is meant as text, and has its words under no known name."""
    if not part.keys().isdisjoint([*CONTENT_FIELDS, "transcript"]):
        return False
    if kind := part.get("type"):
        return kind in TEXTS
    return not any(isinstance(value, dict | list) for value in part.values())
