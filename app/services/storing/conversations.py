"""What a transcript adds to its conversation. `transcripts.alignment` has the rule."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from operator import attrgetter
from uuid import uuid4

from app.domain.limits import MAX_TAGS, MAX_WHOLE
from app.domain.pages import Message, Page, now
from app.repository.pages import documents
from app.repository.store import Store
from app.services.storing.candidates import stored_conversations
from app.services.storing.copies import leave_out_copies
from app.services.storing.sending import Change, Sending
from app.services.storing.sifting import sifted
from app.transcripts.alignment import Alignment, Transcript, is_soon
from app.transcripts.forgotten import BEFORE_ALL, Forgotten
from app.transcripts.marks import Mark, marks, scope_of
from app.transcripts.turns import joined, own_time

# Each message that joins a turn has its page stored again, so a page this long takes no more.
_MOST_JOINED = 200


async def continued(store: Store, sending: Sending, forgotten: Forgotten) -> Change:
    transcript = await asyncio.to_thread(transcript_of, sending, forgotten)
    conversations = await stored_conversations(store, sending, transcript)
    found = transcript.align(conversations, lone_repeat=_is_retry(sending, conversations))
    last = conversations[0][-1].number if conversations else BEFORE_ALL
    stored = {page.number for pages in conversations for page in pages}
    gone = _gone(sending, transcript, found, stored, last)
    # A reply to a forgotten question is no part of the turn before that.
    is_open = not gone and all(number <= last for number in forgotten.in_conversation()[-1:])
    if is_open and (whole := _with_its_start(sending, found)):
        longer = await asyncio.to_thread(transcript_of, whole, Forgotten())
        # Not if the page was edited since, and is no longer what its mark says.
        if (completed := longer.align(conversations)).completes:
            sending, transcript, found = whole, longer, completed
    change = await sifted(
        store,
        sending,
        forgotten,
        gone,
        held=found.held,
        new=found.new,
        marks=transcript.marks,
        last=last,
    )
    draft = min(found.new) if found.completes else None
    found = replace(found, completes=draft in change.new)
    if sending.skip_copies:
        await leave_out_copies(store, change, but=draft)
    if found.anchor or transcript.named or gone:
        change.new = await _with_opening(store, sending, transcript, found.anchor, change.new)
    change.new = await _placed(store, sending, found, change.new, conversations)
    if found.anchor and draft in change.new:
        change.new[draft] = _completed(sending, found.anchor, change.new[draft])
        change.removed = [found.anchor.number]
    elif found.anchor and not (change.held or change.new or gone):
        change.held = {0: found.anchor}
    return change


def transcript_of(sending: Sending, forgotten: Forgotten) -> Transcript:
    turns, first = sending.pages, sending.pages[0]
    named = first.conversation_id is not None
    # Where no id of the sender's own tells conversations apart, tags do.
    tags = () if named and sending.mode == "continue" else first.tags
    opening = "\n".join(message.text for message in _opening(sending, first))
    found = marks(turns, scope_of(tags, first.conversation_id), opening=opening)
    return Transcript(turns, list(found), named, sending.sent_at, forgotten)


def _gone(
    sending: Sending, transcript: Transcript, found: Alignment, stored: Collection[int], last: int
) -> dict[int, int]:
    """The turns that were forgotten or edited, each with the number that its page had."""
    held, forgotten = dict(found.held), transcript.forgotten
    if found.anchor and found.completes:
        # The rest of the turn may have had a page of its own.
        later = forgotten.newest_before(draft := min(found.new), -BEFORE_ALL)
        if later is None or later < found.anchor.number:
            held[draft] = found.anchor
    if len(sending.pages) > 1:
        numbers = [page.number for _, page in sorted(held.items())]
        start = last - 1 if transcript.named and stored and not held else BEFORE_ALL
        return forgotten.in_history(
            held, found.new, stored=stored, start=start, in_order=numbers == sorted(numbers)
        )
    has_others = bool(set(stored).difference(forgotten.in_conversation()))
    may_be_whole = not (has_others or sending.pages[0].idempotency_key)
    return {} if held else forgotten.by_itself(after=last, may_be_whole=may_be_whole)


def _is_retry(sending: Sending, conversations: Sequence[Sequence[Page]]) -> bool:
    """One turn may be the whole history of a conversation, unless a key says that it is new."""
    first = sending.pages[0]
    if sending.mode == "retain" or first.idempotency_key or not first.conversation_id:
        return False
    return any(len(one) == 1 and is_soon(one[0], sending.sent_at or now()) for one in conversations)


def _with_its_start(sending: Sending, found: Alignment) -> Sending | None:
    """A reply that is sent apart from its question belongs to the conversation's last turn."""
    first, last = sending.pages[0], found.anchor
    is_reply = not first.user_message and len(first.messages) > len(_opening(sending, first))
    if not (last and last.messages and first.conversation_id and is_reply) or 0 not in found.new:
        return None
    time = own_time(first) or sending.sent_at
    is_late = time and last.assistant_message and not is_soon(last, time)
    if found.completes or found.held or is_late or len(last.messages) >= _MOST_JOINED:
        return None
    opening = _opening(sending, first)
    start = [*opening, *_without(last.messages, _opening(sending, last))]
    whole = replace(first, messages=joined(start, _without(first.messages, opening)))
    return replace(sending, pages=[whole, *sending.pages[1:]])


