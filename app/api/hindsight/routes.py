"""The routes under a bank."""

import asyncio
from uuid import uuid4

from fastapi import APIRouter

from app.api.caller import Caller
from app.api.hindsight.banks import (
    BankDeleted,
    BankProfile,
    BankRequest,
    DocumentDeleted,
    OperationStatus,
)
from app.api.hindsight.paths import BANK, EncodedRoute, PathId
from app.api.hindsight.recall import RecallRequest, RecallResponse
from app.api.hindsight.retain import RetainRequest, RetainResponse
from app.errors import NotFoundError
from app.models import Filter
from app.services import banks
from app.services.forget import forget
from app.services.retain import retain

router = APIRouter(prefix=BANK, route_class=EncodedRoute)


@router.post("/memories/recall", operation_id="recall", summary="Find memories for a query")
async def post_recall(bank_id: PathId, body: RecallRequest, call: Caller) -> RecallResponse:
    question = body.question(call.access.reading(bank_id))
    return body.response(await banks.recall(call.gam, question))


@router.post("/memories", operation_id="retain", summary="Store notes, transcripts or documents")
async def post_retain(bank_id: PathId, body: RetainRequest, call: Caller) -> RetainResponse:
    """A 200 means that every item is committed, also with `async`."""
    owner_id = call.access.writing(bank_id)
    items = await asyncio.to_thread(body.read, owner_id)
    operation_id = body.operation_id or (str(uuid4()) if body.in_background else None)
    count = await retain(call.gam, owner_id, items, operation_id, wait=not body.in_background)
    return RetainResponse(
        success=True,
        bank_id=bank_id,
        items_count=count,
        in_background=body.in_background,
        operation_id=operation_id,
    )


@router.put("", operation_id="putBank", summary="Create or update a bank")
async def put_bank(bank_id: PathId, body: BankRequest, call: Caller) -> BankProfile:
    profile = await banks.save_bank(call.gam, call.access.writing(bank_id), body.change())
    return BankProfile.of(bank_id, profile)


@router.delete("", operation_id="deleteBank", summary="Delete a bank and all it holds")
async def delete_bank(bank_id: PathId, call: Caller) -> BankDeleted:
    deleted = await forget(call.gam, call.access.writing(bank_id), None)
    return BankDeleted(success=True, deleted_count=deleted)


@router.delete(
    "/documents/{document_id}", operation_id="deleteDocument", summary="Delete a document"
)
async def delete_document(bank_id: PathId, document_id: PathId, call: Caller) -> DocumentDeleted:
    deleted = await forget(call.gam, call.access.writing(bank_id), Filter(document_id=document_id))
    if not deleted:
        raise NotFoundError("document_id: this bank has no such document.")
    return DocumentDeleted(
        success=True, message="Deleted.", document_id=document_id, memory_units_deleted=deleted
    )


@router.get(
    "/operations/{operation_id}", operation_id="getOperation", summary="How far a retain has got"
)
async def get_operation(bank_id: PathId, operation_id: PathId, call: Caller) -> OperationStatus:
    found = await banks.get_operation(call.gam, call.access.reading(bank_id), operation_id)
    if found is None:
        return OperationStatus(operation_id=operation_id, status="not_found")
    return OperationStatus(
        operation_id=operation_id,
        status=found.status,
        operation_type="retain",
        created_at=found.created_at,
        error_message=found.error,
    )
