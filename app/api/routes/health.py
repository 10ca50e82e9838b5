"""Whether this replica is alive, and whether it can serve."""

from importlib.metadata import version
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from app.services.gam import Gam

router = APIRouter(tags=["health"])

VERSION = version("gam-server")


class Health(BaseModel):
    status: Literal["healthy"]
    version: str
    keyword_engine: str
    embedding: str
    llm: str | None


class Liveness(BaseModel):
    status: Literal["alive"]


@router.get("/health/ready", include_in_schema=False)
@router.get("/health", operation_id="health", summary="Readiness: 503 while the database is away")
async def get_health(request: Request) -> Health:
    gam: Gam = request.app.state.gam
    await gam.database.ping()
    return Health(
        status="healthy",
        version=VERSION,
        keyword_engine=gam.database.extension or "builtin",
        embedding=gam.encoders.name,
        llm=gam.chat.name if gam.chat else None,
    )


@router.get("/health/live", operation_id="live", summary="Liveness: 200 while the process runs")
async def get_liveness() -> Liveness:
    return Liveness(status="alive")
