"""Making a turn into a page, and its text into passages."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, date, datetime
from uuid import uuid4

from app.agents.formatting import as_text, labelled, spoken
from app.models import Abstract, NewPage, Page, Passage, Role, Turn
from app.retrieval import dates
from app.retrieval.labels import unlabelled
from app.retrieval.splitting import split
from app.retrieval.terms import terms
from app.tokens import count_tokens

PASSAGE_CHARS = 800


def new_page(turn: Turn) -> NewPage:
    now = datetime.now(UTC)
    return prepare(Page(id=uuid4(), turn=turn, said_at=turn.said_at or now, stored_at=now))


def prepare(page: Page) -> NewPage:
    """Takes time in step with the text's length, so run it in a thread for a long one."""
    turn = page.turn
    fingerprint = _fingerprint(turn) if turn.idempotency_key is not None else None
    return NewPage(page, list(_passages(_parts(turn), page.said_at)), fingerprint)


def abstract_passages(abstract: Abstract, said_at: datetime) -> list[Passage]:
    written = {Role.SUMMARY: abstract.summary, Role.HEADERS: "\n".join(abstract.headers)}
    return list(_passages(written, said_at))


def _parts(turn: Turn) -> dict[Role, str]:
    """A short turn is one passage. A long one is split by speaker."""
    talk = spoken(turn)
    tools = {Role.TOOL: talk.pop(Role.TOOL, "")}
    if sum(map(len, talk.values())) > PASSAGE_CHARS:
        return talk | tools
    return {Role.TURN: labelled(talk)} | tools


def _passages(texts: dict[Role, str], said_at: datetime) -> Iterator[Passage]:
    day = said_at.astimezone(UTC).date()
    for role, text in texts.items():
        if text.strip():
            for piece in [text] if role == Role.TURN else split(text, PASSAGE_CHARS):
                yield Passage(role, piece, count_tokens(as_text(piece)), *_terms(piece, day))


def _terms(text: str, day: date) -> tuple[str, bytes]:
    times = {*dates.said_on(day), *dates.told_of(text, day)}
    counts = Counter([*terms(unlabelled(text)), *times])
    return " ".join(counts), bytes(min(count, 255) for count in counts.values())


def _fingerprint(turn: Turn) -> bytes:
    """Stored, so what goes into it must never change.

    The time is left out: a caller that stamps each try with its clock is still retrying.
    """
    content = [
        turn.user_message,
        turn.assistant_message,
        [asdict(call) for call in turn.tool_calls],
        turn.conversation_id,
        turn.turn_number,
        sorted(turn.tags),
        turn.metadata,
    ]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).digest()[:16]
