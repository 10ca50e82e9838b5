"""The local encoder: a sentence model that runs on the CPU, in this process."""

from app.providers.local.encoder import Encoded, LocalEncoder
from app.providers.local.files import DEFAULT_MODEL

__all__ = ["DEFAULT_MODEL", "Encoded", "LocalEncoder"]
