"""Checks of the settings themselves."""

import difflib
import os
from collections.abc import Iterator

from dotenv import dotenv_values
from pydantic import BaseModel

from app.config import Settings
from app.doctor.findings import Finding
from app.prompts import load_prompts

# Read by the commands that talk to a server, and by clients.
_CLIENT_VARIABLES = ("GAM_URL", "GAM_API_KEY", "GAM_OWNER")
_SHORT_KEY_CHARS = 16


def check_variables() -> Iterator[Finding]:
    """A misspelt variable is ignored at start, so its setting silently keeps the default."""
    known = [*_variables(Settings, "GAM_"), *_CLIENT_VARIABLES]
    given = {name.upper() for name in (*os.environ, *dotenv_values(".env", encoding="utf-8-sig"))}
    for name in sorted(given.difference(known)):
        if name.startswith("GAM_"):
            near = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
            fix = f"Did you mean {near[0]}?" if near else "Remove it."
            yield Finding("warning", f"{name} is not a setting. {fix}")
    if "GAM_API_KEY" in given and not given & {"GAM_API_KEYS", "GAM_SCOPED_KEYS"}:
        text = "GAM_API_KEY is what a client sends. To make a server ask for it, set GAM_API_KEYS."
        yield Finding("warning", text)


def _variables(section: type[BaseModel], prefix: str) -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name.upper()
        if isinstance(field.default, BaseModel):
            yield from _variables(type(field.default), f"{prefix}{name.upper()}__")


def check_access(settings: Settings) -> Iterator[Finding]:
    keys = [*settings.api_keys, *(scoped.key for scoped in settings.scoped_keys)]
    if any(len(key) < _SHORT_KEY_CHARS for key in keys):
        text = f"A key has under {_SHORT_KEY_CHARS} characters. Make one: openssl rand -hex 32"
        yield Finding("warning", text)
    elif keys:
        yield Finding("ok", "Requests need a key.")
    elif settings.allow_unauthenticated:
        yield Finding("warning", "Whoever reaches the port reads every memory. Set GAM_API_KEYS.")
    else:
        yield Finding("ok", "There are no keys, so GAM listens on this machine only.")


def check_prompts(settings: Settings) -> Iterator[Finding]:
    load_prompts(settings.prompts)
    yield Finding("ok", "They load.")
