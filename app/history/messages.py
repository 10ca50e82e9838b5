"""OpenAI-style messages: on their own, or as the `messages` of a conversation."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import AliasChoices, Field

from app.errors import InvalidInputError
from app.history.pairing import Pairer
from app.history.shapes import Shape, add_content, as_text, at, result_text
from app.history.times import DateOrder, read_time
from app.history.turns import Message, Repeats, Skipped, ToolCall, Turn, role_named

_ID_FIELDS = (
    "conversation_id",
    "conversationId",
    "session_id",
    "sessionId",
    "thread_id",
    "chat_id",
)
_TIME_FIELDS = ("timestamp", "created_at", "createdAt", "create_time", "created", "time", "date")
# Items of OpenAI's Responses API that have a type in place of a role.
_ITEM_ROLES = {"function_call": "assistant", "function_call_output": "tool", "reasoning": "system"}


class _Function(Shape):
    name: str = ""
    arguments: Any = Field(None, validation_alias=AliasChoices("arguments", "input", "args"))


class _Call(_Function):
    id: str | None = None
    function: _Function | None = Field(None, validation_alias=AliasChoices("function", "custom"))


class _Message(_Function):
    role: str = ""
    type: str = ""
    content: Any = Field(None, validation_alias=AliasChoices("content", "output", "parts", "text"))
    refusal: str | None = None
    tool_calls: list[_Call] = Field(default_factory=list)
    function_call: _Call | None = None
    call_id: str | None = Field(None, validation_alias=AliasChoices("tool_call_id", "call_id"))
    time: Any = Field(None, validation_alias=AliasChoices(*_TIME_FIELDS))
    conversation_id: str = Field("", validation_alias=AliasChoices(*_ID_FIELDS))


class _Heading(Shape):
    id: str = Field("", validation_alias=AliasChoices(*_ID_FIELDS, "id", "uuid"))
    time: Any = Field(None, validation_alias=AliasChoices(*_TIME_FIELDS))


def is_message(record: object) -> bool:
    return isinstance(record, dict) and ("role" in record or str(record.get("type")) in _ITEM_ROLES)


class MessageReader:
    """Reads one file's messages. It remembers enough of them to tell repeats apart."""

    def __init__(self, skipped: Skipped, order: DateOrder | None) -> None:
        self._skipped = skipped
        self._order = order
        self._loose = Pairer(skipped)
        self._turns = Repeats()
        self._openings = Repeats()

    def loose_message(self, record: object) -> Iterator[Turn]:
        return map(self._turns.keyed, self._loose.add(self._read(record)))

    def finish(self) -> Iterator[Turn]:
        return map(self._turns.keyed, self._loose.finish())

    def conversation(self, records: object, heading: object = None) -> Iterator[Turn]:
        if isinstance(records, str | dict) or not isinstance(records, Iterable):
            raise InvalidInputError("`messages` must be a list")
        about = _Heading.model_validate(heading or {})
        conversation_id, time = about.id, read_time(about.time, self._order)
        empty = True
        for turn in self._pair(records):
            turn.timestamp = time = turn.timestamp or time
            # With no id, it is named after its opening, which stays the same as it grows.
            conversation_id = conversation_id or self._openings.name(turn)
            turn.conversation_id = turn.conversation_id or conversation_id
            empty = False
            yield self._turns.keyed(turn)
        self._skipped.add("empty conversations", empty)

    def _pair(self, records: Iterable[object]) -> Iterator[Turn]:
        pairer = Pairer(self._skipped)
        for number, record in enumerate(records, 1):
            with at(f"message {number}"):
                message = self._read(record)
            yield from pairer.add(message)
        yield from pairer.finish()

    def _read(self, record: object) -> Message:
        source = _Message.model_validate(record)
        if not (role := source.role or _ITEM_ROLES.get(source.type)):
            raise InvalidInputError("it has no `role`")
        message = Message(
            role_named(role),
            time=read_time(source.time, self._order),
            conversation_id=source.conversation_id or None,
        )
        if message.role == "tool":
            result = ToolCall(source.name or "tool", result=result_text(source.content))
            message.results.append((source.call_id, result))
        else:
            add_content(message, source.content or source.refusal, self._skipped)
        if source.type == "function_call":
            message.calls.append((source.call_id, _tool_call(source)))
        for call in filter(None, [*source.tool_calls, source.function_call]):
            message.calls.append((call.id, _tool_call(call.function or call)))
        return message


def _tool_call(function: _Function) -> ToolCall:
    return ToolCall(function.name or "tool", as_text(function.arguments))