async def _placed(
    store: Store,
    sending: Sending,
    found: Alignment,
    new: dict[int, Page],
    conversations: Sequence[Sequence[Page]],
) -> dict[int, Page]:
    """The new pages, with their numbers, conversation and document."""
    first, anchor = sending.pages[0], found.anchor
    conversation_id, document_id = first.conversation_id, None
    if sending.mode == "retain":
        document_id = anchor.document_id if anchor and found.is_end else str(uuid4())
        conversation_id = anchor.conversation_id if anchor else conversation_id
        # Turns that come one at a time stay outside any conversation, where they are neighbours.
        if len(sending.pages) > 1 and not conversation_id:
            conversation_id = document_id
            if anchor and document_id:
                await documents.make_conversation(store, document_id)
    before = conversations[0][-1] if anchor and first.conversation_id else anchor
    start = (before.turn_number or 0) + (not found.completes) if before else 0
    placed = {}
    for number, (at, page) in enumerate(new.items(), start):
        is_turn = at >= 0
        is_counted = is_turn and (conversation_id or document_id) and page.turn_number is None
        placed[at] = replace(
            page,
            conversation_id=conversation_id,
            document_id=document_id if is_turn else None,
            turn_number=min(number, MAX_WHOLE) if is_counted else page.turn_number,
        )
    return placed


async def _with_opening(
    store: Store,
    sending: Sending,
    transcript: Transcript,
    anchor: Page | None,
    new: dict[int, Page],
) -> dict[int, Page]:
    """What every sending opens with is stored when it changes, with the first new turn."""
    opening, last = _opening(sending, sending.pages[0]), transcript.marks[-1]
    is_same = anchor and Mark.of(anchor).opening == last.opening
    kept = list if sending.restore else transcript.forgotten.without_asides
    changed = [] if is_same else kept(opening)
    if new:
        at, page = next(iter(new.items()))
        if anchor or at:
            new[at] = replace(page, messages=[*changed, *_without(page.messages, opening)])
        return {
            at: replace(page, messages=messages)
            for at, page in new.items()
            if (messages := kept(page.messages))
        }
    mark = f"heading:{last.history}:{last.opening}"
    if not changed or await documents.marked(store, [mark]):
        return {}
    alone = [replace(one, role="user") if one.role == "heading" else one for one in changed]
    return {-1: replace(transcript.turns[0], messages=alone, mark=mark)}


def _completed(sending: Sending, draft: Page, turn: Page) -> Page:
    """The turn, with all that its draft's page held."""
    own = _opening(sending, turn)
    messages = [*own, *_without(_opening(sending, draft), own), *_without(turn.messages, own)]
    if not (turn.idempotency_key or draft.key_part):
        key, fingerprint = draft.idempotency_key, draft.first_fingerprint
        turn = replace(turn, idempotency_key=key, first_fingerprint=fingerprint)
    return replace(
        turn,
        id=turn.id if sending.mode == "retain" else draft.id,
        version=draft.version + 1,
        messages=messages,
        said_at=draft.said_at,
        title=turn.title or draft.title,
        tags=list(dict.fromkeys([*draft.tags, *turn.tags]))[:MAX_TAGS],
        metadata={**draft.metadata, **turn.metadata},
        context=turn.context or draft.context,
        in_profile=draft.in_profile if turn.in_profile is None else turn.in_profile,
    )


def _opening(sending: Sending, turn: Page) -> list[Message]:
    """A heading or instructions. Retain keeps its instructions with the turn that they came in."""
    role = "heading" if sending.mode == "retain" else "system"
    return [message for message in turn.messages if message.role == role]


def _without(messages: Sequence[Message], these: Sequence[Message]) -> list[Message]:
    # A message's tool calls cannot be hashed, so it is looked up by its other fields.
    key, alike = attrgetter("text", "speaker", "said_at"), defaultdict(list)
    for message in these:
        alike[key(message)].append(message)
    return [message for message in messages if message not in alike[key(message)]]
