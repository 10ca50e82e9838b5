"""The turns of a retained item or document, with their marks and dates."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import inf
from typing import Self

from app.agents.retelling import Mark, in_order, marks
from app.models import Turn
from app.repository.documents import Part


@dataclass(frozen=True, kw_only=True)
class Item:
    turns: Sequence[Turn]
    is_transcript: bool
    # Dates the turns that have no time of their own, when they are first stored.
    sent_at: datetime | None = None
    document_id: str | None = None
    append: bool = False


class Telling:
    """The turns of one document, as a request gives them."""

    def __init__(self, items: Sequence[Item], found: list[Mark]) -> None:
        self._turns = [(turn, item.sent_at) for item in items for turn in item.turns]
        self._now = datetime.now(UTC)
        self.marks = found

    @classmethod
    async def of(cls, items: Sequence[Item], history: str = "") -> Self:
        turns = [turn for item in items for turn in item.turns]
        named = items[0].document_id is not None
        return cls(items, await asyncio.to_thread(marks, turns, named=named, history=history))

    def tags(self, at: int) -> Sequence[str]:
        return self._turns[at][0].tags

    def time(self, at: int) -> datetime:
        turn, sent_at = self._turns[at]
        return turn.said_at or sent_at or self._now

    def times(self, kept: Mapping[int, Part], added: Sequence[int]) -> dict[int, datetime]:
        """For these turns to list in the document's order."""
        pages: dict[int, tuple[datetime, float]] = {}
        following = None
        for at in sorted([*kept, *added], reverse=True):
            if part := kept.get(at):
                pages[at], following = (part.said_at, part.number), part.said_at
            elif following and not self._turns[at][0].said_at:
                # A turn that is put in before another was said no later than that one.
                pages[at] = (min(self.time(at), following), inf)
            else:
                pages[at] = (self.time(at), inf)
        places = sorted(pages)
        return dict(zip(places, in_order([pages[at] for at in places]), strict=True))

    def turn(self, at: int, document_id: str, said_at: datetime, start: int = 0) -> Turn:
        return replace(
            self._turns[at][0],
            said_at=said_at,
            document_id=document_id,
            turn_number=start + at,
            idempotency_key=self.marks[at].new_key(),
        )
