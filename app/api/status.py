"""The app of `gam worker --port`: health and metrics, and no memories."""

from fastapi import FastAPI

from app.api import health, metrics
from app.api.guard import Guard
from app.api.observing import observe
from app.api.problems import answer_errors
from app.config import Settings
from app.services.runtime import Gam


def create_status_app(settings: Settings, gam: Gam) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.gam = gam
    app.include_router(health.router)
    app.include_router(metrics.router)
    answer_errors(app)
    app.add_middleware(Guard, settings=settings)
    observe(app)
    return app
