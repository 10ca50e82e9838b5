"""The routes that list and count owners, conversations and pages."""

import asyncio
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query
from pydantic import TypeAdapter

from app.api.caller import Caller
from app.api.cursors import read_cursor, write_cursor
from app.api.schemas.browse import (
    FilterQuery,
    OwnerInfo,
    OwnerList,
    OwnerQuery,
    OwnersQuery,
    PageCount,
    PageInfo,
    PageList,
    PagesQuery,
)
from app.api.schemas.fields import Id
from app.api.schemas.overview import (
    ConversationInfo,
    ConversationList,
    ConversationsQuery,
    Timeline,
    TimelinePeriod,
)
from app.repository.pages import Position
from app.services import browse, overview

router = APIRouter(tags=["browse"])

_ID = TypeAdapter[str](Id)


@router.get("/owners", operation_id="listOwners", summary="List owners, by name")
async def get_owners(query: Annotated[OwnersQuery, Query()], call: Caller) -> OwnerList:
    found, last = await browse.list_owners(
        call.gam, call.access.owners, query.cursor or "", query.limit, query.search
    )
    return OwnerList(owners=[OwnerInfo.of(owner) for owner in found], next_cursor=last)


@router.get("/owner", operation_id="getOwner", summary="Read one owner's count and dates")
async def get_owner(query: Annotated[OwnerQuery, Query()], call: Caller) -> OwnerInfo:
    return OwnerInfo.of(await browse.get_owner(call.gam, call.access.reading(query.owner_id)))


@router.get("/timeline", operation_id="getTimeline", summary="Count an owner's pages over time")
async def get_timeline(query: Annotated[FilterQuery, Query()], call: Caller) -> Timeline:
    owner_id = call.access.reading(query.owner_id)
    unit, periods = await overview.timeline(call.gam, owner_id, query.filter())
    return Timeline(unit=unit, periods=[TimelinePeriod(**one._asdict()) for one in periods])


@router.get(
    "/conversations", operation_id="listConversations", summary="List conversations, latest first"
)
async def get_conversations(
    query: Annotated[ConversationsQuery, Query()], call: Caller
) -> ConversationList:
    """Only pages that pass the filter are counted. Pages in no conversation are left out."""
    found, last = await overview.list_conversations(
        call.gam,
        call.access.reading(query.owner_id),
        query.filter(),
        read_cursor(query.cursor, _ID.validate_python) if query.cursor else None,
        query.limit,
    )
    return ConversationList(
        conversations=[ConversationInfo.of(one) for one in found],
        next_cursor=write_cursor(last.last_said_at, last.conversation_id) if last else None,
    )


@router.get("/pages", operation_id="listPages", summary="List an owner's pages, by time")
async def get_pages(query: Annotated[PagesQuery, Query()], call: Caller) -> PageList:
    """An answer ends early, with a cursor, once it holds about 8 MB of stored text."""
    found, last = await browse.list_pages(
        call.gam,
        call.access.reading(query.owner_id),
        query.filter(),
        Position(*read_cursor(query.cursor, _page_number)) if query.cursor else None,
        query.limit,
        newest_first=query.order == "newest",
    )
    pages = await asyncio.to_thread(lambda: [PageInfo.of(page) for page in found])
    return PageList(pages=pages, next_cursor=write_cursor(*last) if last else None)


@router.get("/pages/count", operation_id="countPages", summary="Count an owner's pages")
async def get_count(query: Annotated[FilterQuery, Query()], call: Caller) -> PageCount:
    owner_id = call.access.reading(query.owner_id)
    return PageCount(page_count=await browse.count_pages(call.gam, owner_id, query.filter()))


@router.get("/pages/{page_id}", operation_id="getPage", summary="Read a page whole")
async def get_page(page_id: UUID, query: Annotated[OwnerQuery, Query()], call: Caller) -> PageInfo:
    _, page = await browse.get_page(call.gam, call.access.reading(query.owner_id), page_id)
    return PageInfo.of(page)


def _page_number(text: str) -> int:
    return range(2**31).index(int(text))
