"""The route that gives an owner's profile."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api.caller import Caller
from app.api.schemas.profile import ProfileQuery, ProfileResponse
from app.services.profile import get_profile

router = APIRouter(tags=["memory"])


@router.get("/profile", operation_id="getProfile", summary="Read what to know before any question")
async def get_owner_profile(
    query: Annotated[ProfileQuery, Query()], call: Caller
) -> ProfileResponse:
    """Who the owner is, and their lasting preferences, limits and instructions."""
    owner_id = call.access.reading(query.owner_id)
    found = await get_profile(call.gam, owner_id, query.max_tokens, with_ids=query.include_ids)
    return ProfileResponse.model_validate(found)
