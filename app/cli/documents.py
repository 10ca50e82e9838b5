"""The commands that keep files as documents, and list them."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import httpx
import typer

from app.cli.folders import NotTextError, files_under, read_text
from app.cli.memory import Tags
from app.cli.progress import progress
from app.cli.remote import DEFAULT_URL, AsJson, Owner, Url, connect, listed
from app.cli.showing import count_of, one_line
from app.cli.upload import patiently
from app.domain.errors import GamError
from app.domain.limits import MAX_TITLE_CHARS
from app.text.names import as_id


def add(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Text files and folders.")],
    owner: Owner,
    tags: Tags = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List, and change nothing.")] = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Store files as documents. Run again, it replaces what changed and removes what is gone."""
    roots = [path.resolve() for path in paths]
    try:
        titles = {
            file: file.relative_to(root.parent).as_posix()
            for root in roots
            for file in files_under(root)
        }
    except (OSError, ValueError) as error:
        # Or all under a folder that cannot be listed would count as gone.
        raise GamError(f"Nothing was changed: {error}") from None
    counts: Counter[str] = Counter()
    with connect(url) as client, progress() as show:
        stored = listed(client, "documents", {"owner_id": owner})
        gone = {one["document_id"] for one in stored if _is_under(one["document_id"], roots)}
        for done, (file, title) in enumerate(titles.items()):
            show(one_line(title), done / len(titles))
            try:
                text = read_text(file)
            except (NotTextError, OSError) as error:
                counts["skipped"] += 1
                typer.echo(f"Skipped {one_line(title)}: {error.args[-1]}.")
                # A file that cannot be read just now is not gone.
                if isinstance(error, OSError):
                    gone.discard(_id(file))
                continue
            gone.discard(_id(file))
            counts["stored"] += 1
            if dry_run:
                typer.echo(f"Would store {one_line(title)}.")
                continue
            named = {"document_id": _id(file), "title": title[-MAX_TITLE_CHARS:], "tags": tags}
            _post(client, "/memorize", {"owner_id": owner, "text": text, **named})
        for document_id in sorted(gone):
            if not dry_run:
                _post(client, "/forget", {"owner_id": owner, "document_id": document_id})
            typer.echo(f"{'Would remove' if dry_run else 'Removed'} {one_line(document_id)}.")
    summary = f"{count_of(counts['stored'], 'file')} up to date, {counts['skipped']:,} skipped"
    typer.echo("Dry run: nothing was changed." if dry_run else f"{summary}, {len(gone):,} removed.")


def documents(owner: Owner, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List an owner's documents."""
    with connect(url) as client:
        found = list(listed(client, "documents", {"owner_id": owner}))
    if as_json:
        typer.echo(json.dumps({"documents": found}, indent=2))
        return
    for one in found:
        pages = count_of(one["page_count"], "page")
        line = f"{one['updated_at'][:10]}  {pages:>9}  {one['document_id']}  {one['title'] or ''}"
        typer.echo(one_line(line).rstrip())
    typer.echo(f"{count_of(len(found), 'document')}.")


def _id(path: Path) -> str:
    return as_id(path.as_posix())


def _is_under(document_id: str, roots: list[Path]) -> bool:
    return any(Path(document_id).is_relative_to(_id(root)) for root in roots)


def _post(client: httpx.Client, path: str, body: dict[str, object]) -> None:
    patiently(client, path, json.dumps(body).encode())
