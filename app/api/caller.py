"""What a route needs to know of the request that it serves."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from app.services.access import Access
from app.services.runtime import Gam


@dataclass(frozen=True)
class Call:
    gam: Gam
    access: Access


async def _call(request: Request) -> Call:
    # The guard sets `access` on guarded paths only, so a public route cannot reach any data.
    return Call(request.app.state.gam, request.state.access)


Caller = Annotated[Call, Depends(_call)]
