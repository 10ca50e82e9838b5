"""The app factory."""

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from app.api import (
    abstracts,
    browse,
    enrichment,
    explain,
    health,
    hindsight,
    inspector,
    mcp,
    memory,
    metrics,
    stream,
    tools,
    transfer,
)
from app.api.guard import Guard
from app.api.observing import observe
from app.api.openapi import describe_api
from app.api.problems import answer_errors
from app.config import Settings
from app.services.runtime import Gam

# Routes are tried in order, so the busiest come first.
_ROUTES = (
    memory,
    tools,
    hindsight,
    stream,
    explain,
    browse,
    transfer,
    abstracts,
    enrichment,
    mcp,
    health,
    metrics,
    inspector,
)


def create_app(settings: Settings, gam: Gam | None = None) -> FastAPI:
    """With no `gam`, the app can only describe itself."""
    app = FastAPI(
        title="GAM",
        summary="Long-term memory for AI agents.",
        version=health.VERSION,
        docs_url=None,
        redoc_url=None,
    )
    app.state.gam = gam
    for routes in _ROUTES:
        app.include_router(routes.router)
    describe_api(app)
    answer_errors(app)
    # A request meets these last to first.
    app.add_middleware(Guard, settings=settings)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in settings.cors_origins],
            allow_methods=["*"],
            allow_headers=["*"],
        )
    observe(app)
    return app
