"""Ids, checked before they are sent: as text, a `None` would name one owner for everybody."""

from types import EllipsisType
from urllib.parse import quote
from uuid import UUID

MAX_ID_CHARS = 255


def checked(name: str, value: object) -> str:
    if not isinstance(value, str | int | UUID) or isinstance(value, bool):
        raise ValueError(f"{name}: must be text, an integer or a UUID, not {type(value).__name__}")
    # The text of a member of a (str, Enum) is its value, which `str` would not give.
    text = str.__str__(value) if isinstance(value, str) else str(value)
    if not 0 < len(text) <= MAX_ID_CHARS:
        raise ValueError(f"{name}: must have 1 to {MAX_ID_CHARS} characters")
    return text


def owner(value: object) -> str:
    return checked("owner_id", value)


def owner_if_given(value: str | EllipsisType) -> str | None:
    """Leaving the owner out widens a call, so a `None` must not pass for that."""
    return None if value is ... else owner(value)


def segment(name: str, value: object) -> str:
    """An id as one part of a path."""
    encoded = quote(checked(name, value), safe="")
    # As they are, these two would be resolved against the path before them.
    return encoded.replace(".", "%2E") if encoded in (".", "..") else encoded
