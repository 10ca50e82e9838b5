"""Which turns of a transcript are new, when some of it may have been sent before.

Find the furthest turn that is stored: one that came after the same turns as it does here, or a
conversation's last turn, if the transcript opens with the turns before that one. What follows it
is new, and a turn that was stored before it was whole is completed. docs/api.md has the rule in
full.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from app.domain.pages import Page, ToolCall, now
from app.transcripts.forgotten import Forgotten
from app.transcripts.marks import Mark, own_calls
from app.transcripts.turns import own_time

# Words that come again within this time may be a retry. Later, they were said again.
_SOON = timedelta(minutes=15)
# Where a transcript repeats itself, a page is tried against this many of the last repeats.
_REPEATS_TRIED = 8


@dataclass(frozen=True)
class Alignment:
    """The keys are places in the transcript."""

    new: dict[int, Mark]
    # A turn that is in neither was stored once, and has been forgotten.
    held: dict[int, Page] = field(default_factory=dict)
    # The stored page that the transcript goes on from, and whether its conversation ends there.
    anchor: Page | None = None
    is_end: bool = False
    # The anchor holds only the start of the first new turn, which takes its place.
    completes: bool = False


class _Overlap(NamedTuple):
    """The transcript's turn `at` is this page of the conversation."""

    conversation: Sequence[Page]
    page: Page
    at: int
    # The transcript starts where the conversation did. Otherwise it is a window onto its end.
    from_start: bool
    # The page holds only the start of the turn.
    is_draft: bool = False

    @property
    def is_end(self) -> bool:
        return self.page is self.conversation[-1]

    @property
    def known(self) -> int:
        return self.at if self.is_draft else self.at + 1


@dataclass(frozen=True)
class Transcript:
    turns: Sequence[Page]
    marks: Sequence[Mark]
    # Its sender has said which conversation it belongs to.
    named: bool
    sent_at: datetime | None = None
    forgotten: Forgotten = field(default_factory=Forgotten)

    def align(self, stored: Sequence[Sequence[Page]], *, lone_repeat: bool = False) -> Alignment:
        """Takes the conversations that it may continue, each with its last `words_needed` whole.

        A turn by itself was said again, unless the caller has cause to think it a `lone_repeat`.
        """
        may_repeat = lone_repeat or len(self.turns) > 1
        found = [one for pages in stored for one in self._overlaps(pages, may_repeat)]
        told_before = any(one.from_start and one.known == len(self.turns) for one in found)
        likely = [
            one
            for one in found
            if self._may_repeat(one) or (self._goes_on(one) and not told_before)
        ]
        if likely:
            return self._after(max(likely, key=self._rank))
        if self.named and stored:
            return self._beside(stored[0])
        return Alignment(dict(enumerate(self.marks)))

    @property
    def words_needed(self) -> int:
        return 1 if self.turns[0].user_message else len(self.turns)

    def _overlaps(self, pages: Sequence[Page], may_repeat: bool) -> Iterator[_Overlap]:
        stored, sent = list(map(Mark.of, pages)), self.marks
        if may_repeat and (same := _by_history(stored, sent)):
            one = _Overlap(pages, pages[same[max(same)]], max(same), from_start=True)
            # Two conversations may well open alike. Past that, one is a branch of the other.
            if one.at or one.is_end or self.named:
                yield one
        last = pages[-1]
        asked = [at for at, mark in enumerate(sent) if mark.question == stored[-1].question]
        for at in asked[-_REPEATS_TRIED:]:
            is_draft = sent[at].words != stored[-1].words
            if self._is_draft(last, at) if is_draft else len(sent) > 1:
                from_start = stored[-1].follows(sent[at - 1] if at else Mark())
                if from_start or self._before(pages, at) is not None:
                    yield _Overlap(pages, last, at, from_start, is_draft)
        is_near = self.named or (may_repeat and self._is_recent(last, 0))
        if is_near and ends_with(last, self.turns[0]):
            yield _Overlap(pages, last, 0, from_start=False)

    def _before(self, pages: Sequence[Page], count: int) -> dict[int, Page] | None:
        """The pages before the last, if they are the first turns, less any that are forgotten."""
        held, place, following = {}, len(pages) - 2, pages[-1].number
        for at in reversed(range(count)):
            gone = self.forgotten.newest_before(at, following)
            if gone is not None and (place < 0 or gone > pages[place].number):
                following = gone
            elif place >= 0 and (gone == pages[place].number or self._holds(pages[place], at)):
                held[at], following, place = pages[place], pages[place].number, place - 1
            else:
                return None
        return held

    def _holds(self, page: Page, at: int) -> bool:
        """The very first turn may lack its start."""
        is_same = Mark.of(page).words == self.marks[at].words
        return is_same or (at == 0 and ends_with(page, self.turns[0]))

    def _is_draft(self, page: Page, at: int) -> bool:
        turn = self.turns[at]
        if self.forgotten.was(at, page.number):
            return bool(self.forgotten.gained(at, page.number))
        if not page.messages or not extends(turn, page):
            return False
        # Part of a turn, with nothing before it, says little unless it has only just been said.
        if at == 0 and not (self.named or self._is_recent(page, at)):
            return False
        return len(self.turns) > 1 or bool(own_calls(page)) or _seam(turn, page) is None

    def _goes_on(self, one: _Overlap) -> bool:
        return one.is_end and one.known < len(self.turns)

    def _may_repeat(self, one: _Overlap) -> bool:
        """A retry or a branch comes soon, or in a named conversation. Else it was said again."""
        if self.named or not self.sent_at or self._is_recent(one.page, one.at):
            return True
        if self._is_recent(one.conversation[-1], one.at):
            return True
        # But storing it again must not bring back what was forgotten.
        number = one.page.turn_number or 0
        earlier = range(max(number - one.at, 0), number)
        return not {page.turn_number for page in one.conversation}.issuperset(earlier)

    def _is_recent(self, page: Page, at: int) -> bool:
        # A turn's own time is part of its mark, so it needs no check.
        return bool(own_time(self.turns[at])) or is_soon(page, self.sent_at or now())

    def _rank(self, one: _Overlap) -> tuple[int, bool, int, bool]:
        """A conversation that waits for the last turn wins over one that has the same words."""
        waits = one.is_end if self.named else self._goes_on(one)
        return min(one.at, len(self.turns) - 2), waits, one.at, one.from_start

    def _after(self, one: _Overlap) -> Alignment:
        pages, seam = one.conversation, _seam(self.turns[one.at], one.page)
        # A reply may have been whole if it is old, or ends inside a word, as "1" does in "12".
        completes = one.is_draft and (
            seam is None or (self._is_recent(one.page, one.at) and not seam.isalnum())
        )
        # The whole turn would undo an edit.
        completes = completes and not self.forgotten.was(one.at, one.page.number)
        new = dict(enumerate(self.marks[one.known :], one.known))
        if not one.from_start:
            held = self._before(pages, one.at) or {}
            held |= {} if one.is_draft else {one.at: one.page}
            if self.named:
                new = _continuing(pages[:-1] if one.is_draft else pages, new)
        elif self.named:
            held, new = compare(pages[:-1] if completes else pages, self.marks, one.known)
        else:
            same = _by_history(map(Mark.of, pages), self.marks)
            held = {at: pages[place] for at, place in same.items()}
        return Alignment(new, held, one.page, one.is_end, completes and one.at in new)

    def _beside(self, pages: Sequence[Page]) -> Alignment:
        """In a named conversation, two turns in a row show a repeat, as does one with its time."""
        sent = [mark.words for mark in self.marks]
        timed = [words for words, turn in zip(sent, self.turns, strict=True) if own_time(turn)]
        runs = {
            (Mark.of(one).words, Mark.of(following).words)
            for one, following in pairwise(pages)
            if (following.turn_number or 0) - (one.turn_number or 0) in (0, 1)
        }
        # So does one in a history that holds a forgotten turn.
        telling = [*timed, *sent[:-1]] if any(map(self.forgotten.has, range(len(sent)))) else timed
        if runs & {*pairwise(sent)} or {*telling} & {Mark.of(page).words for page in pages}:
            held, new = compare(pages, self.marks)
        else:
            held, new = {}, _continuing(pages, dict(enumerate(self.marks)))
        return Alignment(new, held, pages[-1], is_end=True)


