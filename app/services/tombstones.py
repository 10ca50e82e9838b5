"""Leaving tombstones for pages that are forgotten or edited, and looking a sending up in them."""

import asyncio
import hashlib
import hmac
from collections.abc import Iterable, Sequence
from typing import Any

from app.domain.filters import Filter
from app.domain.pages import Page, is_import_key
from app.repository import tombstones
from app.repository.pages import reading, rows
from app.repository.store import Store, to_json
from app.services.gam import Gam
from app.services.storing.sending import Sending
from app.text.phrases import Phrase
from app.transcripts.clues import Clue, Clues
from app.transcripts.forgotten import Forgotten, Probe, Tombstone
from app.transcripts.turns import own_time


async def leave(gam: Gam, store: Store, pages: Iterable[tuple[Page, Page | None]]) -> None:
    """For each page, with what of it need not be forgotten. They are gone through in a thread."""

    def made() -> list[dict[str, Any]]:
        left: dict[tuple[Clue, int], bool] = {}
        for page, rest in pages:
            clues, kept = Clues(page), Clues(rest) if rest else None
            has_time = own_time(page) or is_import_key(page.idempotency_key)
            is_timed = bool(has_time and clues.question)
            left |= {(clue, page.number): is_timed for clue in clues.left(kept)}
            # Many pages may have the same instructions, whose place does not matter.
            asides = clues.asides() - (kept.asides() if kept else set())
            left |= {(clue, 0): False for clue in asides}
        return [
            {"digest": _digest(gam, store.owner_id, clue), "page": number, "is_timed": is_timed}
            for (clue, number), is_timed in left.items()
        ]

    if gam.tombstone_life and (new := await asyncio.to_thread(made)):
        await tombstones.add(store, new)


async def leave_all(gam: Gam, store: Store, wanted: Filter, phrase: str | None = None) -> None:
    """With the phrase for which the pages go, the rest of them may be said again."""
    kept = Phrase(phrase).removed_from if phrase else lambda _: None
    if gam.tombstone_life:
        async for batch in reading.batches(store, wanted):
            pages = map(rows.from_row, await reading.raw(store, batch))
            await leave(gam, store, ((page, kept(page)) for page in pages))


async def look_up(gam: Gam, store: Store, sendings: Sequence[Sending]) -> list[Forgotten]:
    """What is forgotten of each. The caller holds the owner's lock, unless all are plain."""
    if all(one.is_plain for one in sendings) or not await tombstones.exist(store):
        return [Forgotten()] * len(sendings)

    def probed() -> tuple[list[list[Probe]], dict[bytes, Clue]]:
        probes = list(map(_probes, sendings))
        wanted = {clue for own in probes for probe in own for clue in probe.wanted()}
        # Only a turn by itself, or a reply with no question, is set against the whole conversation.
        for one, own in zip(sendings, probes, strict=True):
            first = one.pages[0]
            is_conversation = one.mode in ("continue", "retain") and first.conversation_id
            if is_conversation and not (len(own) > 1 and first.user_message):
                wanted.add(own[0].clues.conversation)
        return probes, {_digest(gam, store.owner_id, clue): clue for clue in wanted}

    def matched(stored: list[Any]) -> list[Forgotten]:
        found: dict[Clue, list[Tombstone]] = {}
        for digest, *tombstone in stored:
            found.setdefault(by_digest[digest], []).append(Tombstone(*tombstone))
        return [Forgotten(own, found) for own in probes]

    probes, by_digest = await asyncio.to_thread(probed)
    # Each stands for one turn at most, and one more shows that there are others.
    most = sum(map(len, probes)) + 1
    stored = await tombstones.find(store, list(by_digest), gam.tombstone_life, most)
    return await asyncio.to_thread(matched, stored)


def digests(gam: Gam, owner_id: str, sending: Sending) -> list[bytes]:
    """Of the tombstones that its turns may have."""
    wanted = {clue for probe in _probes(sending) for clue in probe.wanted()}
    return [_digest(gam, owner_id, clue) for clue in wanted]


def _probes(sending: Sending) -> list[Probe]:
    if sending.is_plain:
        return []
    first = sending.pages[0]
    # An import sends a history turn by turn, each with its time as the `timestamp`.
    is_import = is_import_key(first.idempotency_key)
    by_words = first.kind == "turn" and (is_import or not sending.only_adds)
    said_at = sending.sent_at if is_import else None
    return [Probe(Clues(page), own_time(page) or said_at, by_words) for page in sending.pages]


def _digest(gam: Gam, owner_id: str, clue: Clue) -> bytes:
    message = to_json([owner_id, *clue]).encode()
    return hmac.digest(gam.tombstone_key, message, hashlib.sha256)[:16]
