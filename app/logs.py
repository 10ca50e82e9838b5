"""Where log lines go, and what they look like."""

import logging

from app.config import Settings


def configure_logging(settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("app").setLevel(settings.log_level.upper())
