"""The profile: an owner's weightiest statements, each after any later one on its matter."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from app.domain.filters import Filter
from app.domain.statements import SURE, Profile, ProfileLine
from app.repository.index import statements
from app.repository.index.statements import Pinned, Said
from app.search.days import local_time
from app.search.index import Index, await_vectors
from app.search.matters import Matters
from app.text.layout import PROFILE_TITLE, one_line
from app.text.splitting import split
from app.text.tokens import count_tokens

MAX_PINNED_PAGES = 200
MAX_PINNED_CHARS = 1_000
MAX_CANDIDATES = 1_000
NEWEST_CHANGES = 64

# Upper bounds on what the layout adds.
_TITLE_TOKENS = 5
_LINE_TOKENS = 10
ID_TOKENS = 40
_SHORTEST_LINE_TOKENS = _LINE_TOKENS + 3


class Entry(NamedTuple):
    source: Said | Pinned
    speaker: str | None
    text: str
    tokens: int
    # The other wordings that it stands for.
    folded: Sequence[str] = ()


@dataclass(frozen=True)
class Chosen:
    """An owner's part of a profile."""

    entries: list[Entry]
    tokens: int


async def choose(
    index: Index, owner_id: str, wanted: Filter, max_tokens: int, per_line: int = 0
) -> Chosen:
    """`per_line` is what the caller's layout adds to each line."""
    if index.awaits_vectors:
        await await_vectors(index.database, owner_id)
    among = min(2 * max_tokens // _SHORTEST_LINE_TOKENS + 16, MAX_CANDIDATES)
    async with index.database.store(owner_id) as store:
        pinned = await statements.pinned(store, wanted, MAX_PINNED_PAGES, 2 * MAX_PINNED_CHARS)
        said = await statements.for_profile(store, wanted, among, NEWEST_CHANGES)
    if among < MAX_CANDIDATES // 2 and len(pinned) < MAX_PINNED_PAGES // 10:
        return _choose(pinned, said, max_tokens, _LINE_TOKENS + per_line)
    return await asyncio.to_thread(_choose, pinned, said, max_tokens, _LINE_TOKENS + per_line)


async def read_profile(
    index: Index,
    marks: Mapping[str, str],
    wanted: Filter,
    max_tokens: int,
    *,
    with_ids: bool,
    zone: tzinfo | None = None,
) -> tuple[Profile, set[str]]:
    """Of the owners in `marks`, each under a title with its mark, and all the wordings in it."""
    lines: list[ProfileLine] = []
    parts, wordings, left = [], set(), max_tokens
    for done, (owner_id, mark) in enumerate(marks.items()):
        title = _TITLE_TOKENS + count_tokens(mark)
        share = left // (len(marks) - done) - title
        chosen = await choose(index, owner_id, wanted, max(share, 0), ID_TOKENS * with_ids)
        if chosen.entries:
            own = [_line(entry, zone) for entry in chosen.entries]
            parts.append(PROFILE_TITLE + mark + "".join(_laid_out(one, with_ids) for one in own))
            wordings |= {text for one in chosen.entries for text in (one.text, *one.folded)}
            lines += own
            left -= title + chosen.tokens
    return Profile(lines, "\n\n".join(parts), max_tokens - left), wordings


def _choose(pinned: Sequence[Pinned], said: Sequence[Said], room: int, per_line: int) -> Chosen:
    matters = Matters(said)
    entries: list[Entry] = []
    taken: set[int] = set()
    left = room

    def take(places: Sequence[int], pin: Entry | None = None) -> None:
        """All or none, so that no statement is shown without what corrects it."""
        nonlocal left
        new = [*(_entry(matters, at) for at in places), *filter(None, [pin])]
        if (cost := sum(one.tokens + per_line for one in new)) <= left:
            entries.extend(new)
            taken.update(repeat for at in places for repeat in matters.repeats(at))
            left -= cost

    def later_than(places: Sequence[int]) -> list[int]:
        found, waiting = set[int](), list(places)
        while waiting:
            later = {matters.standing_for(at) for at in matters.later(waiting.pop())}
            waiting += later - found - taken
            found |= later - taken
        return sorted(found - set(places), reverse=True)

    of_pins: dict[int, list[int]] = {one.page: [] for one in pinned}
    for at, one in enumerate(matters.said):
        if one.page in of_pins:
            of_pins[one.page].append(at)
            taken.update(matters.repeats(at))
    for page in pinned:
        if not any(one.text == page.text.strip() for one in entries):
            later, shown = later_than(of_pins[page.page]), len(entries)
            take(later, _pin(page, left - per_line))
            if len(entries) == shown:
                take([], _pin(page, left - per_line))

    weights = [one.statement.weight for one in matters.said]
    for at in sorted(range(len(weights)), key=lambda at: -weights[at]):
        statement = matters.said[at].statement
        if at in taken or statement.lasting < SURE or statement.tokens + per_line > left:
            continue
        shown = matters.standing_for(at)
        if shown == at or weights[shown] == weights[at] or not _is_sure(matters.said[shown]):
            take(sorted([*later_than([shown]), shown], reverse=True))
    return Chosen(entries, room - left)


def _is_sure(one: Said) -> bool:
    return one.statement.lasting >= SURE


def _entry(matters: Matters, at: int) -> Entry:
    one = matters.said[at]
    folded = [matters.said[other].statement.text for other in matters.repeats(at)]
    return Entry(one, one.statement.speaker, one.statement.text, one.statement.tokens, folded)


def _pin(page: Pinned, room: int) -> Entry | None:
    """As much of its start as fits, up to a sentence's end if one is near."""
    size = MAX_PINNED_CHARS
    while size >= 40 and room > 0:
        text = next(split(page.text.strip(), size)).strip()
        if (tokens := count_tokens(one_line(page.speaker, text))) <= room:
            return Entry(page, page.speaker, text, tokens)
        size = min(size, len(text)) * 3 // 4
    return None


def _line(entry: Entry, zone: tzinfo | None) -> ProfileLine:
    source = entry.source
    said_at = local_time(source.said_at, source.utc_offset, zone)
    return ProfileLine(entry.text, source.page_id, said_at, entry.speaker, type(source) is Pinned)


def _laid_out(line: ProfileLine, with_id: bool) -> str:
    page = f" (page {line.page_id})" * with_id
    return f"\n- {line.said_at.date()}{page}:{one_line(line.speaker, line.text)}"
