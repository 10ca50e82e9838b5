"""Which of an owner's statements are true now, and which stand only beside a later one."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import compress, pairwise
from operator import attrgetter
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
_WHEN = attrgetter("when")

# What repeats have in common: their speaker and their gist.
_Key = tuple[str | None, str]


class Line(NamedTuple):
    said: Stored
    # Those that may have changed it, without which it is not shown.
    later: list[Stored]


class Standing:
    def __init__(self, said: Sequence[Stored], now: datetime, withheld: Collection[UUID]) -> None:
        self._now, self._withheld = now, withheld
        self._by_id = {one.id: one for one in said}
        self._repeats: dict[_Key, list[Stored]] = defaultdict(list)
        for one in sorted(said, key=_WHEN):
            self._repeats[one.speaker, one.gist].append(one)
        self._changes = {key: self._changes_of(own) for key, own in self._repeats.items()}
        self._current = {key: self._current_of(key) for key in self._repeats}
        self._shown = {key: one for key, one in self._current.items() if one}
        self._later = self._follow_changes(said)

    def lines(self) -> list[Line]:
        found, restated = list[Line](), set[UUID]()
        for key, repeats in self._repeats.items():
            if "fact" not in [one.kind for one in repeats]:
                again = self._habit(repeats)
                is_first = restated.isdisjoint([one.id for one in repeats])
                restated.update([one.id for one in again])
                if not (again and is_first):
                    continue
            if (one := self._current[key]) and not _is_scheduled(repeats):
                found.append(Line(one, self.later_than(one)))
        return found

    def repeats(self, one: Stored) -> list[Stored]:
        return self._repeats[one.speaker, one.gist]

    def later_than(self, one: Stored) -> list[Stored]:
        """All that can be shown of what changed it, and of what changed those."""
        if not (bits := self._later.get(one.id)):
            return []
        is_later = map("1".__eq__, reversed(f"{bits:b}"))
        return [x for x in compress(self._shown.values(), is_later) if x is not one]

    def _follow_changes(self, said: Sequence[Stored]) -> dict[UUID, int]:
        """For each statement, a bit for each of `_shown` that changed it. It takes one pass."""
        bits = {key: 1 << at for at, key in enumerate(self._shown)}
        found: dict[UUID, int] = {}
        changed = [one for one in said if self._changes[one.speaker, one.gist]]
        for one in sorted(changed, key=_WHEN, reverse=True):
            when, own = one.when, 0
            for later, _ in self._changes[one.speaker, one.gist]:
                if later.when > when:
                    own |= bits.get((later.speaker, later.gist), 0) | found.get(later.id, 0)
            found[one.id] = own
        return found

    def _current_of(self, key: _Key) -> Stored | None:
        """The first since any change, so that saying a thing again leaves the profile as it was."""
        shown = []
        for one in self._repeats[key]:
            if one.choice is False or one.id in self._withheld:
                return None
            if one.page_choice is not False and not self._is_over(one):
                shown.append(one)
        for when, effect in sorted([(x.when, effect) for x, effect in self._changes[key]]):
            since = [one for one in shown if one.when > when]
            shown = since if since or effect == "ends" else shown
        return shown[0] if shown else None

    def _changes_of(self, repeats: Sequence[Stored]) -> list[tuple[Stored, Effect]]:
        return [
            (later, effect)
            for one in repeats
            if one.later
            for later, effect in self._links(one)
            if effect != "repeats"
            and not (self._is_taken_back(later) or (effect != "ends" and self._is_over(later)))
        ]

    def _links(self, one: Stored) -> Iterator[tuple[Stored, Effect]]:
        for later_id, effect in zip(one.later or (), one.effects or (), strict=True):
            # A request to forget acts through what is withheld, so that it can be set aside.
            if (later := self._by_id.get(later_id)) and later.kind != "forget":
                yield later, effect

    def _is_taken_back(self, one: Stored) -> bool:
        return any(
            effect == "ends" and later.kind != "fact" and later.said_at - one.said_at < _AT_ONCE
            for later, effect in self._links(one)
        )

    def _is_over(self, one: Stored) -> bool:
        return one.until is not None and one.until <= self._now

    def _habit(self, repeats: Sequence[Stored]) -> list[Stored]:
        """Each time that this instruction was given, if that was in enough conversations."""
        again = [x for one in repeats for x, effect in self._links(one) if effect == "repeats"]
        given = [one for one in (*repeats, *again) if one.kind == "manner"]
        conversations = {one.conversation_id or one.said_at.date() for one in given}
        return given if len(conversations) >= HABIT_CONVERSATIONS else []


def _is_scheduled(repeats: Sequence[Stored]) -> bool:
    last = repeats[-1]
    if len(repeats) < SCHEDULED_TIMES or last.topic not in _INSTRUCTIONS:
        return False
    times = [x.said_at.timestamp() for x in repeats if x.message == last.message]
    if len(times) < SCHEDULED_TIMES:
        return False
    gaps = [later - earlier for earlier, later in pairwise(times)]
    beat = statistics.median_low(gaps)
    on_beat = sum(abs(gap - beat) <= _OFF_BEAT * beat for gap in gaps)
    return beat >= 60 and 2 * on_beat > len(gaps)
