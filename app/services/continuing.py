"""Finding the stored conversation that a transcript with no `document_id` goes on from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.agents.retelling import Mark, marks
from app.models import Turn
from app.repository import documents
from app.repository.database import Connection


@dataclass(frozen=True)
class Continuation:
    # How many of the transcript's turns, from its start, are stored.
    known: int = 0
    # None where the rest begins a document.
    document_id: str | None = None
    # The turn number of the transcript's first turn.
    start: int = 0
    # The next turn's user message is stored too, as it was sent before its reply.
    question_known: bool = False


async def find_continuation(
    db: Connection, owner_id: str, turns: Sequence[Turn], sent: Sequence[Mark]
) -> Continuation:
    found = Continuation()
    # A turn by itself is not a retelling: its words were said again.
    if len(sent) > 1:
        found = (
            await _from_the_start(db, owner_id, sent)
            or await _from_the_middle(db, owner_id, sent)
            or found
        )
    # An opening turn that is followed by an unanswered message has not been matched above.
    for known in range(found.known, min(len(turns), max(found.known, 1) + 1)):
        if document_id := await _after_question(db, owner_id, turns[known], sent[:known]):
            return Continuation(known, document_id, found.start, question_known=True)
    return found


async def _from_the_start(
    db: Connection, owner_id: str, sent: Sequence[Mark]
) -> Continuation | None:
    seen = await documents.sightings(db, owner_id, [mark.prefix for mark in reversed(sent)])
    options = [
        Continuation(known, one.document_id if one.is_last else None)
        for one in seen
        # Two conversations may well open alike. Past that, one is a branch of the other.
        if (known := len(sent) - one.place) > 1 or one.is_last
    ]
    # A conversation that waits for just this turn wins over an earlier one with the same words.
    return max(
        options,
        key=lambda one: (
            min(one.known, len(sent) - 1),
            one.document_id is not None and one.known < len(sent),
            one.known,
        ),
        default=None,
    )


async def _from_the_middle(
    db: Connection, owner_id: str, sent: Sequence[Mark]
) -> Continuation | None:
    """A sender that keeps a window of turns opens with the end of what is stored."""
    # The same turn over and over could be a window moved on by one, so its last is taken as new.
    earlier = sent if len({mark.words for mark in sent}) > 1 else sent[:-1]
    prefixes = [mark.words_prefix for mark in reversed(earlier)]
    for one in await documents.sightings(db, owner_id, prefixes):
        if not one.is_last:
            continue
        known = len(earlier) - one.place
        end = await documents.parts(db, owner_id, one.document_id, newest=known)
        if [Mark.of_key(part.key).words for part in end] == [mark.words for mark in sent[:known]]:
            return Continuation(known, one.document_id, end[0].turn_number or 0)
    return None


async def _after_question(
    db: Connection, owner_id: str, turn: Turn, earlier: Sequence[Mark]
) -> str | None:
    """The document that ends with this turn's user message, still unanswered."""
    if not (turn.user_message and turn.assistant_message):
        return None
    unanswered = replace(turn, assistant_message="", tool_calls=())
    [mark] = marks([unanswered], named=False, history=earlier[-1].history if earlier else "")
    seen = await documents.sightings(db, owner_id, [mark.prefix])
    return next((one.document_id for one in seen if one.is_last), None)
