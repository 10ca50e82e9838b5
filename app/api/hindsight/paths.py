"""Ids in a path. They may hold any text, so a path is matched before it is decoded."""

from typing import Annotated
from urllib.parse import unquote_to_bytes

from fastapi import Path
from fastapi.routing import APIRoute
from pydantic import AfterValidator
from starlette.routing import Match
from starlette.types import Scope

from app.domain.limits import MAX_ID_CHARS

BANK = "/v1/default/banks/{bank_id}"


class EncodedRoute(APIRoute):
    """Keeps an encoded slash inside its id, where the server would make it a separator."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if scope["type"] == "http":
            scope = {**scope, "path": scope["raw_path"].decode("latin-1")}
        return super().matches(scope)


def _decoded(segment: str) -> str:
    try:
        text = unquote_to_bytes(segment.encode("latin-1")).decode()
    except UnicodeError:
        raise ValueError("must be percent-encoded UTF-8") from None
    if "\0" in text:
        raise ValueError("must not hold a NUL")
    if len(text) > MAX_ID_CHARS:
        raise ValueError(f"is past the limit of {MAX_ID_CHARS} characters")
    return text


PathId = Annotated[str, AfterValidator(_decoded), Path(description="Any text, percent-encoded.")]
