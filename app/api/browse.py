"""The routes that list owners and pages."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query

from app.api.caller import Caller
from app.api.schemas.browse import (
    OwnerInfo,
    OwnerList,
    OwnerQuery,
    OwnersQuery,
    PageInfo,
    PageList,
    PagesQuery,
)
from app.errors import InvalidInputError
from app.models import Filter
from app.repository.pages import Position
from app.services import browse

router = APIRouter(tags=["browse"])

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


@router.get("/owners", operation_id="listOwners", summary="List owners, by name")
async def get_owners(query: Annotated[OwnersQuery, Query()], call: Caller) -> OwnerList:
    found, last = await browse.list_owners(
        call.gam, call.access.owners, query.cursor or "", query.limit
    )
    owners = [
        OwnerInfo(
            owner_id=owner.owner_id,
            page_count=owner.page_count,
            first_created_at=owner.first_said_at,
            last_created_at=owner.last_said_at,
            mission=owner.mission,
        )
        for owner in found
    ]
    return OwnerList(owners=owners, next_cursor=last)


@router.get("/pages", operation_id="listPages", summary="List an owner's pages, by time")
async def get_pages(query: Annotated[PagesQuery, Query()], call: Caller) -> PageList:
    found, last = await browse.list_pages(
        call.gam,
        call.access.reading(query.owner_id),
        Filter(conversation_id=query.conversation_id, after=query.after, before=query.before),
        _position(query.cursor) if query.cursor else None,
        query.limit,
        newest_first=query.order == "newest",
    )
    pages = await asyncio.to_thread(lambda: [PageInfo.of(page) for page in found])
    return PageList(pages=pages, next_cursor=_cursor(last) if last else None)


@router.get("/pages/{page_id}", operation_id="getPage", summary="Read a page whole")
async def get_page(page_id: UUID, query: Annotated[OwnerQuery, Query()], call: Caller) -> PageInfo:
    page = await browse.get_page(call.gam, call.access.reading(query.owner_id), page_id)
    return PageInfo.of(page)


def _cursor(position: Position) -> str:
    return f"{(position.said_at - _EPOCH) // _MICROSECOND}_{position.number}"


def _position(cursor: str) -> Position:
    try:
        microseconds, number = map(int, cursor.split("_"))
        return Position(_EPOCH + microseconds * _MICROSECOND, range(2**31).index(number))
    except (ValueError, OverflowError):
        raise InvalidInputError("cursor: not one that this route gave out.") from None
