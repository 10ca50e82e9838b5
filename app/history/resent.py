"""Tells what is new in each line of a request log, where a line repeats its conversation so far."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, takewhile

from app.history.pairing import MAX_WAITING_CONVERSATIONS
from app.history.turns import Repeats, Skipped, Turn

MAX_REMEMBERED_LINES = 50_000


@dataclass(slots=True)
class _Line:
    conversation_id: str
    marks: list[int]


@dataclass(slots=True)
class _Open:
    """A line's last turn, which the next line may complete."""

    turn: Turn
    own_time: datetime | None

    def goes_on_in(self, later: Turn) -> bool:
        turn = self.turn
        return (
            (later.user_message, later.timestamp) == (turn.user_message, self.own_time)
            and later.assistant_message.startswith(turn.assistant_message)
            and len(later.tool_calls) >= len(turn.tool_calls)
            and all(
                (old.tool_name, old.arguments) == (new.tool_name, new.arguments)
                and old.result in ("", new.result)
                for old, new in zip(turn.tool_calls, later.tool_calls, strict=False)
            )
        )


class Conversations:
    """Gives each turn its conversation and time, and leaves out what an earlier line held."""

    def __init__(self, skipped: Skipped) -> None:
        self._skipped = skipped
        self._openings = Repeats()
        self._lines: OrderedDict[int, _Line] = OrderedDict()
        self._open: dict[int, _Open] = {}

    def add(self, turns: Iterator[Turn], given_id: str, time: datetime | None) -> Iterator[Turn]:
        if (first := next(turns, None)) is None:
            self._skipped.add("empty conversations")
            return
        given_id = given_id or first.conversation_id or ""
        # By its opening too, as a side request, such as for a title, may come between two lines.
        by_opening = hash((given_id, first.user_message))
        key = hash(given_id) if given_id else by_opening
        waiting = self._open.pop(key, None)
        line, new, resumes = self._unseen(chain([first], turns), given_id, waiting, key, by_opening)
        if waiting and not resumes:
            yield waiting.turn
        asked = waiting.turn.timestamp if waiting and resumes else None
        last = None
        for turn in new:
            if last:
                yield last.turn
            last = _Open(turn, turn.timestamp)
            line.marks.append(_mark(turn))
            time = turn.timestamp or time
            turn.timestamp, asked = asked or time, None
            # With no id, it is named after its opening, which stays the same as it grows.
            line.conversation_id = line.conversation_id or self._openings.name(turn)
            turn.conversation_id = turn.conversation_id or line.conversation_id
        self._remember(line, key, by_opening)
        if last and last.turn.answered:
            yield last.turn
        elif last:
            self._open[key] = last
        if len(self._open) > MAX_WAITING_CONVERSATIONS:
            yield self._open.pop(next(iter(self._open))).turn

    def finish(self) -> Iterator[Turn]:
        return (waiting.turn for waiting in self._open.values())

    def _unseen(
        self, turns: Iterable[Turn], given_id: str, waiting: _Open | None, *keys: int
    ) -> tuple[_Line, Iterable[Turn], bool]:
        """The part of the line that is known, the rest, and whether that resumes the open turn."""
        earlier = [self._lines[key] for key in keys if key in self._lines]
        if not earlier:
            return _Line(given_id, []), turns, False
        turns = list(turns)
        marks = list(map(_mark, turns))
        for before in earlier:
            known, resumes = _repeated(before.marks, waiting, turns, marks, bool(given_id))
            if known:
                kept = known - resumes
                self._skipped.add("turns repeated from an earlier request", known)
                return _Line(before.conversation_id, marks[:kept]), turns[kept:], resumes
            waiting = None  # it is of the latest line only
        return _Line(given_id, []), turns, False

    def _remember(self, line: _Line, *keys: int) -> None:
        for key in keys:
            self._lines[key] = line
            self._lines.move_to_end(key)
        while len(self._lines) > 2 * MAX_REMEMBERED_LINES:
            self._lines.popitem(last=False)


def _mark(turn: Turn) -> int:
    return hash(turn.fingerprint())


def _repeated(
    before: list[int], waiting: _Open | None, turns: list[Turn], marks: list[int], has_id: bool
) -> tuple[int, bool]:
    """How many turns the line before held, and whether the last of them is its open one."""
    # The line before is repeated to its end: all of it, or as much as fitted the model's window.
    for count in range(min(len(before), len(marks)), 0, -1):
        resumes = waiting is not None and waiting.goes_on_in(turns[count - 1])
        same = marks[count - 1] == before[-1]
        if (same or resumes) and marks[: count - 1] == before[-count:-1]:
            grew = len(marks) > count or not same
            # The same turn alone on two lines was said twice; a longer line was sent again.
            if (grew or count > 1) if has_id else (grew and count == len(before)):
                return count, resumes
    if not has_id or len(before) == len(marks) == 1:
        return 0, False
    # After an edit or a regenerated reply, the lines share only their start.
    return len(list(takewhile(bool, map(int.__eq__, before, marks)))), False
