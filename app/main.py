"""The app factory."""

from fastapi import FastAPI

from app.api import browse, health, memory
from app.api.guard import Guard
from app.api.problems import answer_errors
from app.config import Settings
from app.services.runtime import Gam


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
    app.include_router(memory.router)
    app.include_router(browse.router)
    app.include_router(health.router)
    answer_errors(app)
    app.add_middleware(Guard, settings=settings)
    return app
