"""`gam connect`: adding the hook and the MCP server to an agent's settings."""

import getpass
import json
import os
import re
import shlex
import shutil
import sysconfig
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import typer

from app.cli.hook import HANDLERS
from app.cli.hook_link import Link, claude_folder, full_url, link_file
from app.cli.remote import DEFAULT_URL, Url, api_key
from app.domain.errors import GamError, InvalidInputError
from app.text.secret_rules import catalogue

Json = dict[str, Any]

# The hook keeps shorter deadlines of its own.
_TIMEOUT_SECONDS = 30
_OUR_COMMAND = re.compile(r"""(?:.*[/\\])?gam(?:\.exe)?["']? hook""")


def connect(
    agent: Annotated[Literal["claude-code"], typer.Argument(help="The agent.")],
    url: Url = DEFAULT_URL,
    owner: Annotated[
        str | None, typer.Option(help="One memory for all work. Left out, one for each repository.")
    ] = None,
    person: Annotated[
        str | None, typer.Option(help="Your own memory, searched too. Left out, your login name.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Undo it. The memories stay.")] = False,
) -> None:
    """Give a coding agent memory. Its other settings are kept."""
    settings_file = claude_folder() / "settings.json"
    servers_file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~").expanduser() / ".claude.json"
    # All are read first, so that a broken one stops this before anything is changed.
    settings, servers, saved = map(_read, (settings_file, servers_file, link_file()))
    link = None
    if not remove:
        person = person or ("" if owner else getpass.getuser())
        link = Link(full_url(url), api_key(full_url(url)), owner or "", person)
    try:
        _set_hooks(settings, link and _command())
        _set_server(servers, Link(**saved) if saved else None, link)
    except (AttributeError, TypeError):
        raise InvalidInputError(
            f"{settings_file} or {servers_file} is not laid out as Claude Code's settings are."
        ) from None
    _write(link_file(), link._asdict() if link else {})
    _write(settings_file, settings)
    _write(servers_file, servers)
    if link:
        typer.echo(f"Claude Code is connected to {link.url}, from its next session on.")
        _try_out(link)
    else:
        link_file().unlink(missing_ok=True)
        typer.echo("Claude Code is no longer connected. Its memories are kept.")


def _command() -> str:
    """In full, since an agent's PATH is not the user's."""
    program = shutil.which("gam", path=sysconfig.get_path("scripts")) or shutil.which("gam")
    if not program:
        raise GamError("The `gam` command is not on PATH, so a hook could not run it.")
    return f"{shlex.quote(Path(program).absolute().as_posix())} hook"


def _set_hooks(settings: Json, command: str | None) -> None:
    hooks = settings.setdefault("hooks", {})
    for event in HANDLERS:
        groups = []
        for group in hooks.get(event, []):
            listed = group.get("hooks", [])
            others = [one for one in listed if not _OUR_COMMAND.fullmatch(one.get("command", ""))]
            if others or not listed:
                groups.append(group if others == listed else group | {"hooks": others})
        if command:
            ours = {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}
            groups.append({"hooks": [ours]})
        _put(hooks, event, groups)
    _put(settings, "hooks", hooks)


def _set_server(settings: Json, old: Link | None, new: Link | None) -> None:
    servers = settings.get("mcpServers", {})
    if servers.get("gam") not in (None, _server(old)):
        typer.echo("The MCP server `gam` was set up by hand, and is left as it is.")
        return
    _put(servers, "gam", _server(new))
    _put(settings, "mcpServers", servers)


def _server(link: Link | None) -> Json | None:
    if link is None:
        return None
    pin = f"?{urlencode({'owner_id': link.owner})}" if link.owner else ""
    headers = {"headers": {"Authorization": f"Bearer {link.api_key}"}} if link.api_key else {}
    return {"type": "http", "url": f"{link.url}/mcp{pin}", **headers}


def _put(settings: Json, name: str, value: object) -> None:
    if value:
        settings[name] = value
    else:
        settings.pop(name, None)


def _try_out(link: Link) -> None:
    catalogue()  # so that no hook waits for it
    try:
        link.call("/owners?limit=1", None, seconds=5)
    except GamError as error:
        typer.echo(f"It has no memory until this is mended: {error}", err=True)


def _read(path: Path) -> Json:
    try:
        text = path.read_bytes() if path.exists() else b""
        settings = json.loads(text) if text.strip() else {}
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"Cannot read {path}, so nothing was changed: {error}") from None
    if not isinstance(settings, dict):
        raise InvalidInputError(f"{path} holds no JSON object, so nothing was changed.")
    return settings


def _write(path: Path, settings: Json) -> None:
    """Whole or not at all, and for this user alone, since it may hold the key."""
    if settings == _read(path):
        return
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, prefix=path.name, delete=False) as file:
            text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
            file.write(text.encode(errors="backslashreplace"))
        Path(file.name).replace(path)
    except OSError as error:
        raise GamError(f"Cannot write {path}: {error.strerror}.") from None
