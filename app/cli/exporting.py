"""`gam export`: all that an owner has stored, as NDJSON."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Annotated

import httpx
import typer

from app.cli.remote import DEFAULT_URL, Owner, Url, connect
from app.cli.showing import count_of
from app.domain.errors import GamError, NotFoundError

# Not JSON, so that no import takes what came before it for a whole export.
_CUT_OFF = b"\nThis export was cut off.\n"
# The first and the last. Every other line is a page.
_FRAMING_LINES = 2


def export(
    owner: Owner,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Left out, standard output."),
    ] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Write out an owner's memories, for `gam import` to read."""
    try:
        with connect(url) as client:
            _require_owner(client, owner)
            with (
                client.stream("GET", "/export", params={"owner_id": owner}) as response,
                _destination(output) as stream,
            ):
                pages = _copy(response, stream) - _FRAMING_LINES
    except BrokenPipeError:
        raise  # as under `| head`, which Typer ends quietly
    except OSError as error:
        raise GamError(f"Cannot write {output or 'the export'}: {error.strerror}.") from None
    count = count_of(pages, "page")
    typer.echo(f"Wrote {count} to {output}." if output else f"Wrote {count}.", err=True)


def _require_owner(client: httpx.Client, owner: str) -> None:
    """The server exports a misspelt name as an owner with no pages."""
    try:
        client.get("/owner", params={"owner_id": owner})
    except NotFoundError:
        raise NotFoundError(f"There is no owner {owner!r}, so nothing was written.") from None


def _copy(response: httpx.Response, stream: IO[bytes]) -> int:
    """The number of lines."""
    lines = 0
    try:
        for chunk in response.iter_bytes():
            stream.write(chunk)
            lines += chunk.count(b"\n")
        stream.flush()
    except BaseException as error:
        with suppress(OSError):
            stream.write(_CUT_OFF)
        if isinstance(error, httpx.TransportError):
            raise GamError("The server stopped before the export's end. Run it again.") from None
        raise
    return lines


@contextmanager
def _destination(output: Path | None) -> Iterator[IO[bytes]]:
    """A file takes its name only once it is whole, so an older export there outlives a failure."""
    if output is None or str(output) == "-":
        yield sys.stdout.buffer
    elif output.exists() and not output.is_file():
        with output.open("wb") as pipe:
            yield pipe
    else:
        target = output.resolve()
        with NamedTemporaryFile(
            dir=target.parent, prefix=f"{target.name}.", suffix=".partial", delete=False
        ) as file:
            try:
                yield file
                file.close()
                Path(file.name).replace(target)
            finally:
                with suppress(OSError):
                    file.close()
                Path(file.name).unlink(missing_ok=True)
