"""Giving pages their vectors, in the background."""

from app.repository import jobs, owners, vectors
from app.repository.database import to_halfvec
from app.repository.jobs import Claim
from app.repository.spaces import Spaces, are_current, make_current
from app.services.runtime import Gam

# A longer page is done in several rounds, between which other owners get their turn.
PASSAGES_PER_ROUND = 64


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
        async with gam.database.connection() as db:
            passages = await vectors.unembedded(
                db, claim.owner_id, claim.pages, spaces, PASSAGES_PER_ROUND
            )
        made, signs = await gam.encoders.encode(passages)
        if made and len(made[0]) != spaces.passages.dimensions:
            self._spaces = await adopt_models(gam, len(made[0]))
            return
        embedded = list(zip([p for p in passages if p.needs_vector], made, strict=True))
        signed = list(zip(passages, signs, strict=True)) if spaces.tokens else []

        async with gam.database.transaction() as db:
            await owners.hold(db, claim.owner_id)
            # Asked again, since an abstract may have come or gone meanwhile.
            lacking = await vectors.lacking(db, claim.owner_id, claim.pages, spaces)
            encoded = {p.number for p in passages}
            unfinished = {page for number, page in lacking.items() if number not in encoded}
            held = await jobs.finish(db, claim.only(set(claim.pages) - unfinished))
            if unfinished:
                held += await jobs.release(db, claim.only(unfinished))
            wanted = {number for number, page in lacking.items() if page in held}
            await vectors.save(
                db,
                claim.owner_id,
                spaces,
                {p.number: to_halfvec(vector) for p, vector in embedded if p.number in wanted},
                {p.number: bits for p, bits in signed if p.number in wanted},
            )
