"""Giving pages their vectors, in the background."""

from pgvector import HalfVector

from app.jobs.statements import read_statements, save_statements, still_as_read
from app.profile.turns import EARLIER_TURNS
from app.repository import owners
from app.repository.index import postings, statements, vectors
from app.repository.index.spaces import Spaces, are_current, make_current
from app.repository.jobs import claims
from app.repository.jobs.claims import Claim
from app.services.gam import Gam

# A longer page is done in several rounds, between which other owners get their turn.
TOKENS_PER_ROUND = 2_000
# A provider's cost is in the calls, so its rounds are longer.
TOKENS_PER_REMOTE_ROUND = 16_000


async def adopt_models(gam: Gam, dimensions: int) -> Spaces:
    """Make this replica's models the current ones. A change queues every page again.

    A guest's become current only in a database that has none yet.
    """
    spaces = gam.encoders.spaces(dimensions)
    async with gam.database.transaction() as db:
        await make_current(db, spaces, replace=not gam.is_guest)
    return spaces


class Embedding:
    """Does `vectors` jobs, for as long as this replica's models are the current ones."""

    def __init__(self, gam: Gam, spaces: Spaces | None) -> None:
        """`spaces` is None if the provider has not yet told the size of its vectors."""
        self._gam = gam
        self._spaces = spaces

    async def is_ready(self) -> bool:
        """False while another replica, with other models, is the one started last."""
        if self._spaces is None:
            self._spaces = await adopt_models(self._gam, await self._gam.encoders.dimensions())
        async with self._gam.database.connection() as db:
            return await are_current(db, self._spaces)

    async def __call__(self, claim: Claim) -> None:
        gam, spaces = self._gam, self._spaces
        assert spaces
        tokens = TOKENS_PER_REMOTE_ROUND if gam.encoders.remote else TOKENS_PER_ROUND
        async with gam.database.store(claim.owner_id) as store:
            passages = await vectors.unembedded(store, claim.pages, spaces, tokens)
        made, signs = await gam.encoders.encode(passages)
        if made and len(made[0]) != spaces.passages.dimensions:
            self._spaces = await adopt_models(gam, len(made[0]))
            return
        embedded = list(zip([p for p in passages if p.needs_vector], made, strict=True))
        signed = list(zip(passages, signs, strict=True)) if spaces.tokens else []
        encoded = {p.number for p in passages}
        read = await read_statements(gam, claim, spaces, encoded)

        async with gam.database.store(claim.owner_id, atomic=True) as store:
            await owners.hold(store)
            await statements.lock(store)
            # Asked again, since an abstract may have come or gone meanwhile.
            lacking = await vectors.lacking(store, claim.pages, spaces)
            unfinished = {page for number, page in lacking.items() if number not in encoded}
            unfinished |= set(claim.pages) - await still_as_read(store, read)
            held = await claims.finish(store, claim.only(set(claim.pages) - unfinished))
            await save_statements(gam, store, {page: read.statements[page] for page in held})
            if new := sorted(set(held) & set(lacking.values())):
                await statements.read_following_again(store, new, EARLIER_TURNS)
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
