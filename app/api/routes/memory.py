"""The routes that store, find, change and delete memories."""

import asyncio
from uuid import UUID

from fastapi import APIRouter, Request

from app.api.caller import Caller
from app.api.schemas.browse import PageInfo
from app.api.schemas.edit import EditRequest
from app.api.schemas.forget import CleanupRequest, CleanupResponse, ForgetRequest, ForgetResponse
from app.api.schemas.memorize import (
    MemorizeBatchRequest,
    MemorizeBatchResponse,
    MemorizeRequest,
    MemorizeResponse,
    StoredPage,
    sendings,
)
from app.api.schemas.research import ResearchRequest, ResearchResponse
from app.services.edit import edit
from app.services.forget import clean_up, days_ago, forget, preview
from app.services.memorize import memorize, unread
from app.services.research import research

router = APIRouter(tags=["memory"])


@router.post("/memorize", operation_id="memorize", summary="Store a turn, messages or a note")
async def post_memorize(body: MemorizeRequest, call: Caller, request: Request) -> MemorizeResponse:
    """A 200 means that it is committed, and can be found by keyword."""
    owner_id = call.access.writing(body.owner_id)
    [sending] = await sendings([body], size=len(await request.body()))
    [stored] = await memorize(call.gam, [(owner_id, sending)], wait=body.wait)
    return MemorizeResponse.of(stored, success=True, degraded=unread(call.gam, [sending]))


@router.post("/memorize/batch", operation_id="memorizeBatch", summary="Store turns, all or none")
async def post_batch(
    body: MemorizeBatchRequest, call: Caller, request: Request
) -> MemorizeBatchResponse:
    owner_ids = [
        call.access.writing(turn.owner_id, f"turns[{at}].owner_id")
        for at, turn in enumerate(body.turns)
    ]
    sent = await sendings(body.turns, in_batch=True, size=len(await request.body()))
    stored = await memorize(call.gam, list(zip(owner_ids, sent, strict=True)), wait=body.wait)
    return MemorizeBatchResponse(
        success=True,
        pages=list(map(StoredPage.of, stored)),
        page_ids=[page_id for one in stored for page_id in one.page_ids],
        created=sum(one.created for one in stored),
        forgotten=sum(one.forgotten for one in stored),
        degraded=await asyncio.to_thread(unread, call.gam, sent),
    )


@router.post("/research", operation_id="research", summary="Find what matters for a question")
async def post_research(body: ResearchRequest, call: Caller) -> ResearchResponse:
    findings = await research(call.gam, await body.question(call.access))
    return ResearchResponse.of(findings, trace=body.trace)


@router.patch("/pages/{page_id}", operation_id="editPage", summary="Change a page")
async def patch_page(page_id: UUID, body: EditRequest, call: Caller) -> PageInfo:
    """It keeps its id and date. The old words go, also from all that was derived from them."""
    owner_id = call.access.writing(body.owner_id)
    page = await edit(
        call.gam, owner_id, page_id, body.changes(), version=body.version, wait=body.wait
    )
    return await asyncio.to_thread(PageInfo.of, owner_id, page)


@router.post(
    "/forget",
    operation_id="forget",
    summary="Delete pages, a phrase or a whole owner",
    response_model_exclude_unset=True,
)
async def post_forget(body: ForgetRequest, call: Caller) -> ForgetResponse:
    owner_id = call.access.writing(body.owner_id)
    if body.dry_run:
        ids, pages = await preview(call.gam, owner_id, body.pages())
        shown = await asyncio.to_thread(lambda: [PageInfo.of(owner_id, page) for page in pages])
        return ForgetResponse(success=True, deleted=0, matched=len(ids), page_ids=ids, pages=shown)
    count = await forget(call.gam, owner_id, body.pages())
    if body.redact:
        return ForgetResponse(success=True, deleted=0, redacted=count)
    return ForgetResponse(success=True, deleted=count)


@router.post("/cleanup", operation_id="cleanup", summary="Delete old pages")
async def post_cleanup(body: CleanupRequest, call: Caller) -> CleanupResponse:
    owners = call.access.writing_all(body.owner_id)
    before = body.before or days_ago(body.max_age_days or 0)
    deleted = await clean_up(call.gam, before, owners)
    return CleanupResponse(success=True, deleted=deleted, before=before)
