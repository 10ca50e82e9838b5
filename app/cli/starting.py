"""What every command that opens the database does first."""

from app.config import Settings, load_settings
from app.runtime.variables import refuse_misspelt
from app.telemetry.logs import configure_logging


def checked_settings() -> Settings:
    """The settings, with logging set up by them."""
    settings = load_settings()
    configure_logging(settings)
    refuse_misspelt()
    return settings
