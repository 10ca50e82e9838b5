"""Tells what is new in each line of a request log, where a line repeats its conversation so far."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, tee
from typing import NamedTuple

from app.domain.pages import Page
from app.transcripts.alignment import Transcript, extends
from app.transcripts.files.keys import Repeats, Turn
from app.transcripts.files.report import Skipped
from app.transcripts.marks import marks
from app.transcripts.turns import MAX_WAITING_CONVERSATIONS, is_last_word

MAX_REMEMBERED_LINES = 50_000


class _Line(NamedTuple):
    conversation_id: str
    marks: list[str]

    def pages(self) -> list[Page]:
        return [Page(messages=(), conversation_id=self.conversation_id, mark=m) for m in self.marks]


class RequestLog:
    """Gives each turn its conversation and time, and leaves out what an earlier line held."""

    def __init__(self, skipped: Skipped) -> None:
        self._skipped = skipped
        self._openings = Repeats()
        self._lines: OrderedDict[int, _Line] = OrderedDict()
        # A line's last turn, while the next line may yet complete it.
        self._waiting: dict[int, tuple[Page, Turn]] = {}

    def add(self, pages: Iterator[Page], given_id: str, time: datetime | None) -> Iterator[Turn]:
        if (first := next(pages, None)) is None:
            self._skipped.add("empty conversations")
            return
        pages, name = chain([first], pages), given_id or first.conversation_id or ""
        # By its opening too, as a side request, such as for a title, may come between two lines.
        by_opening = hash((name, first.user_message))
        key = hash(name) if name else by_opening
        earlier = [self._lines[one].pages() for one in (key, by_opening) if one in self._lines]
        draft, waiting = self._waiting.pop(key, (None, None))
        repeats: dict[int, Page] = {}
        resumed = None
        if earlier:
            if draft:
                earlier[0][-1] = replace(earlier[0][-1], messages=draft.messages)
            pages = iter(line := list(pages))
            repeats = _repeats(line, earlier, is_named=bool(name))
            self._skipped.add("turns repeated from an earlier request", len(repeats))
            name = name or next((page.conversation_id or "" for page in repeats.values()), "")
            drafts = (at for at, one in repeats.items() if one.messages and extends(line[at], one))
            resumed = next(drafts, None)
        if waiting and resumed is None:
            yield waiting

        seen, last = [], None
        pages, again = tee(pages)
        for at, (page, mark) in enumerate(zip(pages, marks(again), strict=True)):
            seen.append(str(mark))
            if last:
                yield last[1]
            last = None
            if at == resumed or at not in repeats:
                turn = Turn.of(page)
                time = turn.timestamp or time
                # A turn has the time of the first line that held it.
                asked = waiting.timestamp if waiting and at == resumed else None
                turn.timestamp = turn.timestamp or asked or time
                # With no id, it is named after its opening, which stays the same as it grows.
                name = name or self._openings.name(turn)
                turn.conversation_id = turn.conversation_id or name
                last = page, turn
        self._remember(_Line(name, seen), key, by_opening)
        if last and is_last_word(last[0].messages[-1]):
            yield last[1]
        elif last:
            self._waiting[key] = last
        if len(self._waiting) > MAX_WAITING_CONVERSATIONS:
            yield self._waiting.pop(next(iter(self._waiting)))[1]

    def finish(self) -> Iterator[Turn]:
        return (turn for _, turn in self._waiting.values())

    def _remember(self, line: _Line, *keys: int) -> None:
        for key in keys:
            self._lines[key] = line
            self._lines.move_to_end(key)
        while len(self._lines) > 2 * MAX_REMEMBERED_LINES:
            self._lines.popitem(last=False)


def _repeats(line: list[Page], earlier: list[list[Page]], *, is_named: bool) -> dict[int, Page]:
    transcript = Transcript(line, list(marks(line)), named=True)
    # The same turn alone on two lines was said twice.
    found = transcript.align(earlier, lone_repeat=any(len(pages) > 1 for pages in earlier))
    held = found.held | ({min(found.new): found.anchor} if found.anchor and found.completes else {})
    # With no id, only a line that extends the whole of an earlier one is of its conversation.
    return held if is_named or (found.new and len(held) == len(earlier[0])) else {}
