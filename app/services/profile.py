"""What an agent should know of an owner before any question, and a person's corrections to it."""

import asyncio
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from app.domain.errors import ConflictError, InvalidInputError, NotFoundError
from app.domain.filters import EVERYTHING
from app.domain.pages import now
from app.domain.statements import PROFILE_TOKENS, Profile, statement_id
from app.profile.lines import pin_id, profile_of, read_material
from app.profile.withheld import withheld
from app.repository import owners, profile
from app.repository.index import statements
from app.repository.jobs import claims
from app.repository.store import Store
from app.search.index import await_statements
from app.services.browse import page_in
from app.services.gam import Gam
from app.services.rewrite import rewrite
from app.text.statements import as_written


async def get_profile(
    gam: Gam,
    owner_id: str,
    max_tokens: int = PROFILE_TOKENS,
    *,
    with_ids: bool = False,
    at: datetime | None = None,
) -> Profile:
    await await_statements(gam.index, [owner_id])
    materials = await read_material(gam.database, [owner_id], EVERYTHING)
    return await profile_of(materials, {owner_id: ""}, max_tokens, at or now(), with_ids=with_ids)


async def choose_line(gam: Gam, owner_id: str, line_id: UUID, in_profile: bool | None) -> None:
    """Pin the line, or remove it with its repeats. None leaves them to GAM again."""
    async with gam.database.writing(owner_id) as store:
        await owners.lock_for_deletion(store)
        one = await statements.by_id(store, line_id)
        # A pin stands before its page is read again, and a whole page's has no statement.
        pins = await profile.pinned(store)
        pin = next((x for x in pins if pin_id(x) == line_id), None)
        if pin and pin.is_whole_page:
            page = await page_in(store, pin.page_id)
            await rewrite(gam, store, [(page, replace(page, in_profile=in_profile))])
            return
        if not (line := one or pin):
            raise NotFoundError("statement_id: this owner's profile has no such line.")
        repeats = await profile.repeats(store, one) if one else []
        await profile.choose(store, repeats, False if in_profile is False else None)
        await _choose(store, line.page, line.text, in_profile)
    gam.database.work_queued.notify()


async def pin_words(gam: Gam, owner_id: str, page_id: UUID, text: str) -> UUID:
    """Returns the line's id."""
    async with gam.database.writing(owner_id) as store:
        await owners.lock_for_deletion(store)
        page = await page_in(store, page_id)
        said = await asyncio.to_thread(as_written, page, text)
        if not said:
            raise InvalidInputError("text: these words do not stand in one message of that page.")
        speaker, words = said
        await _choose(store, page.number, words, True)
    gam.database.work_queued.notify()
    return statement_id(page_id, speaker, words)


async def _choose(store: Store, page: int, words: str, in_profile: bool | None) -> None:
    if in_profile and any(one.covers_words(page, words) for one in await withheld(store)):
        raise ConflictError(
            "The owner asked in a chat to have this forgotten. To pin it, first restore what is"
            " withheld."
        )
    await profile.choose(store, [(page, words)], in_profile)
    # Chosen words are a statement for as long as they are chosen, with a question and links.
    await claims.enqueue(store, "vectors", [page])
