"""What a forgotten turn is known by when it comes again. A tombstone is the keyed hash of a clue.

Clues leave out speakers, spacing and most tool calls, since the ways in differ in those.
Tombstones are stored, so what goes into a clue must never change.
"""

from collections.abc import Iterator
from datetime import datetime, time

from app.domain.pages import Message, Page
from app.transcripts.marks import Mark
from app.transcripts.messages import as_text
from app.transcripts.turns import ASIDES, own_time

Clue = tuple[str, ...]


def left_by(page: Page) -> set[Clue]:
    """A note has only its key: it is sent on purpose, and not as part of a history."""
    if page.kind == "note":
        return set(exact(page, None))
    clues = {*exact(page, own_time(page) or page.said_at), conversation(page)}
    said = [one for one in page.messages if one.role not in ASIDES]
    if _question(page):
        clues.add(question(page))
    else:
        clues.update(reply(page, one) for one in said[-1:] if one.text)
    clues.update(end for one in said[-1:] for end in ends(page, one)[-1:])
    return clues | {aside(page, one) for one in page.messages if one.role in ASIDES}


def exact(turn: Page, said_at: datetime | None) -> Iterator[Clue]:
    """These tell the very same turn in any conversation, as in a fork of its own."""
    if turn.idempotency_key:
        yield "key", turn.idempotency_key, _question(turn)
    if said_at:
        # A bare date may be that of many turns.
        answer = _words(turn.assistant_message) if said_at.time() == time() else ""
        yield "time", str(said_at.timestamp()), _question(turn), answer


def conversation(turn: Page) -> Clue:
    return "conversation", _name(turn)


def question(turn: Page) -> Clue:
    return "question", _name(turn), _question(turn)


def reply(turn: Page, message: Message) -> Clue:
    """Of a reply that was stored apart from its question."""
    return "reply", _name(turn), _words(message.text)


def aside(turn: Page, message: Message) -> Clue:
    return "aside", _name(turn), _words(message.text)


def ends(turn: Page, message: Message) -> list[Clue]:
    """Each place in this message at which the turn may once have ended, the furthest last."""
    pieces = [
        as_text(piece)
        for call in message.tool_calls
        for piece in ([call.tool_name, call.arguments], call.result)
    ]
    pieces.append(message.text.rstrip().rpartition("\n")[2])
    return [("end", _name(turn), _words(piece)) for piece in pieces if piece.strip()]


def _name(turn: Page) -> str:
    """The name that the sender gave it, and not one that GAM made up for a retained transcript."""
    if turn.document_id and Mark.of(turn).scope:
        return "" if turn.conversation_id == turn.document_id else turn.conversation_id or ""
    return turn.document_id or turn.conversation_id or ""


def _question(turn: Page) -> str:
    return _words(" ".join(one.text for one in turn.messages if one.role == "user"))


def _words(text: str) -> str:
    return " ".join(text.split())
