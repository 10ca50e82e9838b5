"""The routes that fill in the abstracts of pages stored with no LLM."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.caller import Caller
from app.api.schemas.fields import Body, Id, QueryString, Whole
from app.services.abstracts import count_missing, fill_in

router = APIRouter(tags=["abstracts"])

AnyOwner = Annotated[Id | None, Field(description="Left out, every owner that the key allows.")]


class AbstractsQuery(QueryString):
    owner_id: AnyOwner = None


class MissingAbstracts(BaseModel):
    missing: Annotated[int, Field(description="Pages to fill in. Each costs one LLM call.")]
    queued: Annotated[int, Field(description="Pages that already wait for their abstract.")]
    estimated_prompt_tokens: int
    model: str | None


class FillRequest(Body):
    owner_id: AnyOwner = None
    max_pages: Annotated[Whole, Field(description="The most to pay for. The newest go first.")]


class FillResponse(BaseModel):
    success: bool
    queued: int


@router.get("/abstracts", operation_id="countAbstracts", summary="Count the missing abstracts")
async def get_abstracts(
    query: Annotated[AbstractsQuery, Query()], call: Caller
) -> MissingAbstracts:
    chat = call.gam.chat
    estimate = await count_missing(call.gam, call.access.covering(query.owner_id))
    return MissingAbstracts(
        missing=estimate.missing,
        queued=estimate.queued,
        estimated_prompt_tokens=estimate.prompt_tokens,
        model=chat.name if chat else None,
    )


@router.post("/abstracts", operation_id="fillAbstracts", summary="Have missing abstracts written")
async def post_abstracts(body: FillRequest, call: Caller) -> FillResponse:
    """Each page costs an LLM call, so get the count first and give it as `max_pages`."""
    call.access.require_write()
    owners = call.access.covering(body.owner_id)
    return FillResponse(success=True, queued=await fill_in(call.gam, owners, body.max_pages))
