"""Puts messages on pages. A turn is a user's message, and all that follows until the next one."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from app.domain.pages import Message, Page, ToolCall
from app.transcripts.messages import Call, Entry

# What stands around a conversation. It belongs to the turn that follows it.
ASIDES = ("system", "heading")
MAX_WAITING_CONVERSATIONS = 1_000


def turns(entries: Iterable[Entry], **labels: Any) -> Iterator[Page]:
    """Each page gets these fields, but a time of its own comes first."""
    for turn in _grouped(entries):
        if messages := _messages(turn):
            fields: dict[str, Any] = {"conversation_id": turn[0].conversation_id, **labels}
            if time := _time(messages):
                fields["said_at"] = time
            yield Page(messages=messages, **fields)


def in_order(entries: Iterable[Entry]) -> list[Message]:
    """The messages that the pages of one conversation would hold."""
    return _messages(_results_first(entries))


def _grouped(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Messages of several conversations may alternate, as in a log."""
    waiting: dict[str | None, list[Entry]] = {}
    asides: list[Entry] = []
    latest = None
    for entry in _results_first(entries):
        if entry.role in ASIDES:
            asides.append(entry)
            continue
        name = entry.conversation_id
        if name != latest and latest in waiting and is_last_word(waiting[latest][-1]):
            yield waiting.pop(latest)
        if entry.role == "user" and name in waiting:
            yield waiting.pop(name)
        turn = waiting[name] = waiting.pop(name, [])
        turn += [*asides, entry]
        asides, latest = [], name
        if len(waiting) > MAX_WAITING_CONVERSATIONS:
            yield waiting.pop(next(iter(waiting)))
    waiting.setdefault(latest, []).extend(asides)
    yield from waiting.values()


def joined(start: Sequence[Message], rest: Sequence[Message]) -> list[Message]:
    """A turn's messages, from two sendings that may overlap."""
    shared = next(n for n in range(len(start), -1, -1) if start[len(start) - n :] == rest[:n])
    return _messages(map(_entry, [*start, *rest[shared:]]))


def is_last_word(message: Entry | Message) -> bool:
    calls = message.calls if isinstance(message, Entry) else message.tool_calls
    return message.role == "assistant" and not calls


def own_time(turn: Page) -> datetime | None:
    return _time(turn.messages)


def _time(messages: Sequence[Message]) -> datetime | None:
    return next((one.said_at for one in messages if one.role not in ASIDES), None)


def _results_first(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Anthropic's API carries a tool's results in the user's next message."""
    for entry in entries:
        if entry.role == "user" and entry.calls:
            if any(call.is_result for call in entry.calls):
                yield Entry("tool", conversation_id=entry.conversation_id, calls=entry.calls)
                entry = replace(entry, calls=[])
                if not entry.text.strip():
                    continue
            elif not entry.text.strip():
                entry = replace(entry, role="tool", speaker=None)
        yield entry


def _messages(entries: Iterable[Entry]) -> list[Message]:
    """Each result joins its call: the one with its id, or else the first with none."""
    waiting: dict[str | None, deque[tuple[list[ToolCall], int]]] = defaultdict(deque)
    made: list[tuple[Entry, list[ToolCall]]] = []
    for entry in entries:
        calls: list[ToolCall] = []
        for call in entry.calls:
            if call.is_result and (asked := waiting[call.id] or waiting[None]):
                earlier, at = asked.popleft()
                earlier[at] = replace(earlier[at], result=call.result)
                continue
            if not call.is_result and call.result is None:
                waiting[call.id].append((calls, len(calls)))
            calls.append(ToolCall(call.name, call.arguments, call.result))
        made.append((entry, calls))
    return [
        Message(one.role, one.text if one.text.strip() else "", one.speaker, calls, one.said_at)
        for one, calls in made
        if one.text.strip() or calls
    ]


def _entry(message: Message) -> Entry:
    calls = [
        Call(call.tool_name, call.arguments, call.result, is_result=message.role == "tool")
        for call in message.tool_calls
    ]
    return Entry(message.role, message.text, message.said_at, speaker=message.speaker, calls=calls)
