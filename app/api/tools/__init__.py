"""GAM as function tools for a model."""

from app.api.tools.routes import router

__all__ = ["router"]
