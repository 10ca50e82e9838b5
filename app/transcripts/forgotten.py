"""Which turns of a sending were forgotten or edited, and which only say the same words anew.

A tombstone has the number of its page, which places it among the pages that remain. Each one
stands for at most one turn of a sending.
"""

from bisect import bisect, bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from app.domain.pages import Message, Page
from app.transcripts import clues
from app.transcripts.clues import Clue
from app.transcripts.turns import ASIDES

BEFORE_ALL = -(2**63)


class Tombstone(NamedTuple):
    page: int
    is_timed: bool


class _Matches(NamedTuple):
    """The numbers of the pages that a turn may be, each list in rising order."""

    # By its key or its own time.
    exact: Sequence[int] = ()
    # By its question and the words that it ended with.
    same: Sequence[int] = ()
    # By its question, whatever the reply.
    asked: Sequence[int] = ()


class Probe(NamedTuple):
    """A turn as it was sent, and the time that tells it from others."""

    turn: Page
    said_at: datetime | None
    # It is part of a history. Otherwise its words alone do not show that it was sent before.
    by_words: bool

    def clues(self) -> Iterator[Clue]:
        yield from clues.exact(self.turn, self.said_at)
        if self.by_words:
            yield clues.question(self.turn)
            for message in self.turn.messages:
                if message.role in ASIDES:
                    yield clues.aside(self.turn, message)
                else:
                    yield from [*clues.ends(self.turn, message), clues.reply(self.turn, message)]


