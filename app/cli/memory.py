"""The commands that store, find and delete memories on a running server.

Their parameters are named as the request's fields, so that what was given is the request.
"""

import json
import math
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any
from uuid import UUID

import orjson
import typer
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from app.cli.remote import DEFAULT_URL, AnyOwner, AsJson, Owner, Url, connect, post
from app.cli.showing import count_of, one_line, plain
from app.domain.errors import InvalidInputError
from app.text.layout import PROFILE_TITLE, TITLE

Conversation = Annotated[str | None, typer.Option("--conversation", help="A conversation's id.")]
Document = Annotated[str | None, typer.Option("--document", help="A document's id.")]
After = Annotated[str | None, typer.Option(help="Only what was said since this time.")]
Before = Annotated[str | None, typer.Option(help="Only what was said before this time.")]
Timestamp = Annotated[str | None, typer.Option(help="When it was said.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="May be repeated.")]
TagsMatch = Annotated[str | None, typer.Option(help="any, all, any_strict, all_strict or exact.")]
Speaker = Annotated[str | None, typer.Option(help="Only what this person said.")]
Metadata = Annotated[str | None, typer.Option(help="A JSON object.")]
Title = Annotated[str | None, typer.Option(help="A note's title.")]
InProfile = Annotated[bool | None, typer.Option(help="Put it in the profile, or keep it out.")]

# With one of these alone, `gam forget` has never asked, and scripts rely on that.
_UNASKED = ({"all"}, {"before"}, {"page_ids"}, {"conversation_id"})
_PREVIEW_CHARS = 100


def memorize(
    context: typer.Context,
    user_message: Annotated[str, typer.Argument(help="What the user said.")],
    owner_id: Owner,
    assistant_message: Annotated[str, typer.Argument(help="What the assistant replied.")] = "",
    conversation_id: Conversation = None,
    timestamp: Timestamp = None,
    tags: Tags = None,
    metadata: Metadata = None,
    in_profile: InProfile = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Store a turn."""
    _store(url, _request(context), as_json)


def note(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="What to remember.")],
    owner_id: Owner,
    title: Title = None,
    document_id: Document = None,
    timestamp: Timestamp = None,
    tags: Tags = None,
    metadata: Metadata = None,
    in_profile: InProfile = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Store a note. With --document, it replaces the note of that id."""
    _store(url, _request(context), as_json)


def edit(
    context: typer.Context,
    page: Annotated[UUID, typer.Argument(help="The page's id.")],
    owner_id: Owner,
    text: Annotated[str | None, typer.Option(help="A note's new text.")] = None,
    title: Title = None,
    user_message: Annotated[str | None, typer.Option(help="Of a turn.")] = None,
    assistant_message: Annotated[str | None, typer.Option(help="Of a turn.")] = None,
    tags: Tags = None,
    metadata: Metadata = None,
    in_profile: InProfile = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Change a page. What is left out stays."""
    body = _request(context, but=["page"])
    if body.keys() == {"owner_id"}:
        raise InvalidInputError("Say what to change, such as --text, --user-message or --tag.")
    with connect(url) as client:
        answer = client.patch(f"/pages/{page}", json=body | {"wait": True})
    _print(answer.json(), as_json, f"Changed page {page}.")


def research(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="The question.")],
    owner_ids: Annotated[
        list[str],
        typer.Option("--owner", envvar="GAM_OWNER", help="Whose memory. May be repeated."),
    ],
    budget: Annotated[str | None, typer.Option(help="low, mid or high.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The context's size.")] = None,
    conversation_id: Conversation = None,
    document_id: Document = None,
    after: After = None,
    before: Before = None,
    tags: Tags = None,
    tags_match: TagsMatch = None,
    speaker: Speaker = None,
    metadata: Metadata = None,
    min_relevance: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    timezone: Annotated[str | None, typer.Option(help="An IANA name, for days.")] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Open with the profile.")] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Find the memories that matter for a question."""
    # Typer splits a variable at its spaces, which an owner's name may hold.
    if getattr(context.get_parameter_source("owner_ids"), "name", "") == "ENVIRONMENT":
        owner_ids = [os.environ["GAM_OWNER"]]
    whose = {"owner_ids": owner_ids} if len(owner_ids) > 1 else {"owner_id": owner_ids[0]}
    answer = post(url, "/research", _request(context, but=["owner_ids"]) | whose)
    if not as_json:
        _show_findings(answer, with_owners=len(owner_ids) > 1)
    counts = f"{count_of(answer['page_count'], 'page')}, {answer['total_tokens']} tokens"
    _print(answer, as_json, f"{counts}, {answer['duration_ms']:.0f} ms.")


def forget(
    context: typer.Context,
    owner_id: Owner,
    all: Annotated[bool, typer.Option("--all", help="All of the owner's pages.")] = False,
    before: Before = None,
    page_ids: Annotated[list[str] | None, typer.Option("--page", help="May be repeated.")] = None,
    conversation_id: Conversation = None,
    containing: Annotated[str | None, typer.Option(help="A phrase, in any case.")] = None,
    document_id: Document = None,
    after: After = None,
    tags: Tags = None,
    tags_match: TagsMatch = None,
    speaker: Speaker = None,
    metadata: Metadata = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show, and delete nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Delete memories: --all, or those for which all the other conditions hold."""
    body = _request(context, but=["dry_run", "yes"])
    choice = body.keys() - {"owner_id", "tags_match"}
    if not choice or (all and len(choice) > 1):
        raise InvalidInputError(
            "Give exactly one of --all, and conditions such as --before, --page or --containing."
        )
    if dry_run or (sys.stdin.isatty() and not yes and choice not in _UNASKED):
        preview = post(url, "/forget", body | {"dry_run": True})
        if dry_run or not preview["matched"]:
            _print(preview, as_json, _would_go(preview))
            return
        typer.echo(_would_go(preview), err=True)
        typer.confirm("Delete for good?", abort=True, err=True)
        if preview["matched"] == len(preview["pages"]):
            # Not what has arrived since.
            body["page_ids"] = [page["page_id"] for page in preview["pages"]]
    answer = post(url, "/forget", body)
    _print(answer, as_json, f"Deleted {count_of(answer['deleted'], 'page')}.")


def cleanup(
    context: typer.Context,
    max_age_days: Annotated[float | None, typer.Option(help="Delete what is older.")] = None,
    before: Before = None,
    owner_id: AnyOwner = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Delete old memories. Give one of --max-age-days and --before."""
    if (max_age_days is None) == (before is None):
        raise InvalidInputError("Give exactly one of --max-age-days and --before.")
    answer = post(url, "/cleanup", _request(context))
    deleted = count_of(answer["deleted"], "page")
    _print(answer, as_json, f"Deleted {deleted} said before {answer['before']}.")


def _store(url: str, body: dict[str, Any], as_json: bool) -> None:
    answer = post(url, "/memorize", body | {"wait": True})
    for notice in answer.get("degraded", ()):
        typer.echo(plain(notice), err=True)
    _print(answer, as_json, f"Stored page {answer['page_id']}.")


def _request(context: typer.Context, but: Iterable[str] = ()) -> dict[str, Any]:
    """The parameters that differ from their defaults."""
    fields = {
        one.name: value
        for one in context.command.params
        if (value := context.params[one.name]) not in (one.default, ())
        and one.name not in ("url", "as_json", *but)
    }
    for name, value in fields.items():
        # JSON cannot carry these, so the server could not refuse them.
        if isinstance(value, float) and not math.isfinite(value):
            raise InvalidInputError(f"{name}: must be a finite number.")
    if "metadata" in fields:
        fields["metadata"] = _object(fields["metadata"])
    return fields


def _object(metadata: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        # One parser refuses NaN, which no request can carry. The other keeps long numbers whole.
        if isinstance(orjson.loads(metadata), dict):
            return dict(json.loads(metadata))
    raise InvalidInputError("""--metadata: must be a JSON object, such as '{"team": "ops"}'.""")


def _would_go(preview: dict[str, Any]) -> str:
    lines = [
        f"{page['created_at'][:10]}  {page['page_id']}  "
        + one_line(page["content"][:_PREVIEW_CHARS])
        for page in preview["pages"]
    ]
    if unshown := preview["matched"] - len(lines):
        lines.append(f"and {unshown:,} more")
    return "\n".join([*lines, f"{count_of(preview['matched'], 'page')} would be deleted."])


def _show_findings(answer: dict[str, Any], *, with_owners: bool) -> None:
    console = Console()
    if (opening := answer["formatted_context"].partition(f"\n\n{TITLE}")[0]).startswith(
        PROFILE_TITLE
    ):
        console.print(Text(plain(opening)))
    if answer["summary"]:
        console.print(Panel(Text(plain(answer["summary"])), title="Summary", title_align="left"))
    for page in answer["pages"]:
        title = f"{page['created_at'][:10]} · {page['relevance_score']:.2f} · {page['page_id']}"
        owner = Text(one_line(page["owner_id"])) if with_owners else None
        content = Text(plain(page["content"]))
        console.print(Panel(content, title=title, title_align="left", subtitle=owner))
    for skipped in answer["degraded"]:
        console.print(Text(plain(skipped)), style="yellow")


def _print(answer: object, as_json: bool, sentence: str) -> None:
    typer.echo(json.dumps(answer, indent=2) if as_json else sentence)
