"""What a turn is known by when it comes again. Its page holds it, so nothing outlives the page.

Marks are stored, so what goes into them must never change.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from app.domain.pages import Page, ToolCall
from app.transcripts.turns import ASIDES, own_time

_to_json = json.JSONEncoder(default=float).encode


class Mark(NamedTuple):
    """Hashes, from the widest to the narrowest, so that a page is found by any prefix of them."""

    # Among which pages its conversation is looked for. Empty in a document.
    scope: str = ""
    # The user's message, the whole turn, and the conversation up to and including it.
    question: str = ""
    words: str = ""
    history: str = ""
    # What the transcript that it came in opened with.
    opening: str = ""

    @classmethod
    def of(cls, page: Page) -> Self:
        return cls(*(page.mark or "").split(":")[1:6])

    def __str__(self) -> str:
        return prefix(*self)

    def after(self, history: str) -> Self:
        return self._replace(history=_hash(history + self.words))

    def follows(self, earlier: Self) -> bool:
        return self == self.after(earlier.history)


def prefix(*hashes: str) -> str:
    return ":".join(["retained", *hashes, ""])


def scope_of(tags: Sequence[str], conversation_id: str | None) -> str:
    return _hash(json.dumps([sorted(tags), conversation_id]))


def marks(
    turns: Iterable[Page], scope: str = "", history: str = "", opening: str = ""
) -> Iterator[Mark]:
    """Outside a document, instructions and headings are no part of a turn: they may vary."""
    opened = opening and _hash(opening)
    for turn in turns:
        calls = [vars(call) for call in (own_calls(turn) if scope else turn.hashed_calls)]
        time = own_time(turn)
        question = _hash(f"{scope} {time and time.timestamp()} {turn.user_message}")
        said = (_to_json(calls) if calls else "[]") + turn.assistant_message
        place = json.dumps([turn.title, *turn.section]) if turn.title or turn.section else ""
        words = _hash(question + said + ("" if scope else place))
        # The parts of a note do not follow from each other, and none is known by those before it.
        history = "" if turn.kind == "note" else _hash(history + words)
        yield Mark(scope, question, words, history, opened)


def own_calls(turn: Page) -> list[ToolCall]:
    return [call for call in turn.hashed_calls if not (call.tool_name in ASIDES and call.result)]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