class Forgotten:
    """The tombstones that were found for a sending. Turns are named by their places in it."""

    def __init__(
        self, probes: Sequence[Probe] = (), found: Mapping[Clue, Sequence[Tombstone]] = {}
    ) -> None:
        self._turns = [probe.turn for probe in probes]
        self._found = found if probes else {}
        # Two conversations with no name may well open with the same question.
        self._is_named = any(turn.conversation_id for turn in self._turns[:1])
        self._numbers: dict[tuple[Clue, bool], list[int]] = {}
        self._same: dict[tuple[object, ...], list[int]] = {}
        matches = map(self._matches_of, probes if found else ())
        self._matches = {at: one for at, one in enumerate(matches) if any(one)}

    def newest_before(self, at: int, number: int) -> int | None:
        """The last page before this one that the turn may have been."""
        lists = self._matches.get(at, ())
        return max((own[n - 1] for own in lists if (n := bisect_left(own, number))), default=None)

    def was(self, at: int, number: int) -> bool:
        """Whether the page with this number held the turn, before it was edited or forgotten."""
        exact, same, _ = self._matches.get(at, _Matches())
        return _holds(exact, number) or _holds(same, number)

    def turns_by_page(self) -> dict[int, int]:
        """For each page's number, a turn that it held."""
        lists = {id(own): (own, at) for at, one in self._matches.items() for own in one[:2]}
        return {number: at for numbers, at in lists.values() for number in numbers}

    def alone(self, at: int) -> bool:
        """For a turn that is stored with no regard to those around it."""
        exact, same, _ = self._matches.get(at, _Matches())
        return bool(exact or same)

    def in_history(
        self, held: Mapping[int, Page], new: Collection[int], *, start: int, in_order: bool
    ) -> dict[int, int]:
        """Of the turns that no page holds, those that were stored once, with their numbers.

        `start` is the page that the turns follow. `in_order` says that the pages that hold them
        arrived in the order of the turns.
        """
        gone: dict[int, int] = {}
        used, latest = {page.number for page in held.values()}, start
        for at in range(len(self._turns)) if self._matches else ():
            if at in held:
                latest = max(latest, held[at].number)
            elif at in self._matches:
                exact, same, asked = self._matches[at]
                # Only the last turn can have just been said. In doubt, the others are history.
                is_history = at < len(self._turns) - 1 or at not in new or not in_order
                # With another reply, it must stand just where the forgotten turn stood.
                is_next = (at - 1 in gone or at - 1 not in new) if at else self._is_named
                for numbers, anywhere in ((exact, True), (same, is_history), (asked, False)):
                    number = _unused(numbers, used, latest, anywhere=anywhere)
                    if number is not None and (is_next or numbers is not asked):
                        used.add(gone.setdefault(at, number))
                        latest = max(latest, number)
                        break
        return gone

    def by_itself(self, *, after: int, may_be_whole: bool) -> dict[int, int]:
        """A sending of one turn is said anew, unless it is the rest or a retry of the last one."""
        exact, same, _ = self._matches.get(0, _Matches())
        if exact:
            return {0: exact[-1]}
        own = self.in_conversation()
        if not same or same[-1] < max([after, *own[-1:]]):
            return {}
        is_rest = not self._turns[0].user_message or self.gained(0, same[-1])
        return {0: same[-1]} if is_rest or (may_be_whole and len(own) == 1) else {}

    def in_conversation(self) -> Sequence[int]:
        return self._of(clues.conversation(self._turns[0])) if self._found else ()

    def gained(self, at: int, number: int) -> Sequence[Message]:
        """What the turn holds past the end that it had when this page was edited or forgotten."""
        turn = self._turns[at]
        for place, message in reversed(list(enumerate(turn.messages, 1))):
            ended = [_holds(self._of(end), number) for end in clues.ends(turn, message)]
            if any(ended):
                # It may have ended with a call that had no result yet.
                owed = [] if ended[-1] else [replace(message.tool_calls[-1], arguments=None)]
                rest = [one for one in turn.messages[place:] if one.role not in ASIDES]
                return [Message("tool", tool_calls=owed), *rest] if owed else rest
        return ()

    def without_asides(self, messages: Sequence[Message]) -> list[Message]:
        """Less the instructions and headings that stood on a forgotten page."""
        return [
            one
            for one in messages
            if not (
                self._found and one.role in ASIDES and self._of(clues.aside(self._turns[0], one))
            )
        ]

    def _matches_of(self, probe: Probe) -> _Matches:
        turn, is_timed = probe.turn, bool(probe.said_at)
        exact = sorted({n for clue in clues.exact(turn, probe.said_at) for n in self._of(clue)})
        if not probe.by_words:
            return _Matches(exact)
        said = [one for one in turn.messages if one.role not in ASIDES]
        question = clues.question(turn) if turn.user_message else None
        ends = tuple(end for one in said for end in clues.ends(turn, one) if end in self._found)
        replies = tuple(x for one in said if (x := clues.reply(turn, one)) in self._found)
        asked = self._of(question, is_timed) if question else []
        # Many turns may be alike, and so may many tombstones.
        if (key := (question, ends, replies, is_timed)) not in self._same:
            same = {n for clue in replies for n in self._of(clue, is_timed)}
            for ended in map(self._of, ends):
                few, many = sorted((ended, asked), key=len)
                same.update((n for n in few if _holds(many, n)) if question else ended)
            self._same[key] = sorted(same)
        return _Matches(exact, self._same[key], asked)

    def _of(self, clue: Clue, is_timed: bool = False) -> list[int]:
        """Two turns that both have a time are the same only if the time is, which is `exact`."""
        if (clue, is_timed) not in self._numbers:
            found = self._found.get(clue, ())
            numbers = (one.page for one in found if not (is_timed and one.is_timed))
            self._numbers[clue, is_timed] = sorted(numbers)
        return self._numbers[clue, is_timed]


def _holds(numbers: Sequence[int], number: int) -> bool:
    return bisect(numbers, number) > bisect_left(numbers, number)


def _unused(numbers: Sequence[int], used: set[int], after: int, *, anywhere: bool) -> int | None:
    """The first past `after`, or failing that and if it may be `anywhere`, the last before it."""
    split = bisect(numbers, after)
    places = [range(split, len(numbers)), range(split - 1, -1, -1) if anywhere else ()]
    return next((numbers[at] for run in places for at in run if numbers[at] not in used), None)
