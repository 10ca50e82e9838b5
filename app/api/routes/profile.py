"""The routes that give an owner's profile, and correct it."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query

from app.api.caller import Caller
from app.api.schemas.browse import OwnerQuery
from app.api.schemas.profile import (
    ChoiceRequest,
    ChoiceResponse,
    PinRequest,
    ProfileQuery,
    ProfileResponse,
    RestoreResponse,
    WithheldInfo,
    WithheldList,
)
from app.services import profile, withheld

router = APIRouter(tags=["memory"])


@router.get("/profile", operation_id="getProfile", summary="Read what to know before any question")
async def get_profile(query: Annotated[ProfileQuery, Query()], call: Caller) -> ProfileResponse:
    """Who the owner is, and their lasting preferences, limits and instructions."""
    owner_id = call.access.reading(query.owner_id)
    found = await profile.get_profile(
        call.gam, owner_id, query.max_tokens, with_ids=query.include_ids, at=query.now
    )
    return ProfileResponse.model_validate(found)


@router.post("/profile", operation_id="pinWords", summary="Pin words of a page to the profile")
async def pin_words(body: PinRequest, call: Caller) -> ChoiceResponse:
    owner_id = call.access.writing(body.owner_id)
    line_id = await profile.pin_words(call.gam, owner_id, body.page_id, body.text)
    return ChoiceResponse(statement_id=line_id, in_profile=True)


@router.patch(
    "/profile/{statement_id}", operation_id="editStatement", summary="Pin or remove one line"
)
async def edit_statement(statement_id: UUID, body: ChoiceRequest, call: Caller) -> ChoiceResponse:
    """Nothing is deleted: search still finds a line that is removed."""
    owner_id = call.access.writing(body.owner_id)
    await profile.choose_line(call.gam, owner_id, statement_id, body.in_profile)
    return ChoiceResponse(statement_id=statement_id, in_profile=body.in_profile)


@router.get("/profile/withheld", operation_id="listWithheld", summary="List what is withheld")
async def list_withheld(query: Annotated[OwnerQuery, Query()], call: Caller) -> WithheldList:
    """What the owner asked in a chat to have forgotten. Only a direct question brings it up."""
    found = await withheld.list_withheld(call.gam, call.access.reading(query.owner_id))
    return WithheldList(withheld=[WithheldInfo.model_validate(one) for one in found])


@router.delete(
    "/profile/withheld/{statement_id}",
    operation_id="restoreWithheld",
    summary="Restore what one request withholds",
)
async def restore_withheld(
    statement_id: UUID, query: Annotated[OwnerQuery, Query()], call: Caller
) -> RestoreResponse:
    await withheld.restore(call.gam, call.access.writing(query.owner_id), statement_id)
    return RestoreResponse(success=True)
