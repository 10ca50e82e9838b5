"""Finding `GAM_*` variables that are no setting, and would otherwise be ignored in silence."""

import difflib
import logging
import os
from collections.abc import Iterator
from typing import NamedTuple

from dotenv import dotenv_values
from pydantic import BaseModel

from app.config import Settings
from app.domain.errors import SetupError

# Read by the commands that talk to a server, and by clients.
_CLIENT_VARIABLES = ("GAM_URL", "GAM_API_KEY", "GAM_OWNER", "GAM_PERSON")
_ALIKE = 0.75
# Above the likeness of Kubernetes' GAM_DATABASE_PORT to GAM_DATABASE_URL.
_MISSPELT = 0.86

log = logging.getLogger(__name__)


class Stray(NamedTuple):
    text: str
    is_misspelt: bool = False


def strays() -> Iterator[Stray]:
    settings = list(_variables(Settings, "GAM_"))
    known = [*settings, *_CLIENT_VARIABLES]
    given = {name.upper() for name in (*os.environ, *dotenv_values(".env", encoding="utf-8-sig"))}
    for name in sorted(given.difference(known)):
        if name.startswith("GAM_"):
            near = difflib.get_close_matches(name, known, n=1, cutoff=_ALIKE)
            fix = f"Did you mean {near[0]}?" if near else "Remove it."
            yield Stray(f"{name} is not a setting. {fix}", _is_misspelt(name, settings, given))
    if "GAM_API_KEY" in given and not given & {"GAM_API_KEYS", "GAM_SCOPED_KEYS"}:
        yield Stray(
            "GAM_API_KEY is what a client sends. To make a server ask for it, set GAM_API_KEYS."
        )


def refuse_misspelt() -> None:
    """A default that stands in for a misspelt setting may clean up every owner, or need no key."""
    for stray in sorted(strays(), key=lambda stray: not stray.is_misspelt):
        if stray.is_misspelt:
            raise SetupError(stray.text)
        log.warning("%s", stray.text)


def _is_misspelt(name: str, settings: list[str], given: set[str]) -> bool:
    """Any doubt about what expires is too much. Other names may be another program's."""
    if name.startswith("GAM_TTL"):
        return True
    about_as_long = [setting for setting in settings if abs(len(setting) - len(name)) <= 2]
    meant = difflib.get_close_matches(name, about_as_long, n=1, cutoff=_MISSPELT)
    return bool(meant) and meant[0] not in given


def _variables(section: type[BaseModel], prefix: str) -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name.upper()
        if isinstance(field.default, BaseModel):
            yield from _variables(type(field.default), f"{prefix}{name.upper()}__")
