"""Giving pages their vectors, in the background."""

import asyncio
from dataclasses import replace

from pgvector import HalfVector

from app.domain.owners import OwnerEncoder
from app.jobs.statements import Read, read_statements, save_statements, still_as_read
from app.profile.turns import EARLIER_TURNS
from app.repository import owners
from app.repository.index import postings, statements, vectors
from app.repository.index.spaces import Spaces, are_current, make_current
from app.repository.jobs import claims, moves
from app.repository.jobs.claims import Claim
from app.search.foreign import is_in_another_language
from app.search.readers import MULTILINGUAL_SPACE
from app.services.gam import Gam

# A longer page is done in several rounds, between which other owners get their turn.
TOKENS_PER_ROUND = 2_000
# A provider's cost is in the calls, so its rounds are longer.
TOKENS_PER_REMOTE_ROUND = 16_000


async def adopt_models(gam: Gam, dimensions: int) -> Spaces:
    """Make this replica's models the current ones. A change queues every page again.

    A guest's become current only in a database that has none yet.
    """
    multilingual = MULTILINGUAL_SPACE if gam.readers.follow_languages else None
    spaces = replace(gam.encoders.spaces(dimensions), multilingual=multilingual)
    async with gam.database.transaction() as db:
        await make_current(db, spaces, replace=not gam.is_guest)
    return spaces


class Embedding:
    """Does `vectors` jobs, for as long as this replica's models are the current ones."""

    def __init__(self, gam: Gam, spaces: Spaces | None) -> None:
        """`spaces` is None if the provider has not yet told the size of its vectors."""
        self._gam = gam
        self._spaces = spaces
        self._was_current = False

    async def is_ready(self) -> bool:
        """False while another replica, with other models, is the one started last."""
        return self._was_current or await self._is_current()

    async def _is_current(self) -> bool:
        if self._spaces is None:
            self._spaces = await adopt_models(self._gam, await self._gam.encoders.dimensions())
        async with self._gam.database.connection() as db:
            self._was_current = await are_current(db, self._spaces)
        return self._was_current

    async def __call__(self, claim: Claim) -> None:
        gam = self._gam
        # A later change of models voids the claim.
        if not await self._is_current():
            async with gam.database.store(claim.owner_id, atomic=True) as store:
                await owners.hold(store)
                await claims.release(store, claim)
            return
        reader, spaces = gam.readers.of(claim.encoder)[0], self._spaces
        encoders, is_default = reader.encoders, reader is gam.readers.default
        assert spaces
        if not is_default:
            spaces = encoders.spaces(await encoders.dimensions())
        tokens = TOKENS_PER_REMOTE_ROUND if encoders.remote else TOKENS_PER_ROUND
        async with gam.database.store(claim.owner_id) as store:
            passages, later = await vectors.unembedded(store, claim.pages, spaces, tokens)
        made, signs = await encoders.encode(passages)
        if made and len(made[0]) != spaces.passages.dimensions:
            self._spaces = await adopt_models(gam, len(made[0]))
            return
        embedded = list(zip([p for p in passages if p.needs_vector], made, strict=True))
        signed = list(zip(passages, signs, strict=True)) if spaces.tokens else []
        encoded = {p.number for p in passages}
        read = await read_statements(gam, reader.judge, claim.only(set(claim.pages) - later))
        must_move = is_default and await _must_move(gam, claim, read)

        async with gam.database.store(claim.owner_id, atomic=True) as store:
            if must_move:
                await owners.lock_for_deletion(store)
            encoder, were_read = await statements.lock(store, list(claim.pages))
            if is_default and encoder.has_begun and not must_move:
                # The owner's pages were queued meanwhile, and these vectors would be left behind.
                await claims.release(store, claim)
                return
            # Asked again, since an abstract may have come or gone meanwhile.
            lacking, numbers = await vectors.lacking(store, claim.pages, spaces)
            unfinished = {page for number, page in lacking.items() if number not in encoded}
            unfinished |= set(claim.pages) - await still_as_read(store, read)
            held = await claims.finish(store, claim.only(set(claim.pages) - unfinished))
            by_page = {page: read.statements[page] for page in held}
            await save_statements(reader.judge, store, by_page, were_read=were_read)
            if new := sorted(set(held) & set(lacking.values())):
                await statements.read_following_again(store, new, EARLIER_TURNS)
            if any(number and not number % postings.RUN for number in numbers):
                await postings.tidy_before(store, held)
            if unfinished:
                held += await claims.release(store, claim.only(unfinished))
            wanted = {number for number, page in lacking.items() if page in held}
            await vectors.save(
                store,
                spaces,
                {p.number: HalfVector(vector) for p, vector in embedded if p.number in wanted},
                {p.number: bits for p, bits in signed if p.number in wanted},
            )
            if must_move and held:
                is_soon = gam.readers.is_at_hand
                await moves.mark(store, OwnerEncoder.DUE if is_soon else OwnerEncoder.STALLED)
        if must_move or encoder.is_mixed:
            gam.readers.wakeup.notify()


async def _must_move(gam: Gam, claim: Claim, read: Read) -> bool:
    """Whether the owner is to be marked, since the default encoder has read these pages."""
    local, pages = gam.encoders.local, [turn.page for turn in read.turns]
    if not (gam.readers.follow_languages and local) or claim.encoder.is_waiting:
        return False
    return claim.encoder.has_begun or await asyncio.to_thread(is_in_another_language, local, pages)
