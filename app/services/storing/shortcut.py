"""The usual write: one new turn, on which nothing that is stored or forgotten has a bearing.

It stores just what `batch` would, in one statement. In any doubt it stores nothing.
"""

import asyncio
from dataclasses import replace

from app.domain.passages import Analysis
from app.repository.pages import lone_turns
from app.repository.pages.lone_turns import Conditions
from app.services import tombstones
from app.services.gam import Gam
from app.services.storing.candidates import latest_needed
from app.services.storing.conversations import transcript_of
from app.services.storing.sending import Sending
from app.text.analyser import is_short
from app.transcripts.forgotten import Forgotten
from app.transcripts.marks import prefix
from app.transcripts.turns import ASIDES


def is_open(gam: Gam, sending: Sending) -> bool:
    """A plain sending needs none, since it is one statement anyway."""
    if gam.database.layout.sharded or sending.is_plain or len(sending.pages) > 1:
        return False
    [page] = sending.pages
    # A reply alone may join the last turn, and instructions are stored only when they change.
    is_whole = page.user_message and not any(one.role in ASIDES for one in page.messages)
    return sending.mode == "add" or bool(sending.mode == "continue" and is_whole)


async def take(gam: Gam, owner_id: str, sending: Sending, analysis: Analysis) -> bool:
    """Whether the turn was stored."""
    planning = (gam, owner_id, sending)
    is_quick = is_short(analysis.page)
    mark, conditions = _plan(*planning) if is_quick else await asyncio.to_thread(_plan, *planning)
    marked = replace(analysis, page=replace(analysis.page, mark=mark))
    async with gam.database.writing_all([owner_id], atomic=False) as stores:
        return await lone_turns.insert_if(stores[owner_id], marked, conditions, gam.to_do)


def _plan(gam: Gam, owner_id: str, sending: Sending) -> tuple[str | None, Conditions]:
    """The page's mark if it follows no other, and the conditions for storing it."""
    [page], digests = sending.pages, tombstones.digests(gam, owner_id, sending)
    if sending.mode == "add":
        return page.mark, Conditions(digests)
    transcript = transcript_of(sending, Forgotten())
    [mark] = transcript.marks
    return str(mark), Conditions(
        digests,
        times=[one.said_at for one in page.messages if one.said_at and sending.skip_copies],
        # A page that it repeats or completes has the same question.
        question=prefix(mark.scope, mark.question),
        recent=latest_needed(transcript),
        scope=prefix(mark.scope) if transcript.named else None,
        mark_form=str(mark._replace(history="%s")),
        words=mark.words,
        is_counted=transcript.named and page.turn_number is None,
    )
