"""Giving pages their vectors, in the background."""

from app.repository import jobs, owners, vectors
from app.repository.database import to_halfvec
from app.repository.jobs import Claim
from app.repository.vectors import Spaces
from app.services.runtime import Gam

# A longer page is done in several rounds, between which other owners get their turn.
PASSAGES_PER_ROUND = 64


async def adopt_models(gam: Gam, dimensions: int | None = None) -> Spaces:
    """Make this replica's models the current ones. A change queues every page again."""
    spaces = gam.encoders.spaces(dimensions or await gam.encoders.dimensions())
    async with gam.database.transaction() as db:
        await vectors.make_current(db, spaces)
    return spaces


class Embedding:
    """Does `vectors` jobs, for as long as this replica's models are the current ones."""

    def __init__(self, gam: Gam) -> None:
        self._gam = gam
        self._spaces: Spaces | None = None

    async def __call__(self, claim: Claim) -> None:
        gam = self._gam
        spaces = self._spaces = self._spaces or await adopt_models(gam)
        async with gam.database.connection() as db:
            passages = await vectors.unembedded(
                db, claim.owner_id, claim.pages, spaces, PASSAGES_PER_ROUND + 1
            )
        # They come by falling page number, so what is left over is this page and those below it.
        left_from = passages.pop().page if len(passages) > PASSAGES_PER_ROUND else -1
        made, signs = await gam.encoders.encode(passages)
        if made and len(made[0]) != spaces.passages.dimensions:
            self._spaces = await adopt_models(gam, len(made[0]))
            return
        embedded = list(zip([p for p in passages if p.needs_vector], made, strict=True))
        signed = list(zip(passages, signs, strict=True)) if spaces.tokens else []

        async with gam.database.transaction() as db:
            await owners.hold(db, claim.owner_id)
            held = await jobs.finish(db, claim.only([n for n in claim.pages if n > left_from]))
            if left_from >= 0:
                rest = claim.only([n for n in claim.pages if n <= left_from])
                held += await jobs.release(db, rest)
            await vectors.save(
                db,
                claim.owner_id,
                spaces,
                {p.number: to_halfvec(vector) for p, vector in embedded if p.page in held},
                {p.number: bits for p, bits in signed if p.page in held},
            )

    async def is_ready(self) -> bool:
        """False while another replica, with other models, is the one started last."""
        if self._spaces is None:
            self._spaces = await adopt_models(self._gam)
            return True
        async with self._gam.database.connection() as db:
            return await vectors.are_current(db, self._spaces)
