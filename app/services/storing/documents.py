"""What a new version of a document, or an addition to it, changes."""

import asyncio
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain

from app.domain.pages import Page, now
from app.repository.pages import documents, reading
from app.repository.store import Store
from app.services.storing.sending import Change, Sending
from app.services.storing.sifting import sifted
from app.text.phrases import is_redacted
from app.transcripts.alignment import compare
from app.transcripts.forgotten import BEFORE_ALL, Forgotten
from app.transcripts.marks import Mark, marks
from app.transcripts.turns import own_time


async def appended(store: Store, sending: Sending, _: Forgotten) -> Change:
    history, start, title = "", 0, sending.pages[0].title
    change = Change()
    for last in (await documents.last(store, sending.pages[0].document_id or "")).values():
        history, start, title = Mark.of(last).history, (last.turn_number or 0) + 1, last.title
        change.held = await _repeated(store, sending)
    new = {at: page for at, page in enumerate(sending.pages) if at not in change.held}
    new_marks = await asyncio.to_thread(list, marks(new.values(), history=history))
    for number, ((at, page), mark) in enumerate(zip(new.items(), new_marks, strict=True), start):
        # Appends that arrive together list in the order in which they are stored.
        time = page.said_at if sending.sent_at or own_time(page) else now()
        change.new[at] = replace(
            page, mark=str(mark), turn_number=number, said_at=time, title=title
        )
    return change


async def _repeated(store: Store, sending: Sending) -> dict[int, Page]:
    """Those of the document's last pages that hold turns of the sending, by their places in it."""
    timed = {at: page for at, page in enumerate(sending.pages) if own_time(page)}
    # Text that is no transcript has the request's time, which shows no repeat.
    if not timed or sending.restore:
        return {}
    last = await documents.newest(store, [sending.pages[0].document_id or ""], len(timed))
    stored = defaultdict(list)
    for page in (await reading.by_number(store, list(last))).values():
        stored[_words_and_time(page)].append(page)
    alike = {at: stored[_words_and_time(page)] for at, page in timed.items()}
    return {at: pages.pop() for at, pages in alike.items() if pages}


def _words_and_time(turn: Page) -> tuple[str, str, datetime | None]:
    """The time is its last, since OpenClaw stamps a user's message anew when it repeats it."""
    time = next((one.said_at for one in reversed(turn.messages) if one.said_at), None)
    return turn.user_message, turn.assistant_message, time


async def replaced(store: Store, sending: Sending, forgotten: Forgotten) -> Change:
    sent, is_note = sending.pages, sending.pages[0].kind == "note"
    sent_marks = await asyncio.to_thread(list, marks(sent))
    stored = await documents.newest(store, [sent[0].document_id or ""], None)
    alike = [page for page in stored.values() if page.kind == sent[0].kind]
    if is_note:
        alike = await asyncio.to_thread(list, _under_any_title(alike, sent, sent_marks))
    held, new_marks = compare(alike, sent_marks)
    gone = forgotten.in_history(held, new_marks, stored=stored, start=BEFORE_ALL, in_order=False)
    last = max(stored, default=BEFORE_ALL)
    change = await sifted(
        store, sending, forgotten, gone, held=held, new=new_marks, marks=sent_marks, last=last
    )
    held, added, following = change.held, change.new, sorted(change.held)
    kept = {page.number: at for at, page in held.items() if page.number in stored}
    change.removed = [number for number in stored if number not in kept]
    title = _title(sent[0], {sent_marks[at]: held[at] for at in kept.values()})
    change.renamed = {number: title for number in kept if stored[number].title != title}
    for at, page in added.items():
        time = page.said_at
        # A turn that is put in before another was said no later than that one.
        if not (is_note or own_time(page)) and following and at < following[-1]:
            time = min(time, held[following[bisect(following, at)]].said_at)
        added[at] = replace(page, turn_number=at, said_at=time, title=title)

    # Plug-ins stamp each sending with new metadata, which is no reason to rewrite every page.
    if added and not change.removed and not is_note:
        kept = {
            number: at
            for number, at in kept.items()
            if (Mark.of(held[at]), held[at].tags) != (sent_marks[at], sent[at].tags)
        }
    for number, old in (await reading.by_number(store, list(kept))).items():
        at = kept[number]
        new = _relabelled(old, sent[at], at, sent_marks[at])
        # A note has one date, that of its version.
        if is_note and (added or change.removed or sending.sent_at):
            new = replace(new, said_at=sent[0].said_at)
        if new != old:
            change.relabelled[number] = replace(new, version=old.version + 1)
        if new.said_at.date() != old.said_at.date():
            change.redated.append(number)
        if set(new.tags) != set(old.tags):
            change.retagged[number] = old.tags
        if number in change.retagged or new.metadata != old.metadata:
            change.with_other_facets[number] = new
    return change


def _under_any_title(
    notes: Iterable[Page], sent: Sequence[Page], sent_marks: Sequence[Mark]
) -> Iterator[Page]:
    """A mark covers the title, but a note with the same text and path is the same page."""
    pairs = list(zip(sent, sent_marks, strict=True))
    by_path = {(mark.question, *page.section): mark for page, mark in pairs}
    by_text = {mark.question: (page.section, mark) for page, mark in pairs}
    for note in notes:
        text = Mark.of(note).question
        path, other = by_text.get(text, ((), None))
        mark = by_path.get((text, *note.section)) or (is_redacted(note.section, path) and other)
        yield replace(note, mark=str(mark)) if mark else note


def _title(sent: Page, held: Mapping[Mark, Page]) -> str | None:
    """The one that is sent. But a redaction lasts, and so does an edit of a transcript."""
    titles = dict.fromkeys(page.title for page in held.values())
    redacted = (title for title in titles if is_redacted(title, sent.title))
    sent_as_before = (x.title for mark, x in held.items() if Mark.of(x).words == mark.words)
    return next(chain(redacted, sent_as_before if sent.kind == "turn" else ()), sent.title)


def _relabelled(old: Page, sent: Page, at: int, mark: Mark) -> Page:
    return replace(
        old,
        **{
            name: getattr(sent, name)
            for name in ("conversation_id", "tags", "metadata", "context")
            if not is_redacted(getattr(old, name), getattr(sent, name))
        },
        turn_number=at,
        mark=old.mark if Mark.of(old) == mark else str(mark),
        in_profile=old.in_profile if sent.in_profile is None else sent.in_profile,
    )
