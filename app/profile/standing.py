"""Which of an owner's statements are true now, and which stand only beside a later one."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from app.domain.statements import Effect
from app.repository.profile import Stored

# An instruction for the moment becomes a line once it is given in so many conversations.
HABIT_CONVERSATIONS = 3
# An instruction is a scheduler's if its whole message came so often, and mostly on the beat.
SCHEDULED_TIMES = 5
_OFF_BEAT = 0.05
_INSTRUCTIONS = ("replies", "tools", "routine", "work", "")
# What is taken back this soon was never so, and changed nothing.
_AT_ONCE = timedelta(hours=1)


class Line(NamedTuple):
    said: Stored
    # Those that may have changed it, without which it is not shown.
    later: list[Stored]


class Standing:
    def __init__(
        self, said: Sequence[Stored], now: datetime, is_withheld: Callable[[Stored], bool]
    ) -> None:
        self._now, self._is_withheld = now, is_withheld
        self._by_id = {one.statement.id: one for one in said}
        self._repeats: dict[tuple[str | None, str], list[Stored]] = defaultdict(list)
        for one in sorted(said, key=lambda one: one.statement.when):
            self._repeats[one.statement.speaker, one.statement.gist].append(one)

    def lines(self) -> list[Line]:
        found, restated = list[Line](), set[UUID]()
        for repeats in self._repeats.values():
            if not any(one.statement.kind == "fact" for one in repeats):
                again = self._habit(repeats)
                is_first = not any(one.statement.id in restated for one in repeats)
                restated.update(one.statement.id for one in again)
                if not (again and is_first):
                    continue
            if (one := self._current(repeats)) and not _is_scheduled(repeats):
                found.append(Line(one, self.later_than(one)))
        return found

    def repeats(self, one: Stored) -> list[Stored]:
        return self._repeats[one.statement.speaker, one.statement.gist]

    def later_than(self, one: Stored) -> list[Stored]:
        """All that can be shown of what changed it, and of what changed those."""
        found, waiting = dict[UUID, Stored](), [one]
        while waiting:
            earlier = waiting.pop()
            for later, _ in self._changes(self.repeats(earlier)):
                if (
                    later.statement.when > earlier.statement.when
                    and later.statement.id not in found
                ):
                    waiting.append(found.setdefault(later.statement.id, later))
        current = (self._current(self.repeats(later)) for later in found.values())
        return list({x.statement.id: x for x in current if x and x is not one}.values())

    def _current(self, repeats: Sequence[Stored]) -> Stored | None:
        """The first since any change, so that saying a thing again leaves the profile as it was."""
        if any(one.choice is False or self._is_withheld(one) for one in repeats):
            return None
        shown = [one for one in repeats if one.page_choice is not False and not self._is_over(one)]
        changes = sorted((x.statement.when, effect) for x, effect in self._changes(repeats))
        for when, effect in changes:
            since = [one for one in shown if one.statement.when > when]
            shown = since if since or effect == "ends" else shown
        return next(iter(shown), None)

    def _changes(self, repeats: Sequence[Stored]) -> Iterator[tuple[Stored, Effect]]:
        for one in repeats:
            for later, effect in self._links(one):
                is_void = self._is_taken_back(later) or (effect != "ends" and self._is_over(later))
                if effect != "repeats" and not is_void:
                    yield later, effect

    def _links(self, one: Stored) -> Iterator[tuple[Stored, Effect]]:
        for later_id, effect in zip(one.later, one.effects, strict=True):
            # A request to forget acts through what is withheld, so that it can be set aside.
            if (later := self._by_id.get(later_id)) and later.statement.kind != "forget":
                yield later, effect

    def _is_taken_back(self, one: Stored) -> bool:
        return any(
            effect == "ends"
            and later.statement.kind != "fact"
            and later.statement.said_at - one.statement.said_at < _AT_ONCE
            for later, effect in self._links(one)
        )

    def _is_over(self, one: Stored) -> bool:
        return one.statement.until is not None and one.statement.until <= self._now

    def _habit(self, repeats: Sequence[Stored]) -> list[Stored]:
        """Each time that this instruction was given, if that was in enough conversations."""
        again = [x for one in repeats for x, effect in self._links(one) if effect == "repeats"]
        given = [one for one in (*repeats, *again) if one.statement.kind == "manner"]
        conversations = {one.conversation_id or one.statement.said_at.date() for one in given}
        return given if len(conversations) >= HABIT_CONVERSATIONS else []


def _is_scheduled(repeats: Sequence[Stored]) -> bool:
    last = repeats[-1].statement
    times = [
        x.statement.said_at.timestamp() for x in repeats if x.statement.message == last.message
    ]
    if len(times) < SCHEDULED_TIMES or last.topic not in _INSTRUCTIONS:
        return False
    gaps = [later - earlier for earlier, later in pairwise(times)]
    beat = statistics.median_low(gaps)
    on_beat = sum(abs(gap - beat) <= _OFF_BEAT * beat for gap in gaps)
    return beat >= 60 and 2 * on_beat > len(gaps)
