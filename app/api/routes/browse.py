"""The routes that list and count owners, conversations, documents and pages."""

import asyncio
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query

from app.api.caller import Caller
from app.api.cursors import moment, name, read_cursor, whole, write_cursor
from app.api.schemas.browse import (
    ConversationList,
    DocumentList,
    FilterQuery,
    ListingQuery,
    OwnerInfo,
    OwnerList,
    OwnerQuery,
    OwnersQuery,
    PageCount,
    PageInfo,
    PageList,
    PagesQuery,
    Timeline,
    TimelineQuery,
)
from app.repository.pages.reading import Position
from app.services import browse

router = APIRouter(tags=["browse"])


@router.get("/owners", operation_id="listOwners", summary="List owners, by name")
async def get_owners(query: Annotated[OwnersQuery, Query()], call: Caller) -> OwnerList:
    found, last = await browse.list_owners(
        call.gam, call.access.readable, query.cursor or "", query.limit, query.search or ""
    )
    return OwnerList(
        owners=[OwnerInfo.of(owner) for owner in found], next_cursor=last and last.owner_id
    )


@router.get("/owner", operation_id="getOwner", summary="Read one owner's count and dates")
async def get_owner(query: Annotated[OwnerQuery, Query()], call: Caller) -> OwnerInfo:
    return OwnerInfo.of(await browse.get_owner(call.gam, call.access.reading(query.owner_id)))


@router.get("/timeline", operation_id="getTimeline", summary="Count an owner's pages over time")
async def get_timeline(query: Annotated[TimelineQuery, Query()], call: Caller) -> Timeline:
    owner_id = call.access.reading(query.owner_id)
    unit, periods = await browse.timeline(
        call.gam, owner_id, query.filter(), query.timezone or "UTC", query.unit
    )
    return Timeline(unit=unit, periods=periods)


@router.get(
    "/conversations", operation_id="listConversations", summary="List conversations, latest first"
)
async def get_conversations(
    query: Annotated[ListingQuery, Query()], call: Caller
) -> ConversationList:
    """Only pages that pass the filter are counted. Pages in no conversation are left out."""
    owner_id = call.access.reading(query.owner_id)
    past = read_cursor(query.cursor, moment, name)
    found, last = await browse.list_conversations(
        call.gam, owner_id, query.filter(), past, query.limit
    )
    cursor = write_cursor(last.last_created_at, last.conversation_id) if last else None
    return ConversationList(conversations=found, next_cursor=cursor)


@router.get("/documents", operation_id="listDocuments", summary="List documents, by id")
async def get_documents(query: Annotated[ListingQuery, Query()], call: Caller) -> DocumentList:
    """Only pages that pass the filter are counted."""
    owner_id, after = call.access.reading(query.owner_id), query.cursor or ""
    found, last = await browse.list_documents(
        call.gam, owner_id, query.filter(), after, query.limit
    )
    return DocumentList(documents=found, next_cursor=last and last.document_id)


@router.get("/pages", operation_id="listPages", summary="List an owner's pages, by time")
async def get_pages(query: Annotated[PagesQuery, Query()], call: Caller) -> PageList:
    """An answer ends early, with a cursor, once it holds about 8 MB of stored text."""
    owner_id = call.access.reading(query.owner_id)
    past = read_cursor(query.cursor, moment, _turn_and_page)
    found, last = await browse.list_pages(
        call.gam,
        owner_id,
        query.filter(),
        Position(past[0], *past[1]) if past else None,
        query.limit,
        newest_first=query.order == "newest",
    )
    pages = await asyncio.to_thread(lambda: [PageInfo.of(owner_id, page) for page in found])
    cursor = write_cursor(last.said_at, f"{last.turn_number}.{last.number}") if last else None
    return PageList(pages=pages, next_cursor=cursor)


@router.get("/pages/count", operation_id="countPages", summary="Count an owner's pages")
async def get_count(query: Annotated[FilterQuery, Query()], call: Caller) -> PageCount:
    owner_id = call.access.reading(query.owner_id)
    return PageCount(page_count=await browse.count_pages(call.gam, owner_id, query.filter()))


@router.get("/pages/{page_id}", operation_id="getPage", summary="Read a page whole")
async def get_page(page_id: UUID, query: Annotated[OwnerQuery, Query()], call: Caller) -> PageInfo:
    owner_id = call.access.reading(query.owner_id)
    page = await browse.get_page(call.gam, owner_id, page_id)
    return await asyncio.to_thread(PageInfo.of, owner_id, page)


def _turn_and_page(tie: str) -> tuple[int, int]:
    turn, _, page = tie.rpartition(".")
    return whole(turn or "0"), whole(page)
