"""Chat messages as JSON: OpenAI's chat and Responses items, Anthropic's and the AI SDK's."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from app.domain.errors import InvalidInputError
from app.domain.pages import Role

ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human", "you", "me", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model", "agent"), "assistant"),
    **dict.fromkeys(("gpt", "chatgpt", "claude"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
ROLE_FIELDS = ("role", "speaker", "sender", "from")
CONTENT_FIELDS = ("content", "output", "parts", "text", "message", "body", "value", "refusal")
RESULT_FIELDS = ("output", "outputs", "result", "results", "error", "errorText")
ARGUMENT_FIELDS = ("arguments", "input", "args", "action", "operation", "queries", "code")
TIME_FIELDS = ("timestamp", "created_at", "createdAt", "create_time", "created", "time", "date")
CALL_ID_FIELDS = ("tool_call_id", "call_id", "tool_use_id", "toolCallId")

REASONING = "pieces of a model's reasoning"
NOT_TEXT = "parts that are not text"
MEDIA = ("image", "image_url", "input_image", "input_audio", "file")
_PARTS = ("text", "input_text", "output_text", "image", "input_image", "image-data", "media")
# Their output is a picture, in base64.
_PICTURES = ("image_generation_call", "computer_call_output")

Record = Mapping[str, Any]


class Call(NamedTuple):
    """A call of a tool, or a result that came apart from its call. The id ties the two."""

    name: str
    arguments: Any = None
    result: Any = None
    id: str | None = None
    is_result: bool = False


@dataclass(slots=True)
class Entry:
    """A message as it was read, before it has its place on a page."""

    role: Role
    text: str = ""
    said_at: datetime | None = None
    conversation_id: str | None = None
    speaker: str | None = None
    calls: list[Call] = field(default_factory=list)


class Reader:
    """Each way in says, by its subclass, what becomes of times and of what is not words."""

    gap = "\n\n"

    def time(self, record: Record) -> datetime | None:
        return None

    def stand_in(self, part: Record, reason: str) -> str:
        """The text to keep for what is neither words nor the use of a tool."""
        return ""

    def message(self, record: object) -> Entry | None:
        """None for an item that is neither said nor done, such as reasoning."""
        record = _object(record)
        kind = _name(record, "type")
        is_call, is_result = kind.endswith("_call"), kind.endswith("_call_output")
        implied = "assistant" if is_call else "tool" if is_result else ROLES.get(kind)
        if not (role := _name(record, *ROLE_FIELDS) or implied):
            if kind in ("", "message") or self.stand_in(record, f"items of type {kind[:40]!r}"):
                raise InvalidInputError("it has no `role`")
            return None
        entry = Entry(role_named(role), said_at=self.time(record))
        content = record.get(content_field(record))
        if content and kind in _PICTURES:
            content = self.stand_in({"type": "image"}, NOT_TEXT)
        if is_call:
            entry.calls.append(_call(record, _output(content), kind.removesuffix("_call")))
        elif entry.role == "tool" and not _lists_results(content):
            entry.calls.append(_result(record if is_result else {**record, "id": None}, content))
        else:
            entry.speaker = _name(record, "name").strip() or None
            self.add_content(entry, content)
        entry.calls += _requested_calls(record)
        return entry

    def add_content(self, entry: Entry, content: Any) -> None:
        """Sets the text and the calls from a string or a list of parts."""
        parts = content if isinstance(content, list) else [content]
        read = [self.part(part) if isinstance(part, dict) else as_text(part) for part in parts]
        entry.text = self.gap.join(one for one in read if one and isinstance(one, str))
        entry.calls += [one for one in read if isinstance(one, Call)]

    def part(self, part: Record) -> str | Call:
        kind = _name(part, "type")
        match part:
            case {"toolInvocation": dict(call)}:
                return _call(call, call.get("result"))
            case _ if kind.endswith(("tool_result", "tool-result")):
                return _result(part, first(part, "content", *RESULT_FIELDS))
            case _ if kind.endswith("tool_use") or kind == "tool-call":
                return _call(part)
            case {"toolCallId": _, "state": _}:  # The AI SDK's UI holds a call with its result.
                return _call(part, first(part, *RESULT_FIELDS), kind.removeprefix("tool-"))
            case _ if kind in ("thinking", "redacted_thinking", "reasoning"):
                return self.stand_in(part, REASONING)
            case {"text": {"value": text}}:  # OpenAI's Assistants API
                return as_text(text)
        text = first(part, "text", "refusal")
        return self.stand_in(part, NOT_TEXT) if text is None else as_text(text)


def role_named(name: str) -> Role:
    if role := ROLES.get(name.strip().lower()):
        return role
    raise InvalidInputError(f"the role {name[:40]!r} is not user, assistant, tool or system")


def content_field(record: Record) -> str:
    fields = RESULT_FIELDS if _name(record, "type").endswith("_call") else CONTENT_FIELDS
    return next((name for name in fields if record.get(name) not in (None, "", [])), "")


def fields_read(record: Record) -> set[str]:
    arguments = ARGUMENT_FIELDS if _name(record, "type").endswith("_call") else ()
    labels = (*ROLE_FIELDS, *TIME_FIELDS, *CALL_ID_FIELDS, "type", "name")
    return {*labels, content_field(record), "tool_calls", "function_call", *arguments}


def _requested_calls(record: Record) -> Iterable[Call]:
    listed = record.get("tool_calls") or []
    if not isinstance(listed, list):
        raise InvalidInputError("`tool_calls` must be a list")
    for call in map(_object, filter(None, [*listed, record.get("function_call")])):
        yield _call({**_object(first(call, "function", "custom") or call), "id": call.get("id")})


def first(record: Record, *names: str) -> Any:
    """The first of these fields that is there, and not null."""
    return next((record[name] for name in names if record.get(name) is not None), None)


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=float)


def _object(value: object) -> Record:
    if not isinstance(value, dict):
        raise InvalidInputError("Input should be an object")
    return value


def _name(record: Record, *names: str) -> str:
    return as_text(first(record, *names))


def _call(record: Record, result: Any = None, unnamed: str = "") -> Call:
    name = _name(record, "name", "toolName") or unnamed or "tool"
    call_id = _name(record, *CALL_ID_FIELDS, "id") or None
    return Call(name, first(record, *ARGUMENT_FIELDS), result, call_id)


def _result(record: Record, content: Any) -> Call:
    return _call(record, _output(content))._replace(arguments=None, is_result=True)


def _lists_results(content: Any) -> bool:
    return isinstance(content, list) and any(
        kind in ("tool-result", "tool-approval-response") for kind in _kinds(content)
    )


def _output(content: Any) -> Any:
    """A tool's result, without the parts and the wrapping that a format puts around it."""
    match content:
        case {"type": "text" | "json" | "content" | "error-text" | "error-json", "value": value}:
            return _output(value)
        case [_, *_] if all(kind in _PARTS for kind in _kinds(content)):
            return "\n\n".join(as_text(part["text"]) for part in content if "text" in part)
    return content


def _kinds(parts: list[Any]) -> Iterable[Any]:
    return (part.get("type") if isinstance(part, dict) else None for part in parts)