def compare(
    pages: Sequence[Page], sent: Sequence[Mark], known: int = 0
) -> tuple[dict[int, Page], dict[int, Mark]]:
    """The turns that these pages hold, each on a page of its own, and the turns that are new."""
    stored = list(map(Mark.of, pages))
    held = _by_history(stored, sent)
    # All before such a page was stored once, and so was all before the last, though it has changed.
    known = max(known, max(held, default=-1) + 1)
    later = range(known, len(sent)) if stored and stored[-1].history else ()
    known = max((at + 1 for at in later if stored[-1].follows(sent[at])), default=known)
    spare: dict[str, deque[int]] = defaultdict(deque)
    for place in sorted(set(range(len(stored))).difference(held.values())):
        spare[stored[place].words].append(place)
    new = {}
    for at, mark in enumerate(sent[known:], known):
        if spare[mark.words]:
            held[at] = spare[mark.words].popleft()
        else:
            new[at] = mark
    return {at: pages[place] for at, place in held.items()}, new


def is_soon(page: Page, time: datetime) -> bool:
    return abs(time - page.said_at) <= _SOON


def ends_with(turn: Page, rest: Page) -> bool:
    """Whether `rest` is the turn's last messages."""
    calls, reply = own_calls(rest), rest.assistant_message
    if rest.user_message or not (calls or reply):
        return False
    return (not reply or f"\n\n{turn.assistant_message}".endswith(f"\n\n{reply}")) and _hold(
        own_calls(turn)[::-1], calls[::-1]
    )


def extends(turn: Page, draft: Page) -> bool:
    """Whether the turn opens with all of the draft."""
    return (
        turn.user_message == draft.user_message
        and turn.assistant_message.startswith(draft.assistant_message)
        and _hold(own_calls(turn), own_calls(draft))
    )


def _hold(calls: Sequence[ToolCall], parts: Sequence[ToolCall]) -> bool:
    """Whether the first calls hold these: each whole, or without its result, or that alone."""
    return len(parts) <= len(calls) and all(
        part == call
        or part == ToolCall(call.tool_name, call.arguments)
        or (part.arguments is None and part.result is not None and part.result == call.result)
        for call, part in zip(calls, parts, strict=False)
    )


def _seam(turn: Page, draft: Page) -> str | None:
    """The characters on either side of the draft's end, unless a message ends there."""
    end = len(draft.assistant_message)
    if not end or turn.assistant_message[end : end + 2] in ("", "\n\n"):
        return None
    return turn.assistant_message[end - 1 : end + 1]


def _by_history(stored: Iterable[Mark], sent: Iterable[Mark]) -> dict[int, int]:
    places = {mark.history: place for place, mark in enumerate(stored) if mark.history}
    return {at: places[mark.history] for at, mark in enumerate(sent) if mark.history in places}


def _continuing(pages: Sequence[Page], new: dict[int, Mark]) -> dict[int, Mark]:
    """The marks that these turns would have in the whole conversation, which may yet be sent."""
    mark = Mark.of(pages[-1]) if pages else Mark()
    return {at: (mark := own.after(mark.history)) for at, own in new.items()}
