"""What a transcript adds to its conversation. `transcripts.alignment` has the rule."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from uuid import uuid4

from app.domain.limits import MAX_TAGS, MAX_WHOLE
from app.domain.pages import Message, Page, now
from app.repository.pages import documents, reading
from app.repository.store import Store
from app.services.storing.sending import Change, Sending
from app.transcripts.alignment import Alignment, Transcript, is_soon
from app.transcripts.marks import Mark, marks, prefix, scope_of
from app.transcripts.turns import joined, own_time

# Pages that came another way may stand between a conversation's last turns.
_OTHER_PAGES = 16
# Each message that joins a turn has its page stored again, so a page this long takes no more.
_MOST_JOINED = 200


async def continued(store: Store, sending: Sending) -> Change:
    transcript = await asyncio.to_thread(_transcript, sending)
    stored = await _candidates(store, sending, transcript)
    conversations = await _conversations(store, stored, sending, transcript)
    found = transcript.align(conversations, lone_repeat=_is_retry(sending, conversations))
    if whole := _with_its_start(sending, found):
        longer = await asyncio.to_thread(_transcript, whole)
        # Not if the page was edited since, and is no longer what its mark says.
        if (completed := longer.align(conversations)).completes:
            transcript, found = longer, completed
    new = {at: replace(transcript.turns[at], mark=str(mark)) for at, mark in found.new.items()}
    if found.anchor:
        new = await _with_opening(store, sending, transcript, found.anchor, new)
    change = Change(found.held, await _placed(store, sending, found, new, conversations))
    if found.anchor and found.completes:
        change.new[min(new)] = _completed(sending, found.anchor, change.new[min(new)])
        change.removed = [number for number, page in stored.items() if page.id == found.anchor.id]
    elif found.anchor and not (change.held or change.new):
        change.held = {0: found.anchor}
    return change


def _transcript(sending: Sending) -> Transcript:
    turns, first = sending.pages, sending.pages[0]
    named = first.conversation_id is not None
    # Where no id of the sender's own tells conversations apart, tags do.
    tags = () if named and sending.mode == "continue" else first.tags
    opening = "\n".join(message.text for message in _opening(sending, first))
    found = marks(turns, scope_of(tags, first.conversation_id), opening=opening)
    return Transcript(turns, list(found), named, sending.sent_at)


def _in_documents(sending: Sending) -> bool:
    """Retained transcripts with no name are told apart by documents that GAM makes up."""
    return sending.mode == "retain" and not sending.pages[0].conversation_id


async def _candidates(store: Store, sending: Sending, transcript: Transcript) -> dict[int, Page]:
    """The pages that it may repeat, and the last pages of the conversations that it may go on."""
    first, sent, count = transcript.turns[0], transcript.marks[::-1], len(transcript.turns) + 1
    found: dict[int, Page] = {}
    # The usual case, which needs no more looking: a document waits for just the last turn.
    if sending.mode == "retain" and len(sent) > 1:
        found = await documents.some_marked(store, [prefix(*sent[1][:4])], ends=True)
        if found:
            return found
    if transcript.named and (len(sent) > 1 or own_time(first)):
        found = await documents.marked(store, list({prefix(*mark[:3]) for mark in sent}))
    elif len(sent) > 1:
        found = await documents.some_marked(store, [prefix(*m[:4]) for m in sent], ends=False)
    if not _in_documents(sending):
        return found | await documents.latest(store, first.conversation_id, count + _OTHER_PAGES)
    questions = list(dict.fromkeys(prefix(*mark[:2]) for mark in sent))
    found |= await documents.some_marked(store, questions, ends=True)
    if not first.user_message:
        # A window may share no more than a reply with what is stored, and no mark finds that.
        found |= await documents.just_stored(store)
    names = {page.document_id for page in found.values() if Mark.of(page).scope == sent[0].scope}
    return found | await documents.newest(store, list(filter(None, names)), count) if names else {}


async def _conversations(
    store: Store, stored: dict[int, Page], sending: Sending, transcript: Transcript
) -> list[list[Page]]:
    """The newest first, each with as many of its last pages whole as the alignment needs."""
    grouped, scope = defaultdict(list), prefix(transcript.marks[0].scope)
    for number, page in sorted(stored.items()):
        is_its_kind = transcript.named or bool(page.document_id) == _in_documents(sending)
        if is_its_kind and (page.mark or "").startswith(scope):
            grouped[page.document_id if _in_documents(sending) else None].append(number)
    ends = [n for numbers in grouped.values() for n in numbers[-transcript.words_needed :]]
    pages = stored | await reading.by_number(store, ends) if ends else {}
    return [[pages[n] for n in numbers] for numbers in sorted(grouped.values(), key=max)[::-1]]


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
        is_turn = at in found.new
        is_counted = is_turn and (conversation_id or document_id) and page.turn_number is None
        placed[at] = replace(
            page,
            conversation_id=conversation_id,
            document_id=document_id if is_turn else None,
            turn_number=min(number, MAX_WHOLE) if is_counted else page.turn_number,
        )
    return placed


async def _with_opening(
    store: Store, sending: Sending, transcript: Transcript, anchor: Page, new: dict[int, Page]
) -> dict[int, Page]:
    """What every sending opens with is stored when it changes, with the first new turn."""
    opening, last = _opening(sending, sending.pages[0]), transcript.marks[-1]
    changed = opening if Mark.of(anchor).opening != last.opening else []
    if new:
        at, page = next(iter(new.items()))
        new[at] = replace(page, messages=[*changed, *_without(page.messages, opening)])
        return {at: page for at, page in new.items() if page.messages}
    mark = f"heading:{last.history}:{last.opening}"
    if not changed or await documents.marked(store, [mark]):
        return {}
    alone = [replace(one, role="user") if one.role == "heading" else one for one in changed]
    return {-1: replace(transcript.turns[0], messages=alone, mark=mark)}


def _completed(sending: Sending, draft: Page, turn: Page) -> Page:
    """The turn, with all that its draft's page held."""
    own = _opening(sending, turn)
    messages = [*own, *_without(_opening(sending, draft), own), *_without(turn.messages, own)]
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
