"""Finding the stored conversation that a transcript with no `document_id` goes on from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from app.agents.retelling import Mark, ends_inside_a_word, ends_with, is_answered, starts_with
from app.models import Filter, Turn
from app.repository import documents, pages
from app.repository.database import Connection
from app.repository.documents import Sighting

# Words that come again within this time may be a retry. Later, they were said again.
_SOON = timedelta(minutes=15)
# Where a transcript repeats itself, a page is tried against this many of the last repeats.
_REPEATS_TRIED = 4


@dataclass(frozen=True)
class Match:
    """The transcript is stored up to and including its turn `at`, which is this page."""

    at: int
    page: Sighting
    # The page holds only the start of the turn: it was sent before its answer was whole.
    is_draft: bool = False

    @property
    def first_new(self) -> int:
        return self.at if self.is_draft else self.at + 1


@dataclass(frozen=True)
class Transcript:
    db: Connection
    owner_id: str
    turns: Sequence[Turn]
    marks: Sequence[Mark]
    sent_at: datetime | None

    async def match(self) -> Match | None:
        whole = await self._by_history()
        for one in whole:
            # The usual case, which needs no more looking: a conversation waits for just this turn.
            if one.page.is_last and one.first_new == len(self.turns) - 1:
                return one
        told_before = any(one.first_new == len(self.turns) for one in whole)
        for one in sorted(whole + await self._by_ending(), key=self._rank, reverse=True):
            goes_on = self._goes_on(one) and not told_before
            if (goes_on or await self._may_repeat(one)) and await self._holds(one):
                return one
        return None

    async def superseded(self, one: Match) -> Turn | None:
        """The matched draft, unless its reply may have been whole, and so must stay."""
        draft, turn = await self._stored_turn(one.page.id), self.turns[one.at]
        if not draft.assistant_message:
            return draft
        return draft if self._is_recent(one) and not ends_inside_a_word(turn, draft) else None

    async def _may_repeat(self, one: Match) -> bool:
        """A retry or a branch comes soon, or in a named session. Otherwise it was said again."""
        turn = self.turns[one.at]
        if turn.conversation_id or _is_near(one.page, turn, self.sent_at):
            return True
        # But storing it again must not bring back what was forgotten.
        parts = await documents.parts(self.db, self.owner_id, one.page.document_id)
        earlier = range(max(one.page.turn_number - one.at, 0), one.page.turn_number)
        return not {part.turn_number for part in parts}.issuperset(earlier)

    async def _stored_turn(self, page_id: UUID) -> Turn:
        [(_, page)] = await pages.in_order(self.db, self.owner_id, Filter(page_ids=[page_id]), 1)
        return page.turn

    async def _by_history(self) -> list[Match]:
        """Pages that came after the same turns as they do here."""
        # A turn by itself is not a retelling: its words were said again.
        if len(self.turns) == 1:
            return []
        places = {mark.history: at for at, mark in enumerate(self.marks)}
        prefixes = [mark.prefix("history") for mark in reversed(self.marks)]
        seen = await documents.sightings(self.db, self.owner_id, prefixes)
        found = [Match(places[Mark.of_key(page.key).history], page) for page in seen]
        # Two conversations may well open alike. Past that, one is a branch of the other.
        return [one for one in found if one.at > 0 or one.page.is_last]

    async def _by_ending(self) -> list[Match]:
        """Guesses at where a stored conversation's last page lies in the transcript."""
        places = defaultdict(list)
        for at, mark in enumerate(self.marks):
            places[mark.question].append(at)
            places[mark.words].append(at)
        prefixes = list(dict.fromkeys(mark.prefix("question") for mark in reversed(self.marks)))
        found = []
        for page in await documents.sightings(self.db, self.owner_id, prefixes, only_last=True):
            mark = Mark.of_key(page.key)
            tried = {
                *places[mark.words][-_REPEATS_TRIED:],
                *places[mark.question][-_REPEATS_TRIED:],
            }
            found += [Match(at, page, self.marks[at].words != mark.words) for at in tried]
        if len(self.turns) == 1:
            return [one for one in found if one.is_draft]
        if not self.turns[0].user_message:
            # A window may share no more than a reply with what is stored, and no key finds that.
            scope = self.marks[0].prefix("scope")
            ends = await documents.recent_ends(self.db, self.owner_id, scope)
            found += [Match(0, page) for page in ends]
        return found

    def _is_recent(self, one: Match) -> bool:
        return _is_near(one.page, self.turns[one.at], self.sent_at or datetime.now(UTC))

    def _goes_on(self, one: Match) -> bool:
        return one.page.is_last and one.first_new < len(self.turns)

    def _rank(self, one: Match) -> tuple[int, bool, int]:
        """A conversation that waits for the last turn wins over one that has the same words."""
        return min(one.at, len(self.turns) - 2), self._goes_on(one), one.at

    async def _holds(self, one: Match) -> bool:
        turn, mark = self.turns[one.at], Mark.of_key(one.page.key)
        if mark.words != self.marks[one.at].words:
            # Part of a turn, with nothing before it, says little unless it has only just been said.
            if one.at == 0 and not self._is_recent(one):
                return False
            stored = await self._stored_turn(one.page.id)
            if not one.is_draft:
                return ends_with(stored, turn)
            if not starts_with(turn, stored) or (len(self.turns) == 1 and is_answered(stored)):
                return False
        return one.at == 0 or mark.follows(self.marks[one.at - 1]) or await self._overlaps(one)

    async def _overlaps(self, one: Match) -> bool:
        """Whether the pages before the match are the turns before it, the first perhaps in part."""
        end = await documents.parts(self.db, self.owner_id, one.page.document_id, one.at + 1)
        stored = [Mark.of_key(part.key).words for part in end[:-1]]
        sent = [mark.words for mark in self.marks[: one.at]]
        if len(stored) != len(sent) or stored[1:] != sent[1:]:
            return False
        return stored[0] == sent[0] or ends_with(await self._stored_turn(end[0].id), self.turns[0])


def _is_near(page: Sighting, turn: Turn, time: datetime | None) -> bool:
    # A turn's own time is part of its mark, so it needs no check.
    if turn.said_at or time is None:
        return True
    return min(abs(time - page.said_at), abs(time - page.last_said_at)) <= _SOON
