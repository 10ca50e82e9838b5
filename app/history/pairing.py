"""Pairs messages into turns: what the user said, then all the assistant did in reply."""

from collections import deque
from collections.abc import Iterable, Iterator

from app.history.turns import Message, Skipped, ToolCall, Turn

MAX_WAITING_CONVERSATIONS = 1_000


class _Draft:
    """A turn that later messages may still add to."""

    def __init__(self, conversation_id: str | None) -> None:
        self._turn = Turn(conversation_id=conversation_id)
        self._replies: list[str] = []
        self._pending: dict[str | None, deque[ToolCall]] = {}
        self.answered = False

    def add(self, message: Message) -> None:
        turn = self._turn
        turn.timestamp = turn.timestamp or message.timestamp
        if message.role == "user":
            turn.user_message = message.text
        elif message.text.strip():
            self._replies.append(message.text)
        for call_id, call in message.calls:
            turn.tool_calls.append(call)
            self._pending.setdefault(call_id, deque()).append(call)
        for call_id, result in message.results:
            if calls := self._pending.get(call_id) or self._pending.get(None):
                calls.popleft().result = result.result
            else:
                turn.tool_calls.append(result)
        self.answered = message.role == "assistant" and not message.calls

    def finish(self) -> Turn:
        self._turn.assistant_message = "\n\n".join(self._replies)
        self._turn.answered = self.answered
        return self._turn


class _Pairer:
    """Takes messages in order. Those of several conversations may alternate, as in a log."""

    def __init__(self, skipped: Skipped) -> None:
        self._skipped = skipped
        self._drafts: dict[str | None, _Draft] = {}
        self._latest: str | None = None

    def add(self, message: Message) -> Iterator[Turn]:
        """The turns that this message shows to be complete."""
        if message.role == "system":
            self._skipped.add("system messages")
        elif message.role == "user" and message.results:
            # Anthropic's API carries tool results in a user message.
            results, message.results = message.results, []
            yield from self._place(Message("tool", "", None, message.conversation_id, [], results))
            if message.text.strip():
                yield from self._place(message)
        elif message.text.strip() or message.calls or message.results:
            yield from self._place(message)
        else:
            self._skipped.add("messages with no text")
            # The reply to a picture is no part of the turn before it.
            if message.role == "user":
                yield from self._close(message.conversation_id)

    def finish(self) -> Iterator[Turn]:
        for conversation_id in list(self._drafts):
            yield from self._close(conversation_id)

    def _place(self, message: Message) -> Iterator[Turn]:
        conversation_id = message.conversation_id
        latest = self._drafts.get(self._latest)
        if conversation_id != self._latest and latest and latest.answered:
            yield from self._close(self._latest)
        self._latest = conversation_id
        if message.role == "user":
            yield from self._close(conversation_id)
        draft = self._drafts.pop(conversation_id, None) or _Draft(conversation_id)
        draft.add(message)
        self._drafts[conversation_id] = draft
        if len(self._drafts) > MAX_WAITING_CONVERSATIONS:
            yield from self._close(next(iter(self._drafts)))

    def _close(self, conversation_id: str | None) -> Iterator[Turn]:
        if draft := self._drafts.pop(conversation_id, None):
            yield draft.finish()


def pair(messages: Iterable[Message], skipped: Skipped) -> Iterator[Turn]:
    pairer = _Pairer(skipped)
    for message in messages:
        yield from pairer.add(message)
    yield from pairer.finish()
