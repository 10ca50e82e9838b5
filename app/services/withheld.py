"""Listing what an owner asked in a chat to have forgotten, and restoring it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from app.domain.errors import NotFoundError
from app.domain.pages import local_time
from app.profile.withheld import Withheld, withheld
from app.repository import owners, profile
from app.repository.index import statements
from app.search.index import await_statements
from app.services.gam import Gam


@dataclass(frozen=True)
class Listed:
    statement_id: UUID
    text: str
    page_id: UUID
    said_at: datetime
    speaker: str | None
    about: Sequence[str]
    page_ids: Sequence[UUID]


async def list_withheld(gam: Gam, owner_id: str) -> list[Listed]:
    await await_statements(gam.index, [owner_id])
    async with gam.database.store(owner_id) as store:
        return list(map(_listed, await withheld(store)))


def _listed(one: Withheld) -> Listed:
    asked, page_id, utc_offset, targets = one.request
    about = dict.fromkeys(filter(None, [asked.earlier, *(x.text for x in targets)]))
    distinct = [text for text in about if not any(text in other != text for other in about)]
    said_at = local_time(asked.said_at, utc_offset, None)
    pages = [one.pages[number] for number in sorted(one.pages)]
    return Listed(asked.id, asked.text, page_id, said_at, asked.speaker, distinct, pages)


async def restore(gam: Gam, owner_id: str, request_id: UUID) -> None:
    """The request is set aside, as a removed line is, so this too survives a rebuild."""
    async with gam.database.writing(owner_id) as store:
        await owners.lock_for_deletion(store)
        asked = await statements.by_id(store, request_id)
        if not asked or asked.kind != "forget":
            raise NotFoundError("statement_id: this owner has made no such request to forget.")
        await profile.choose(store, [(asked.page, asked.text)], False)
