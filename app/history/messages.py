"""OpenAI-style messages: on their own, or as the `messages` of a conversation."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import AliasChoices, Field

from app.errors import InvalidInputError
from app.history.items import ID_FIELDS, LIST_FIELDS, TIME_FIELDS, is_message, read_item
from app.history.ordering import Timeline
from app.history.pairing import pair
from app.history.resent import Conversations
from app.history.shapes import Shape, at
from app.history.times import DateOrder, read_time
from app.history.turns import Message, Repeats, Skipped, Turn

_REPLY_FIELDS = ("response", "completion", "choices", "output", "reply", "answer")

# Each with its place in the file.
_Messages = Iterator[tuple[str, Message]]


class _Heading(Shape):
    id: str = Field("", validation_alias=AliasChoices(*ID_FIELDS, "id", "uuid"))
    time: Any = Field(None, validation_alias=AliasChoices(*TIME_FIELDS))


class MessageReader:
    """Reads one file's messages. It remembers enough of them to tell repeats apart."""

    def __init__(self, skipped: Skipped, order: DateOrder | None, timeline: Timeline) -> None:
        self._skipped = skipped
        self._order = order
        self._timeline = timeline
        self._conversations = Conversations(skipped)
        self._turns = Repeats()

    def log(self, records: Iterable[object], first_number: int) -> Iterator[Turn]:
        """Messages that each stand alone, and may be of several conversations."""
        messages = self._timeline.in_order(self._read(records, "record", first_number))
        return map(self._turns.keyed, pair(messages, self._skipped))

    def conversation(self, record: dict[str, Any]) -> Iterator[Turn]:
        field = next(name for name in LIST_FIELDS if name in record)
        listed = record[field] or []
        if isinstance(listed, str | dict) or not isinstance(listed, Iterable):
            raise InvalidInputError(f"`{field}` must be a list")
        about = _Heading.model_validate(record)
        reply_field = next((name for name in _REPLY_FIELDS if _reply(record.get(name))), "")
        response = record.get(reply_field)
        replied = _Heading.model_validate(response).time if isinstance(response, dict) else None
        time = read_time(about.time or replied, self._order)
        self._skipped.add_fields(record, {field, reply_field, *ID_FIELDS, *TIME_FIELDS})
        messages = self._timeline.in_order(self._read(listed, "message"))
        turns = pair(self._with_reply(messages, response), self._skipped)
        return map(self._turns.keyed, self._conversations.add(turns, about.id, time))

    def finish(self) -> Iterator[Turn]:
        return map(self._turns.keyed, self._conversations.finish())

    def _with_reply(self, messages: Iterable[Message], response: object) -> Iterator[Message]:
        last = Message("system")
        for last in messages:
            yield last
        for _, reply in self._read(_reply(response), "reply"):
            # As the next request will repeat it.
            reply.conversation_id, reply.timestamp = last.conversation_id, None
            # Some logs have added the reply to the messages already.
            if (reply.role, reply.text, reply.calls) != (last.role, last.text, last.calls):
                yield reply
        choices = response.get("choices") if isinstance(response, dict) else response
        if isinstance(choices, list) and all(map(_is_choice, choices)):
            self._skipped.add("choices after the first", len(choices[1:]))

    def _read(self, records: Iterable[object], noun: str, first_number: int = 1) -> _Messages:
        for number, record in enumerate(records, first_number):
            with at(place := f"{noun} {number}"):
                message = read_item(record, self._order, self._skipped)
            if message:
                yield place, message


def _is_choice(item: object) -> bool:
    return isinstance(item, dict) and "message" in item and not is_message(item)


def _reply(response: object) -> list[Any]:
    """The messages in a model's response, as OpenAI, Anthropic and Ollama shape it."""
    match response:
        case str() if response:
            return [{"role": "assistant", "content": response}]
        case {"role": _}:
            return [response]
        case {"choices": inner} | {"output": inner} | {"message": inner} | {"body": inner}:
            return _reply(inner)
        case {"content": content} | {"text": content}:
            return [{"role": "assistant", "content": content}]
        case [first, *_] if _is_choice(first):
            return _reply(first)
        case list() if all(map(is_message, response)):
            return response
    return []
