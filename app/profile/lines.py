"""The profile: what a person pinned, then the weightiest statements that are true now."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import NamedTuple
from uuid import UUID

from app.domain.filters import Filter
from app.domain.pages import local_time
from app.domain.statements import (
    MAX_PINNED_CHARS,
    MAX_USUAL_WEIGHT,
    Profile,
    ProfileLine,
    statement_id,
)
from app.profile.standing import Line, Standing
from app.profile.withheld import Withheld, withheld
from app.repository import profile
from app.repository.database import Database
from app.repository.profile import Pinned, Sources, Stored
from app.text.layout import OUTDATED, PROFILE_TITLE, one_line
from app.text.splitting import split
from app.text.tokens import count_tokens

# Choosing among more would hold up other requests.
_FEW = 500

# Upper bounds on what the layout adds.
_TITLE_TOKENS = 5
_LINE_TOKENS = 10
_OUTDATED_TOKENS = 5
_PAGE_ID_TOKENS = 40


class Material(NamedTuple):
    """What one owner's profile is made from."""

    sources: Sources
    hidden: Sequence[Withheld]


class Entry(NamedTuple):
    line: ProfileLine
    # Its time, its page's number, and its place there.
    when: tuple[datetime, int, int]
    tokens: int


class Chosen(NamedTuple):
    """An owner's part of a profile."""

    entries: list[Entry]
    tokens: int
    omitted: int


async def read_material(
    database: Database, owner_ids: Iterable[str], wanted: Filter
) -> dict[str, Material]:
    found = {}
    for owner_id in owner_ids:
        async with database.store(owner_id) as store:
            found[owner_id] = Material(await profile.read(store, wanted), await withheld(store))
    return found


