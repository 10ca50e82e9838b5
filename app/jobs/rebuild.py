"""Making the passages and terms again of pages that an older analyser read."""

from app.domain.pages import Page
from app.repository import owners
from app.repository.jobs import claims
from app.repository.jobs.claims import Claim
from app.repository.pages import reading, writing
from app.services.gam import Gam
from app.text.analyser import analyse_all


async def rebuild(gam: Gam, claim: Claim) -> None:
    """The old rows serve searches until the transaction that replaces them commits."""
    # A rebuilt page has no statements until its vectors are made, so a failing provider must be
    # waited for first.
    await gam.encoders.dimensions()
    async with gam.database.store(claim.owner_id) as store:
        pages = await reading.by_number(store, sorted(claim.pages))
    analysed = dict(zip(pages, await analyse_all(list(pages.values())), strict=True))

    async with gam.database.writing(claim.owner_id) as store:
        await owners.lock_for_deletion(store)
        now = await reading.by_number(store, list(pages))
        changed = {number for number, page in now.items() if _read(page) != _read(pages[number])}
        await claims.release(store, claim.only(changed))
        if held := await claims.finish(store, claim.only(now.keys() - changed)):
            await writing.reindex(store, {number: analysed[number] for number in sorted(held)})


def _read(page: Page) -> dict[str, object]:
    return vars(page) | {"enrichment": None}
