"""The routes that store, find and delete memories."""

from fastapi import APIRouter

from app.api.caller import Caller
from app.api.schemas.forget import CleanupRequest, CleanupResponse, ForgetRequest, ForgetResponse
from app.api.schemas.memorize import (
    MemorizeBatchRequest,
    MemorizeBatchResponse,
    MemorizeRequest,
    MemorizeResponse,
    StoredPage,
)
from app.api.schemas.research import ResearchRequest, ResearchResponse
from app.services.forget import clean_up, days_ago, forget
from app.services.memorize import memorize
from app.services.research import research

router = APIRouter(tags=["memory"])


@router.post("/memorize", operation_id="memorize", summary="Store a turn")
async def post_memorize(body: MemorizeRequest, call: Caller) -> MemorizeResponse:
    """A 200 means that the turn is committed, and can be found by keyword."""
    turn = body.turn(call.access.writing(body.owner_id))
    [stored] = await memorize(call.gam, [turn], wait=body.wait)
    return MemorizeResponse(success=True, page_id=stored.page_id, created=stored.created)


@router.post("/memorize/batch", operation_id="memorizeBatch", summary="Store turns, all or none")
async def post_batch(body: MemorizeBatchRequest, call: Caller) -> MemorizeBatchResponse:
    turns = [
        turn.turn(call.access.writing(turn.owner_id, f"turns[{at}].owner_id"))
        for at, turn in enumerate(body.turns)
    ]
    stored = await memorize(call.gam, turns, wait=body.wait)
    return MemorizeBatchResponse(
        success=True,
        pages=[StoredPage(page_id=one.page_id, created=one.created) for one in stored],
        page_ids=[one.page_id for one in stored],
        created=sum(one.created for one in stored),
    )


@router.post("/research", operation_id="research", summary="Find what matters for a question")
async def post_research(body: ResearchRequest, call: Caller) -> ResearchResponse:
    findings = await research(call.gam, body.question(call.access.reading(body.owner_id)))
    return ResearchResponse.of(findings, trace=body.trace)


@router.post("/forget", operation_id="forget", summary="Delete pages, or a whole owner")
async def post_forget(body: ForgetRequest, call: Caller) -> ForgetResponse:
    deleted = await forget(call.gam, call.access.writing(body.owner_id), body.pages())
    return ForgetResponse(success=True, deleted=deleted)


@router.post("/cleanup", operation_id="cleanup", summary="Delete old pages")
async def post_cleanup(body: CleanupRequest, call: Caller) -> CleanupResponse:
    call.access.require_write()
    owners = call.access.covering(body.owner_id)
    before = body.before or days_ago(body.max_age_days or 0)
    deleted = await clean_up(call.gam, before, owners)
    return CleanupResponse(success=True, deleted=deleted, before=before)
