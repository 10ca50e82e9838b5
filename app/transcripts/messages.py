"""Chat messages as JSON: OpenAI's chat and Responses items, Anthropic's and the AI SDK's."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Self

from app.domain.errors import InvalidInputError
from app.domain.pages import Role
from app.transcripts.attachments import without_files
from app.transcripts.citations import anthropic_fields, as_text_part, paragraphs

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
CALL_ID_FIELDS = ("tool_call_id", "call_id", "callId", "tool_use_id", "toolCallId")

REASONING = "pieces of a model's reasoning"
SUMMARIES = "summaries of earlier turns"
NOT_TEXT = "parts that are not text"
MEDIA = ("image", "image_url", "input_image", "input_audio", "file")
FILES = (*MEDIA, "input_file", "document")
FILE_MARKS = {kind: f"[{kind.removeprefix('input_').removesuffix('_url')}]" for kind in FILES}
THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
TEXTS = ("text", "input_text", "output_text")
_PARTS = (*TEXTS, "image", "input_image", "image-data", "media")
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

    def without_files(self) -> Self:
        return self._replace(
            arguments=without_files(self.arguments), result=without_files(self.result)
        )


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

    def other_item(self, record: Record, kind: str) -> Entry | None:
        """For an item that has a type, and is neither a message nor the use of a tool."""
        self.stand_in(record, f"items of type {kind[:40]!r}")
        return None

    def message(self, record: object) -> Entry | None:
        """None for an item that is neither said nor done, such as reasoning."""
        record = _object(record)
        kind = _name(record, "type")
        is_call, is_result = _use_of_tool(record)
        implied = "assistant" if is_call else "tool" if is_result else ROLES.get(kind)
        role, content = _name(record, *ROLE_FIELDS) or implied, record.get(content_field(record))
        # Some items that say nothing have a role that no message has, such as `critic`.
        is_nobodys = not role or not (content or role.strip().lower() in ROLES)
        if kind == "compaction" or (is_nobodys and kind not in ("", "message")):
            return self.other_item(record, kind)
        if not role:
            raise InvalidInputError("it has no `role`")
        entry = Entry(role_named(role), said_at=self.time(record))
        if content and kind in _PICTURES:
            content = self.stand_in({"type": "image"}, NOT_TEXT)
        if is_call:
            entry.calls.append(_call(record, _output(content), kind.removesuffix("_call")))
        elif entry.role == "tool" and not _lists_results(content):
            entry.calls.append(_result(record if is_result else {**record, "id": None}, content))
        else:
            entry.speaker = _name(record, "name").strip() or None
            self.add_content(entry, content)
            self.add_transcript(entry, record)
        entry.calls += _requested_calls(record)
        return entry

    def add_content(self, entry: Entry, content: Any) -> None:
        """Sets the text and the calls from a string or a list of parts."""
        parts = list(map(as_text_part, content if isinstance(content, list) else [content]))
        read = [self.part(part) if isinstance(part, dict) else as_text(part) for part in parts]
        entry.calls += (one for one in read if isinstance(one, Call))
        texts = (one if isinstance(one, str) else "" for one in read)
        entry.text = self.gap.join(paragraphs(zip(parts, texts, strict=True)))

    def add_transcript(self, entry: Entry, record: Record) -> None:
        """Adds the words of a spoken reply, unless its content has them too."""
        if (spoken := transcript(record)) not in entry.text:
            entry.text = self.gap.join(filter(None, [entry.text, spoken]))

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
            case _ if kind in THOUGHTS:
                return self.stand_in(part, REASONING)
            case _ if is_summary(part):
                return self.stand_in(part, SUMMARIES)
            case {"text": {"value": text}}:  # OpenAI's Assistants API
                return as_text(text)
        if (text := first(part, "text", "refusal")) is not None:
            return as_text(text)
        if part and not kind:
            return transcript(part) or as_text(without_files(part))
        words = transcript(part) or ("" if kind in FILES else self.words(part))
        return words or self.stand_in(part, NOT_TEXT)

    def words(self, record: Record) -> str:
        """What can be read of a block or an item of an unknown kind."""
        field = content_field(record)
        # In any other field, an object is a setting.
        if field != "content" and not isinstance(record.get(field), str | list):
            return ""
        self.add_content(quoted := Entry("user"), without_files(record[field]))
        return quoted.text


def transcript(record: Record) -> str:
    for holder in (record, record.get("audio"), record.get("input_audio")):
        match holder:
            case {"transcript": str(text)}:
                return text
            case {"additional_kwargs": {"audio": {"transcript": str(text)}}}:  # LangChain
                return text
    return ""


def is_summary(part: Record) -> bool:
    """Such a part stands for earlier turns, which are stored as they were said."""
    return "compaction" in (part.get("type"), anthropic_fields(part).get("type"))


def _use_of_tool(record: Record) -> tuple[bool, bool]:
    """Whether an item is a call, and whether it is a result."""
    kind = _name(record, "type")
    is_call, is_result = kind.endswith("_call"), kind.endswith("_call_output")
    is_known = is_call or is_result or kind in ROLES or _name(record, *ROLE_FIELDS)
    if is_known or not _name(record, *CALL_ID_FIELDS):
        return is_call, is_result
    has_result = first(record, *RESULT_FIELDS, *CONTENT_FIELDS) is not None
    is_result = kind.endswith(("output", "result")) or (
        has_result and first(record, *ARGUMENT_FIELDS) is None
    )
    return not is_result, is_result


def role_named(name: str) -> Role:
    if role := ROLES.get(name.strip().lower()):
        return role
    raise InvalidInputError(f"the role {name[:40]!r} is not user, assistant, tool or system")


def content_field(record: Record) -> str:
    is_call, is_result = _use_of_tool(record)
    fields = RESULT_FIELDS if is_call else CONTENT_FIELDS + (RESULT_FIELDS if is_result else ())
    return next((name for name in fields if record.get(name) not in (None, "", [])), "")


def fields_read(record: Record) -> set[str]:
    arguments = ARGUMENT_FIELDS if _use_of_tool(record)[0] else ()
    labels = (*ROLE_FIELDS, *TIME_FIELDS, *CALL_ID_FIELDS, "type", "name")
    return {*labels, content_field(record), "tool_calls", "function_call", "audio", *arguments}


def _requested_calls(record: Record) -> Iterable[Call]:
    listed = record.get("tool_calls") or []
    if not isinstance(listed, list):
        raise InvalidInputError("`tool_calls` must be a list")
    for call in map(_object, filter(None, [*listed, record.get("function_call")])):
        yield _call({**_object(first(call, "function", "custom") or call), "id": call.get("id")})


def first(record: Record, *names: str) -> Any:
    """The first of these fields that is there, and not null."""
    for name in names:
        if (value := record.get(name)) is not None:
            return value
    return None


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
