"""What a forgotten turn is known by when it comes again. A tombstone is the keyed hash of a clue.

Clues leave out speakers, spacing and most tool calls, since the ways in differ in those.
Tombstones are stored, so what goes into a clue must never change.
"""

import hashlib
import re
from collections.abc import Iterator
from datetime import datetime, time
from functools import cached_property
from typing import Self

from app.domain.pages import Message, Page
from app.transcripts.marks import Mark, scope_of
from app.transcripts.messages import as_text
from app.transcripts.turns import ASIDES, own_time

Clue = tuple[str, ...]

# Front ends drop the pictures and files of older messages.
_ATTACHMENT = re.compile(r"(?m)^\[(?:input_)?(?:image|file|audio|document)(?:_url)?\]$")
_SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=\n)")


class Clues:
    def __init__(self, turn: Page) -> None:
        self.turn = turn
        self.said = [one for one in turn.messages if one.role not in ASIDES]
        asked = "\n".join(one.text for one in self.said if one.role == "user")
        words = _words(_ATTACHMENT.sub("", asked)) or _words(asked)
        self.question = words and hashlib.sha256(words.encode()).hexdigest()

    def left(self, kept: Self | None) -> Iterator[Clue]:
        """For a page that loses all its words, or all but those `kept`."""
        # A note is sent on purpose, and not as part of a history.
        if self.turn.kind == "note":
            yield from self.exact(None)
            return
        yield from [*self.exact(own_time(self.turn) or self.turn.said_at), self.conversation]
        if self.question and not (kept and kept.question == self.question):
            yield self.asked
        for message, pieces in list(zip(self.said, self.pieces, strict=True))[-1:]:
            for piece in pieces[-2 if message.text else -1 :]:
                yield from (self.end(piece), self.rest(piece))
            if message.text and not self.question:
                yield self.reply(message)

    def exact(self, said_at: datetime | None) -> Iterator[Clue]:
        """These tell the very same turn in any conversation, as in a fork of its own."""
        if self.turn.idempotency_key:
            yield "key", self.turn.idempotency_key, self.question
        if said_at:
            # A bare date may be that of many turns.
            answer = _words(self.turn.assistant_message) if said_at.time() == time() else ""
            yield "time", str(said_at.timestamp()), self.question, answer

    @property
    def conversation(self) -> Clue:
        return "conversation", self._name

    @property
    def asked(self) -> Clue:
        return "asked", self._name, self.question

    def end(self, piece: str) -> Clue:
        return "end", self._name, self.question, piece

    def rest(self, piece: str) -> Clue:
        """As `end`, for a turn that comes again without its question."""
        return "end", self._name, "", piece

    def reply(self, message: Message) -> Clue:
        """Of a reply that was stored apart from its question."""
        return "reply", self._name, _words(message.text)

    def aside(self, sentence: str) -> Clue:
        return "aside", self._name, _words(sentence)

    def asides(self) -> set[Clue]:
        """Sentence by sentence, since instructions often hold the time."""
        texts = (one.text for one in self.turn.messages if one.role in ASIDES)
        return {self.aside(one) for text in texts for one in sentences(text) if one.strip()}

    @cached_property
    def pieces(self) -> list[list[str]]:
        """For each message, what the turn may once have ended with, the furthest last."""
        so_far, found = hashlib.sha256(), []
        for one in self.said:
            halves = [([call.tool_name, call.arguments], call.result) for call in one.tool_calls]
            found.append(list(filter(None, (_words(as_text(x)) for two in halves for x in two))))
            if words := _words(one.text):
                # Some ways in join a turn's replies, and some send only the last.
                so_far.update(f"{words} ".encode())
                found[-1] += [so_far.hexdigest(), words]
        return found

    @cached_property
    def _name(self) -> str:
        """The name that the sender gave its conversation. With none, tags tell them apart."""
        turn, scope = self.turn, Mark.of(self.turn).scope
        # GAM makes up a document, and at times a conversation, for a retained transcript.
        made_up = turn.document_id if scope else None
        names = [name for name in (turn.document_id, turn.conversation_id) if name != made_up]
        return next(filter(None, names), None) or scope or scope_of(turn.tags, None)


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def _words(text: str) -> str:
    return " ".join(text.split())
