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
from app.errors import GamError

# Not JSON, so that no import takes what came before it for a whole export.
_CUT_OFF = b"\nThis export was cut off.\n"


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
        with (
            connect(url) as client,
            client.stream("GET", "/export", params={"owner_id": owner}) as response,
            _destination(output) as stream,
        ):
            _copy(response, stream)
    except BrokenPipeError:
        raise  # as under `| head`, which Typer ends quietly
    except OSError as error:
        raise GamError(f"Cannot write {output or 'the export'}: {error.strerror}.") from None
    if output:
        typer.echo(f"Wrote {output}.", err=True)


def _copy(response: httpx.Response, stream: IO[bytes]) -> None:
    try:
        for chunk in response.iter_bytes():
            stream.write(chunk)
        stream.flush()
    except BaseException as error:
        with suppress(OSError):
            stream.write(_CUT_OFF)
        if isinstance(error, httpx.TransportError):
            raise GamError("The server stopped before the export's end. Run it again.") from None
        raise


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
