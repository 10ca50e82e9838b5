"""One OpenAI-style message, or one item of the Responses API."""

from typing import Any

from pydantic import AliasChoices, Field

from app.errors import InvalidInputError
from app.history.shapes import Shape, add_content, as_text, result_text
from app.history.times import DateOrder, read_time
from app.history.turns import ROLES, Message, Skipped, ToolCall, role_named

ID_FIELDS = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "chat_id")
TIME_FIELDS = ("timestamp", "created_at", "createdAt", "create_time", "created", "time", "date")
LIST_FIELDS = ("messages", "conversations")

_ROLE_FIELDS = ("role", "speaker", "sender", "from")
_CONTENT_FIELDS = ("content", "output", "parts", "text", "message", "body", "value", "refusal")
_RESULT_FIELDS = ("output", "outputs", "result", "results", "error")
_ARGUMENT_FIELDS = ("arguments", "input", "args", "action", "operation", "queries", "code")
# Their output is a picture, in base64.
_PICTURES = ("image_generation_call", "computer_call_output")


class _Function(Shape):
    name: str = ""
    arguments: Any = Field(None, validation_alias=AliasChoices(*_ARGUMENT_FIELDS))


class _Call(_Function):
    id: str | None = None
    function: _Function | None = Field(None, validation_alias=AliasChoices("function", "custom"))


class _Item(_Function):
    role: str = Field("", validation_alias=AliasChoices(*_ROLE_FIELDS))
    type: str = ""
    tool_calls: list[_Call] = Field(default_factory=list)
    function_call: _Call | None = None
    call_id: str | None = Field(None, validation_alias=AliasChoices("tool_call_id", "call_id"))
    time: Any = Field(None, validation_alias=AliasChoices(*TIME_FIELDS))
    conversation_id: str = Field("", validation_alias=AliasChoices(*ID_FIELDS))


_READ = {*_ROLE_FIELDS, *ID_FIELDS, *TIME_FIELDS, *_Item.model_fields, "tool_call_id"} - {
    "arguments"
}


def is_message(record: object) -> bool:
    return (
        isinstance(record, dict)
        and record.keys().isdisjoint(LIST_FIELDS)
        and not record.keys().isdisjoint([*_ROLE_FIELDS, "type"])
    )


def read_item(record: Any, order: DateOrder | None, skipped: Skipped) -> Message | None:
    """None for an item that is neither said nor done, such as reasoning."""
    item = _Item.model_validate(record)
    is_call, is_result = item.type.endswith("_call"), item.type.endswith("_call_output")
    implied = "assistant" if is_call else "tool" if is_result else ROLES.get(item.type)
    if not (role := item.role or implied):
        if item.type in ("", "message"):
            raise InvalidInputError("it has no `role`")
        skipped.add(f"items of type {item.type[:40]!r}")
        return None
    time = read_time(item.time, order)
    message = Message(role_named(role), "", time, item.conversation_id or None)
    fields = _RESULT_FIELDS if is_call else _CONTENT_FIELDS
    field = next((name for name in fields if record.get(name) not in (None, "", [])), "")
    content = record.get(field)
    if content and item.type in _PICTURES:
        content = None
        skipped.add("parts that are not text")
    if is_call:
        name = item.name or item.type.removesuffix("_call") or "tool"
        call = ToolCall(name, as_text(item.arguments), result_text(content))
        message.calls.append((item.call_id or as_text(record.get("id")) or None, call))
    elif message.role == "tool":
        result = ToolCall(item.name or "tool", result=result_text(content))
        call_id = item.call_id or (as_text(record.get("id")) if is_result else None)
        message.results.append((call_id, result))
    else:
        add_content(message, content, skipped)
    for made in filter(None, [*item.tool_calls, item.function_call]):
        function = made.function or made
        call = ToolCall(function.name or "tool", as_text(function.arguments))
        message.calls.append((made.id, call))
    skipped.add_fields(record, {*_READ, field, *(_ARGUMENT_FIELDS if is_call else ())})
    return message
