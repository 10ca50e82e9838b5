"""`gam import`: chat history from elsewhere, or GAM's own export."""

import os
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import httpx
import typer

from app.cli.arguments import require_text
from app.cli.progress import Show, progress
from app.cli.remote import DEFAULT_URL, Url, connect
from app.cli.showing import count_of, one_line
from app.cli.upload import Counts, batches, send
from app.domain.errors import InvalidInputError
from app.domain.limits import MAX_ID_CHARS
from app.transcripts.files.history import History
from app.transcripts.files.report import Skipped
from app.transcripts.files.shapes import at
from app.transcripts.files.sources import is_gam_export
from app.transcripts.files.speakers import Speakers
from app.transcripts.files.streams import Source
from app.transcripts.files.times import DateOrder

_PROBLEMS_SHOWN = 20
_SPEAKERS_SHOWN = 10


def import_(
    file: Annotated[
        Path,
        typer.Argument(
            exists=True,
            help="An export of ChatGPT, Claude, LibreChat, Telegram, Slack or GAM, sessions of"
            " Claude Code or Codex, JSON or JSON Lines of messages, or a CSV.",
        ),
    ],
    owner: Annotated[
        str | None, typer.Option(help="Whose memory. GAM's own export names its owner.")
    ] = None,
    me: Annotated[
        str | None, typer.Option(help="The owner's name or id in a chat of several people.")
    ] = None,
    url: Url = DEFAULT_URL,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and store nothing.")] = False,
    date_order: Annotated[
        DateOrder | None, typer.Option(help="Whether 01/02/2024 has its day or its month first.")
    ] = None,
    encoding: Annotated[
        str, typer.Option(help="The text encoding of a file with no byte order mark.")
    ] = "utf-8",
    restore: Annotated[
        bool, typer.Option("--restore", help="Also bring back the turns that were forgotten.")
    ] = False,
) -> None:
    """Bring in chat history. Running it again adds only what is new."""
    if is_gam_export(file, encoding):
        # Not GAM_OWNER: a variable left set must not move one person's memories to another.
        _restore(file, encoding, owner, url, dry_run)
        return
    owner = os.environ.get("GAM_OWNER") if owner is None else owner
    if not owner or len(owner) > MAX_ID_CHARS:
        raise InvalidInputError(
            f"Say whose history this is with --owner NAME, in 1 to {MAX_ID_CHARS} characters."
        )
    require_text("GAM_OWNER", owner)
    read = partial(History, file, date_order=date_order, encoding=encoding, me=me)
    if me:
        _require_speaker(read())
    history = read()
    shared = {"owner_id": owner, "restore": restore}
    if dry_run:
        with progress() as show:
            found = sum(map(len, _watched(history, shared, show)))
        typer.echo(f"Dry run: found {count_of(found, 'turn')}, and stored nothing.")
    else:
        found = _store(history, shared, url)
    _report_speakers(history.speakers)
    _report(history.skipped)
    if not found and history.skipped.counts:
        raise InvalidInputError(f"{file.name}: none of its records holds text that GAM can read.")


def _require_speaker(history: History) -> None:
    """Before anything is stored, since a second run would not change whose the turns are."""
    speakers = history.speakers
    deque(history, maxlen=0)
    if len(ids := sorted(filter(None, speakers.owner_ids))) > 1:
        raise InvalidInputError(
            f"--me: several people are called {speakers.me!r}. Give the owner's id, which is"
            f" one of {one_line(', '.join(ids[:_SPEAKERS_SHOWN]))}."
        )
    if not speakers.owner_ids:
        found = f"The speakers are {_listed(speakers)}" if speakers.others else "It names nobody"
        raise InvalidInputError(f"--me: nobody in the history is called {speakers.me!r}. {found}.")


def _store(history: History, shared: dict[str, Any], url: str) -> int:
    counts = Counts()
    try:
        with connect(url) as client, progress() as show:
            send(client, _watched(history, shared, show), counts)
    except BaseException:
        if counts.sent:
            so_far = _outcome(counts.created, counts.existing)
            typer.echo(f"Stopped early. {so_far} Run it again to add the rest.", err=True)
        raise
    typer.echo(_outcome(counts.created, counts.existing))
    if counts.forgotten:
        left_out = count_of(counts.forgotten, "forgotten turn")
        typer.echo(f"Left out {left_out}. To store what was forgotten, add --restore.")
    for notice in sorted(counts.notices):
        typer.echo(f"Note: {notice}.")
    return counts.sent


def _watched(history: History, shared: dict[str, Any], show: Show) -> Iterator[list[bytes]]:
    read = 0
    for batch in batches(history, shared):
        read += len(batch)
        name, share = history.position
        show(f"{name}: {count_of(read, 'turn')} read", share)
        yield batch


def _listed(speakers: Speakers) -> str:
    most = speakers.others.most_common(_SPEAKERS_SHOWN)
    names = one_line(", ".join(f"{name} ({count:,})" for name, count in most))
    rest = len(speakers.others) - len(most)
    return f"{names} and {rest:,} more" if rest else names


def _report_speakers(speakers: Speakers) -> None:
    if speakers.others:
        typer.echo(f"Kept under their names, and out of the profile: {_listed(speakers)}.")
    if speakers.others and not speakers.owner_ids:
        typer.echo(
            "If one of them is the owner, import with --me NAME. Where their turns are stored"
            " already, run `gam forget --speaker NAME` first, and add --restore."
        )


def _report(skipped: Skipped) -> None:
    if skipped.counts:
        typer.echo("Skipped:")
    for reason, count in skipped.counts.most_common():
        typer.echo(f"  {reason}: {count:,}")
    if skipped.columns:
        typer.echo(f"Columns not used: {', '.join(map(repr, skipped.columns))}")
    if skipped.fields:
        typer.echo(f"Fields not used: {', '.join(map(repr, skipped.fields))}")
    if problems := skipped.problems:
        typer.echo(f"Could not be imported: {len(problems):,}", err=True)
        for problem in problems[:_PROBLEMS_SHOWN]:
            typer.echo(f"  {problem}", err=True)
        raise typer.Exit(1)


def _restore(file: Path, encoding: str, owner: str | None, url: str, dry_run: bool) -> None:
    with file.open("rb") as stream, connect(url) as client, progress() as show:
        source = Source(file.name, file.stat().st_size, stream, encoding)
        with at(file.name):
            size = sum(map(len, source.utf8()))
        answer = client.post(
            "/import",
            params={"dry_run": dry_run} | ({} if owner is None else {"owner_id": owner}),
            content=_shown(source.utf8(), file.name, size, show),
            headers={"Content-Type": "application/x-ndjson", "Content-Length": str(size)},
            # The answer comes once all of it is committed, however long that takes.
            timeout=httpx.Timeout(None, connect=client.timeout.connect),
        ).json()
    verb = "Dry run: would store" if dry_run else "Stored"
    typer.echo(_outcome(answer["created"], answer["existing"], verb))


def _shown(chunks: Iterator[bytes], name: str, size: int, show: Show) -> Iterator[bytes]:
    sent = 0
    for chunk in chunks:
        sent += len(chunk)
        show(name, sent / size)
        yield chunk


def _outcome(created: int, existing: int, verb: str = "Stored") -> str:
    return f"{verb} {count_of(created, 'turn')}; {existing:,} already there."
