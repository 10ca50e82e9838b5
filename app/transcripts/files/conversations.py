"""Messages in a file: on their own, or as the `messages` of a conversation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from app.domain.errors import InvalidInputError
from app.transcripts import messages as formats
from app.transcripts.files.keys import Repeats, Turn, pages_of
from app.transcripts.files.ordering import Timeline
from app.transcripts.files.report import Skipped
from app.transcripts.files.request_logs import RequestLog
from app.transcripts.files.shapes import at
from app.transcripts.files.times import DateOrder, read_time
from app.transcripts.messages import TIME_FIELDS, Entry, Reader, Record, as_text, first

LIST_FIELDS = ("messages", "conversations")
_ID_FIELDS = (
    "conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "chat_id"
)  # fmt: skip
_REPLY_FIELDS = ("response", "completion", "choices", "output", "reply", "answer")


@dataclass
class FileReader(Reader):
    """Counts what is not words, and names the fields that it had no use for."""

    skipped: Skipped
    order: DateOrder | None = None

    def time(self, record: Record) -> datetime | None:
        return read_time(first(record, *TIME_FIELDS), self.order)

    def stand_in(self, part: Record, reason: str) -> str:
        self.skipped.add(reason)
        return ""

    def message(self, record: Any) -> Entry | None:
        match record:
            # Read as messages, they would be raw JSON, with thinking and unmasked keys.
            case {"isSidechain": _, "message": dict()} | {"type": "response_item", "payload": _}:
                raise InvalidInputError(
                    "it is from a session of Claude Code or Codex; import the session's own "
                    "file, and not a subagent's"
                )
        if entry := super().message(record):
            entry.conversation_id = as_text(first(record, *_ID_FIELDS)) or None
            self.skipped.add_fields(record, {*formats.fields_read(record), *_ID_FIELDS})
        return entry


class Conversations:
    """Reads one file's messages. It remembers enough of them to tell repeats apart."""

    def __init__(self, reader: FileReader, timeline: Timeline) -> None:
        self._reader = reader
        self._skipped = reader.skipped
        self._timeline = timeline
        self._log = RequestLog(reader.skipped)
        self._turns = Repeats()

    def log(self, numbered: Iterable[tuple[int, object]]) -> Iterator[Turn]:
        """Messages that each stand alone, and may be of several conversations."""
        messages = self._timeline.in_order(self._read(numbered, "record"))
        return (self._turns.keyed(Turn.of(page)) for page in pages_of(messages, self._skipped))

    def conversation(self, record: dict[str, Any]) -> Iterator[Turn]:
        field = next(name for name in LIST_FIELDS if name in record)
        listed = record[field] or []
        if isinstance(listed, str | dict) or not isinstance(listed, Iterable):
            raise InvalidInputError(f"`{field}` must be a list")
        reply_field = next((name for name in _REPLY_FIELDS if _reply(record.get(name))), "")
        response = record.get(reply_field)
        time = self._reader.time(record)
        if not time and isinstance(response, dict):
            time = self._reader.time(response)
        self._skipped.add_fields(record, {field, reply_field, *_ID_FIELDS, *TIME_FIELDS})
        messages = self._timeline.in_order(self._read(enumerate(listed, 1), "message"))
        pages = pages_of(self._with_reply(messages, response), self._skipped)
        name = as_text(first(record, *_ID_FIELDS, "id", "uuid"))
        return map(self._turns.keyed, self._log.add(pages, name, time))

    def finish(self) -> Iterator[Turn]:
        return map(self._turns.keyed, self._log.finish())

    def _with_reply(self, messages: Iterable[Entry], response: object) -> Iterator[Entry]:
        last = Entry("system")
        for last in messages:
            yield last
        for _, reply in self._read(enumerate(_reply(response), 1), "reply"):
            # As the next request will repeat it.
            reply.conversation_id, reply.said_at = last.conversation_id, None
            # Some logs have added the reply to the messages already.
            if (reply.role, reply.text, reply.calls) != (last.role, last.text, last.calls):
                yield reply
        choices = response.get("choices") if isinstance(response, dict) else response
        if isinstance(choices, list) and all(map(_is_choice, choices)):
            self._skipped.add("choices after the first", len(choices[1:]))

    def _read(
        self, numbered: Iterable[tuple[int, object]], noun: str
    ) -> Iterator[tuple[str, Entry]]:
        for number, record in numbered:
            with at(place := f"{noun} {number}"):
                message = self._reader.message(record)
            if message:
                yield place, message


def is_message(record: object) -> bool:
    return (
        isinstance(record, dict)
        and record.keys().isdisjoint([*LIST_FIELDS, "mapping", "chat_messages"])
        and not record.keys().isdisjoint([*formats.ROLE_FIELDS, "type"])
    )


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
        case [choice, *_] if _is_choice(choice):
            return _reply(choice)
        case list() if all(map(is_message, response)):
            return response
    return []
