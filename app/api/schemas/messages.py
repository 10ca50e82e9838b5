"""The `messages` of a request, as a framework hands them over."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import ValidationError, WithJsonSchema

from app.api.schemas.fields import JsonObject, read_time
from app.domain import limits
from app.domain.errors import InvalidInputError
from app.transcripts.messages import (
    CONTENT_FIELDS,
    MEDIA,
    REASONING,
    Entry,
    Reader,
    Record,
    as_text,
    content_field,
    first,
)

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
            case _ if reason == REASONING or part.get("type") == "reasoning":
                return ""
            case {"type": "document", "source": {"type": "text", "data": text}}:
                return as_text(text)
            case {"source": {"content": content}} | {"content": list(content)}:
                self.add_content(quoted := Entry("user"), content)
                return quoted.text
            case {"type": str(kind)} if kind in (*MEDIA, "input_file", "document"):
                return f"[{kind.removeprefix('input_').removesuffix('_url')}]"
            case {"type": str(kind)} if kind != "text" and "content" not in part:
                return ""
        raise InvalidInputError("a part needs a known `type`, or a `text`; a message, a `role`")


def _check(record: Record, entry: Entry) -> None:
    content: Any = record.get(content_field(record), "")
    if not entry.calls and not isinstance(content, str | list):
        raise InvalidInputError("`content` must be a string or a list of parts")
    if record.keys().isdisjoint([*CONTENT_FIELDS, "tool_calls", "function_call", "type"]):
        raise InvalidInputError("it has no `content`")
    if len(entry.text) > limits.MAX_MESSAGE_CHARS:
        raise InvalidInputError(f"past the limit of {limits.MAX_MESSAGE_CHARS} characters")
    names = [entry.speaker or "", *(call.name for call in entry.calls)]
    if max(map(len, names)) > limits.MAX_ID_CHARS:
        raise InvalidInputError(f"a name is past the limit of {limits.MAX_ID_CHARS} characters")
