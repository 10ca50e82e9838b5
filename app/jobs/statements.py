"""Reading pages for their standing statements, as the last step of giving them vectors."""

from collections.abc import Collection
from datetime import timedelta

from app.domain.statements import Statement
from app.repository.index import statements, vectors
from app.repository.index.spaces import Spaces
from app.repository.jobs.claims import Claim
from app.repository.pages import reading
from app.search.statements import find_statements
from app.services.gam import Gam

# How long a role-play that nobody ends is taken to go on.
PLAY_TURNS, PLAY_TIME = 20, timedelta(hours=1)


async def statements_of(
    gam: Gam, claim: Claim, spaces: Spaces, encoded: Collection[int]
) -> dict[int, list[Statement]]:
    """Of the claim's pages that lack no vector but those of the passages just `encoded`."""
    async with gam.database.store(claim.owner_id) as store:
        lacking = await vectors.lacking(store, claim.pages, spaces)
        unfinished = {page for number, page in lacking.items() if number not in encoded}
        pages = await reading.by_number(store, sorted(set(claim.pages) - unfinished))
        talks = [number for number, page in pages.items() if page.conversation_id]
        before = await statements.said_before(store, talks, PLAY_TURNS, PLAY_TIME) if talks else {}
    return await find_statements(gam.judge, pages, before)
