"""Ids made from names that may be of any length and hold any bytes, as paths do."""

import hashlib

from app.domain.limits import MAX_ID_CHARS


def as_id(name: str) -> str:
    name = name.encode(errors="backslashreplace").decode().replace("\0", "\ufffd")
    if len(name) <= MAX_ID_CHARS:
        return name
    return f"{name[: MAX_ID_CHARS - 17]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
