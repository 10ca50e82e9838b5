"""The routes that list and retry background work that was given up."""

from datetime import datetime
from typing import Annotated, get_args
from uuid import UUID

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.caller import Caller
from app.api.schemas.browse import Cursor
from app.api.schemas.fields import Body, Id, QueryString
from app.errors import InvalidInputError
from app.models import JobKind
from app.repository.backlog import Place
from app.services.backlog import list_failures, retry_failures

router = APIRouter(tags=["operations"])

AnyOwner = Annotated[Id | None, Field(description="Left out, every owner that the key may see.")]


class FailuresQuery(QueryString):
    owner_id: AnyOwner = None
    cursor: Cursor = None
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100


class FailureInfo(BaseModel):
    owner_id: str
    page_id: UUID
    kind: JobKind
    attempts: int
    error: str
    queued_at: datetime


class FailureList(BaseModel):
    failures: list[FailureInfo]
    next_cursor: str | None


class RetryRequest(Body):
    owner_id: AnyOwner = None


class RetryResponse(BaseModel):
    success: bool
    retried: int


@router.get("/failures", operation_id="listFailures", summary="List failed enrichments")
async def get_failures(query: Annotated[FailuresQuery, Query()], call: Caller) -> FailureList:
    past = _place(query.cursor) if query.cursor else None
    owners = call.access.covering(query.owner_id)
    found, last = await list_failures(call.gam, owners, past, query.limit)
    return FailureList(
        failures=[FailureInfo(**vars(failure)) for failure in found],
        next_cursor="_".join(map(str, last)) if last else None,
    )


@router.post("/failures/retry", operation_id="retryFailures", summary="Retry failed enrichments")
async def post_retry(body: RetryRequest, call: Caller) -> RetryResponse:
    call.access.require_write()
    retried = await retry_failures(call.gam, call.access.covering(body.owner_id))
    return RetryResponse(success=True, retried=retried)


def _place(cursor: str) -> Place:
    try:
        owner, page, kind = cursor.split("_", 2)
        if kind in get_args(JobKind) and int(page) in range(2**31):
            return Place(UUID(owner), int(page), kind)
    except ValueError:
        pass
    raise InvalidInputError("cursor: not one that this route gave out.")
