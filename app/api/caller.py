"""What a route needs to know of the request that it serves."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from app.domain.errors import InvalidInputError
from app.services.access import Access
from app.services.gam import Gam


@dataclass(frozen=True)
class Call:
    gam: Gam
    access: Access


async def _call(request: Request) -> Call:
    # The guard sets `access` on guarded paths only, so a public route cannot reach any data.
    access = request.state.access
    if request.method != "GET" and request.scope["query_string"]:
        access = _under_query_string(access, request)
    return Call(request.app.state.gam, access)


def _under_query_string(access: Access, request: Request) -> Access:
    """FastAPI would ignore what a route does not declare, and so widen a delete."""
    if request.scope["route"].dependant.query_params:
        return access
    for name, value in request.query_params.multi_items():
        if name not in ("owner_id", "ownerId"):
            raise InvalidInputError(
                f"{name:.80}: unknown in the query string. Remove it, or put it in the body."
            )
        access = access.pin(value, "the query string's owner_id")
    return access


Caller = Annotated[Call, Depends(_call)]