async def profile_of(
    materials: Mapping[str, Material],
    marks: Mapping[str, str],
    max_tokens: int,
    now: datetime,
    *,
    with_ids: bool,
    zone: tzinfo | None = None,
) -> Profile:
    """Of the owners in `marks`, each under a title with its mark."""
    lines: list[ProfileLine] = []
    parts, left, omitted = [], max_tokens, 0
    for done, (owner_id, mark) in enumerate(marks.items()):
        title = _TITLE_TOKENS + count_tokens(mark)
        share = max(left // (len(marks) - done) - title, 0)
        chosen = await choose(materials[owner_id], share, now, _PAGE_ID_TOKENS * with_ids)
        omitted += chosen.omitted
        if chosen.entries:
            own = [one.line for one in chosen.entries]
            own = [replace(x, said_at=x.said_at.astimezone(zone)) for x in own] if zone else own
            parts.append(PROFILE_TITLE + mark + "".join(_laid_out(one, with_ids) for one in own))
            lines += own
            left -= title + chosen.tokens
    return Profile(lines, "\n\n".join(parts), max_tokens - left, omitted)


async def choose(material: Material, max_tokens: int, now: datetime, per_line: int = 0) -> Chosen:
    """`per_line` is what the caller's layout adds to each line."""
    (pins, said), hidden = material
    given = pins, said, hidden, now, max_tokens, _LINE_TOKENS + per_line
    if len(said) + 25 * len(pins) < _FEW and not hidden:
        return _choose(*given)
    return await asyncio.to_thread(_choose, *given)


def _choose(
    pins: Sequence[Pinned],
    said: Sequence[Stored],
    hidden: Sequence[Withheld],
    now: datetime,
    room: int,
    per_line: int,
) -> Chosen:
    withheld_ids = {one.id for request in hidden for one in said if request.covers(one)}
    standing = Standing(said, now, withheld_ids)
    budget, in_pins = _Budget(room, per_line), set[UUID]()
    for pin in pins:
        on_page = [x for x in said if x.page == pin.page]
        entry = _pin(pin, on_page, budget.left - per_line)
        own = [x for x in on_page if x.text in entry.line.text]
        is_withheld = any(x.id in withheld_ids for x in own)
        if is_withheld or any(x.covers_words(pin.page, pin.text) for x in hidden):
            continue
        later = [x for one in own for x in standing.later_than(one) if x not in own]
        # A pin is never left out for the sake of what changes it.
        if budget.take(entry, list(map(_entry, later))) or budget.take(entry, []):
            in_pins.update(x.id for one in own for x in standing.repeats(one))
    for one, later in sorted(standing.lines(), key=_claim, reverse=True):
        needed = [x for x in later if x.id not in in_pins] if in_pins else later
        if one.id not in in_pins and not budget.rules_out(one, needed):
            budget.take(_entry(one), list(map(_entry, needed)))
    return Chosen(budget.entries(), room - budget.left, len(budget.omitted))


def _claim(line: Line) -> tuple[bool, float]:
    """Its worth for its tokens. The weight is squared, as a doubtful line may also mislead."""
    one, tokens = line.said, line.said.tokens + _LINE_TOKENS
    for later in line.later:
        tokens += later.tokens + _LINE_TOKENS
    return one.weight > MAX_USUAL_WEIGHT, one.weight**2 / tokens


class _Budget:
    """The lines taken so far. A line stands in one group with those that change it."""

    def __init__(self, room: int, per_line: int) -> None:
        self.left, self._per_line = room, per_line
        self.omitted: set[UUID] = set()
        self._groups: list[list[Entry]] = []
        # By a line's id, its group's place among those.
        self._group_of: dict[UUID, int] = {}
        self._pinned: set[tuple[str | None, ...]] = set()

    def rules_out(self, one: Stored, later: Sequence[Stored]) -> bool:
        """Whether they are too long even with no marks, as most are once the budget is spent."""
        cost = 0
        for each in (one, *later):
            cost += (each.tokens + self._per_line) * (each.id not in self._group_of)
            if cost > self.left:
                self.omitted.add(one.id)
                return True
        return False

    def take(self, entry: Entry, later: Sequence[Entry]) -> bool:
        """All or none, so that no line is shown without what changes it."""
        words = entry.line.speaker, entry.line.text, entry.line.question, entry.line.earlier
        if entry.line.pinned and words in self._pinned:
            return True
        wanted = {one.line.statement_id: one for one in (entry, *later)}
        new = [one for key, one in wanted.items() if key not in self._group_of]
        joined = sorted({self._group_of[key] for key in wanted if key in self._group_of})
        marks = _OUTDATED_TOKENS * (len(new) + len(joined) - 1)
        if (cost := marks + sum(one.tokens + self._per_line for one in new)) > self.left:
            self.omitted.add(entry.line.statement_id)
            return False
        if not joined:
            self._groups.append([])
        place, *others = joined or [len(self._groups) - 1]
        group = self._groups[place]
        for more in (new, *(self._groups[other] for other in others)):
            group += more
            more.clear()
        self._group_of |= {one.line.statement_id: place for one in group}
        self._pinned |= {words} if entry.line.pinned else set()
        self.omitted -= wanted.keys()
        self.left -= cost
        return True

    def entries(self) -> list[Entry]:
        return [
            one._replace(line=replace(one.line, is_outdated=True)) if at else one
            for group in self._groups
            for at, one in enumerate(sorted(group, key=lambda one: one.when, reverse=True))
        ]


def _entry(one: Stored) -> Entry:
    said_at = local_time(one.said_at, one.utc_offset, None)
    words = one.text, one.question, one.earlier
    line = ProfileLine(one.id, *words, one.page_id, said_at, one.speaker, False, until=one.until)
    return Entry(line, one.when, one.tokens)


def _pin(pin: Pinned, own: Sequence[Stored], room: int) -> Entry:
    """A whole page gives as much of its start as fits, up to a sentence's end if one is near."""
    for one in own:
        if one.text == pin.text and not pin.is_whole_page:
            entry = _entry(one)
            return entry._replace(line=replace(entry.line, pinned=True, until=None))
    text, size = pin.text, MAX_PINNED_CHARS
    while pin.is_whole_page and size >= 40:
        text = next(split(pin.text.strip(), size)).strip()
        is_short = count_tokens(one_line(pin.speaker, text)) <= room
        size = 0 if is_short else min(size, len(text)) * 3 // 4
    said_at = local_time(pin.said_at, pin.utc_offset, None)
    line = ProfileLine(pin_id(pin), text, None, None, pin.page_id, said_at, pin.speaker, True)
    return Entry(line, (pin.said_at, pin.page, 0), count_tokens(one_line(pin.speaker, text)))


def pin_id(pin: Pinned) -> UUID:
    return statement_id(pin.page_id, pin.speaker, "" if pin.is_whole_page else pin.text)


def _laid_out(line: ProfileLine, with_id: bool) -> str:
    page, mark = f" (page {line.page_id})" * with_id, f" {OUTDATED}" * line.is_outdated
    words = one_line(line.speaker, line.text, line.question, line.earlier)
    return f"\n- {line.said_at.date()}{page}:{mark}{words}"
