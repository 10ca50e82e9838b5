"""Finding the stored conversations that a transcript may repeat or go on."""

import asyncio
from collections import defaultdict

from app.domain.pages import Page
from app.repository.pages import documents, reading
from app.repository.store import Store
from app.services.storing.sending import Sending
from app.transcripts.alignment import Transcript
from app.transcripts.marks import Mark, prefix
from app.transcripts.singles import with_marks
from app.transcripts.turns import own_time

# Pages that came another way may stand between a conversation's last turns.
_OTHER_PAGES = 16


async def stored_conversations(
    store: Store, sending: Sending, transcript: Transcript
) -> list[list[Page]]:
    """The newest first, each with as many of its last pages whole as the alignment needs."""
    stored = await _candidates(store, sending, transcript)
    grouped, singles, scope = defaultdict(list), [], prefix(transcript.marks[0].scope)
    for number, page in sorted(stored.items()):
        is_its_kind = transcript.named or bool(page.document_id) == _in_documents(sending)
        if is_its_kind and (page.mark or "").startswith(scope):
            grouped[page.document_id if _in_documents(sending) else None].append(number)
        elif _is_single(page, sending):
            singles.append(number)
    ends = [n for numbers in grouped.values() for n in numbers[-transcript.words_needed :]]
    pages = stored | await reading.by_number(store, ends + singles) if ends or singles else {}
    found = [[pages[n] for n in numbers] for numbers in sorted(grouped.values(), key=max)[::-1]]
    if not singles:
        return found
    in_order = [pages[number] for number in sorted(singles + grouped[None])]
    together = await asyncio.to_thread(with_marks, in_order, transcript)
    # If it does not repeat the last of them, they may only stand beside its conversation.
    is_repeated = Mark.of(together[-1]).words in {mark.words for mark in transcript.marks}
    return [together] if is_repeated else [together, *found]


def latest_needed(transcript: Transcript) -> int:
    """How many of its conversation's last pages. A turn that was sent in halves has two."""
    return 2 * (len(transcript.turns) + 1) + _OTHER_PAGES


def _is_single(page: Page, sending: Sending) -> bool:
    first = sending.pages[0]
    is_its_own = first.conversation_id or set(page.tags) == set(first.tags)
    is_turn = page.kind == "turn" and not (page.mark or page.document_id)
    return bool(sending.mode == "continue" and is_turn and is_its_own)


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
        latest = await documents.latest(store, first.conversation_id, latest_needed(transcript))
        return found | latest
    questions = list(dict.fromkeys(prefix(*mark[:2]) for mark in sent))
    found |= await documents.some_marked(store, questions, ends=True)
    if not first.user_message:
        # A window may share no more than a reply with what is stored, and no mark finds that.
        found |= await documents.just_stored(store)
    names = {page.document_id for page in found.values() if Mark.of(page).scope == sent[0].scope}
    return found | await documents.newest(store, list(filter(None, names)), count) if names else {}
