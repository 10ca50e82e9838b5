"""The command that serves MCP over stdio."""

import asyncio
import os
import signal
from typing import Annotated

import typer

from app.cli.starting import checked_settings
from app.config import Settings
from app.limits import MAX_ID_CHARS
from app.services.access import Access


def mcp(
    owner: Annotated[
        str | None,
        typer.Option(envvar="GAM_OWNER", help="Whose memory. Without it, the model chooses."),
    ] = None,
) -> None:
    """Serve MCP over stdio, for a desktop host. It needs no running server."""
    access = Access() if owner is None else Access().pin(_checked(owner), "--owner")
    settings = checked_settings()

    from app.wiring import with_database

    # As Ctrl-C, so that the private database is stopped on the way out.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        with with_database(settings) as settings:
            asyncio.run(_serve(settings, access))
    except KeyboardInterrupt:
        # All is closed by now. A plain exit would wait for the thread that reads the input.
        os._exit(0)


def _checked(owner: str) -> str:
    from pydantic import TypeAdapter, ValidationError

    from app.api.schemas.fields import Id

    try:
        return TypeAdapter(Id).validate_python(owner)
    except ValidationError:
        cause = f"must be text of 1 to {MAX_ID_CHARS} characters"
        raise typer.BadParameter(cause, param_hint="--owner") from None


async def _serve(settings: Settings, access: Access) -> None:
    from app.api.caller import Call
    from app.api.mcp_server import serve_stdio
    from app.wiring import running

    async with running(settings, as_guest=True) as gam:
        await serve_stdio(Call(gam, access))
