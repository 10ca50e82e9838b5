"""Which turns of a sending were forgotten or edited, and which only say the same words anew.

A tombstone has the number of its page, which places it among the pages that remain. Each one
stands for at most one turn of a sending.
"""

from bisect import bisect, bisect_left
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from app.domain.pages import Message, Page
from app.transcripts.clues import Clue, Clues, sentences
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

    clues: Clues
    said_at: datetime | None
    # It is part of a history. Otherwise its words alone do not show that it was sent before.
    by_words: bool

    def strong(self) -> Iterator[Clue]:
        """Those of its words that tell it wherever it stands."""
        yield from (self.clues.end(piece) for own in self.clues.pieces for piece in own)
        yield from (self.clues.reply(one) for one in self.clues.said if one.role != "user")

    def wanted(self) -> Iterator[Clue]:
        yield from self.clues.exact(self.said_at)
        if self.by_words:
            yield from [self.clues.asked, *self.strong(), *self.clues.asides()]


class Forgotten:
    """The tombstones that were found for a sending. Turns are named by their places in it."""

    def __init__(
        self, probes: Sequence[Probe] = (), found: Mapping[Clue, Sequence[Tombstone]] = {}
    ) -> None:
        self._turns = [probe.clues for probe in probes]
        self._found = found if probes else {}
        # Many turns may be alike, and so may many tombstones.
        self._numbers: dict[tuple[frozenset[Clue], bool], list[int]] = {}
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

    def has(self, at: int) -> bool:
        return any(self._matches.get(at, ())[:2])

    def alone(self, at: int, used: set[int]) -> bool:
        """For a turn that is stored with no regard to those around it. Adds its page to `used`."""
        exact, same, _ = self._matches.get(at, _Matches())
        number = exact[-1] if exact else _unused(same, used, BEFORE_ALL, anywhere=False)
        if number is not None:
            used.add(number)
        return number is not None

    def in_history(
        self,
        held: Mapping[int, Page],
        new: Collection[int],
        *,
        stored: Container[int],
        start: int,
        in_order: bool,
    ) -> dict[int, int]:
        """Of the turns that no page holds, those that were stored once, with their numbers.

        `stored` has the pages that remain, and `start` is the one that the turns follow.
        `in_order` says that the pages that hold them arrived in the order of the turns.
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
                number = _unused(exact, used, latest, anywhere=True)
                if number is None:
                    number = _unused(same, used, latest, anywhere=is_history)
                if number is None:
                    # With another reply, a neighbour or its own page must show that it is the same.
                    is_placed = (at - 1 in gone or at - 1 not in new) if at else 1 in held
                    next_one = _unused(asked, used, latest, anywhere=False)
                    number = next_one if is_placed or next_one in stored else None
                if number is not None:
                    gone[at] = number
                    used.add(number)
                    latest = max(latest, number)
        return gone

    def by_itself(self, *, after: int, may_be_whole: bool) -> dict[int, int]:
        """One turn is said anew, unless it goes on with the last one, or is all that there was."""
        exact, same, asked = self._matches.get(0, _Matches())
        if exact:
            return {0: exact[-1]}
        own = self.in_conversation()
        if may_be_whole and len(own) == 1 and after <= own[0] and own[0] in (*same, *asked):
            return {0: own[0]}
        if not same or same[-1] < max([after, *own[-1:]]):
            return {}
        return {0: same[-1]} if not self._turns[0].question or self.gained(0, same[-1]) else {}

    def in_conversation(self) -> Sequence[int]:
        return self._of([self._turns[0].conversation]) if self._found else ()

    def gained(self, at: int, number: int) -> Sequence[Message]:
        """What the turn holds past the end that it had when this page was edited or forgotten."""
        turn = self._turns[at]
        for place, message in reversed(list(enumerate(turn.said))):
            ended = [_holds(self._of([turn.end(piece)]), number) for piece in turn.pieces[place]]
            if any(ended):
                rest = turn.said[place + 1 :]
                if message.text or ended[-1]:
                    return rest
                # It ended with a call that had no result yet.
                result = replace(message.tool_calls[-1], arguments=None)
                return [Message("tool", tool_calls=[result]), *rest]
        return ()

    def without_asides(self, messages: Sequence[Message]) -> list[Message]:
        """Less the sentences of instructions and headings that were forgotten."""

        def sifted(one: Message) -> Message:
            kept = [x for x in sentences(one.text) if self._turns[0].aside(x) not in self._found]
            return replace(one, text="".join(kept))

        kept = (sifted(one) if self._found and one.role in ASIDES else one for one in messages)
        return [one for one in kept if one.text.strip() or one.tool_calls]

    def _matches_of(self, probe: Probe) -> _Matches:
        exact = self._of(probe.clues.exact(probe.said_at))
        # Without its question, a turn has the time of its reply.
        is_timed = bool(probe.said_at and probe.clues.question)
        if not probe.by_words:
            return _Matches(exact)
        same, asked = self._of(probe.strong(), is_timed), self._of([probe.clues.asked], is_timed)
        return _Matches(exact, same, asked)

    def _of(self, clues: Iterable[Clue], is_timed: bool = False) -> list[int]:
        """Two turns that both have a time are the same only if the time is, which is `exact`."""
        key = frozenset(filter(self._found.__contains__, clues)), is_timed
        if key not in self._numbers:
            found = (one for clue in key[0] for one in self._found[clue])
            self._numbers[key] = sorted({x.page for x in found if not (is_timed and x.is_timed)})
        return self._numbers[key]


def _holds(numbers: Sequence[int], number: int) -> bool:
    return bisect(numbers, number) > bisect_left(numbers, number)


def _unused(numbers: Sequence[int], used: set[int], after: int, *, anywhere: bool) -> int | None:
    """The first past `after`, or failing that and if it may be `anywhere`, the last before it."""
    split = bisect(numbers, after)
    places = [range(split, len(numbers)), range(split - 1, -1, -1) if anywhere else ()]
    return next((numbers[at] for run in places for at in run if numbers[at] not in used), None)
