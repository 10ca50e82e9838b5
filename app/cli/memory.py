"""The commands that store, read, change and find memories on a running server."""

import os
from typing import Annotated, Any
from uuid import UUID

import typer
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from app.cli.options import (
    After,
    Before,
    Conversation,
    Document,
    InProfile,
    Metadata,
    Speaker,
    Tags,
    TagsMatch,
    Timestamp,
    Title,
    request_of,
)
from app.cli.remote import DEFAULT_URL, AsJson, Owner, Url, connect, post
from app.cli.showing import count_of, one_line, plain, report
from app.domain.errors import InvalidInputError
from app.text.layout import PROFILE_TITLE, TITLE

PageId = Annotated[UUID, typer.Argument(help="The page's id.")]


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
    _store(url, request_of(context), as_json)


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
    _store(url, request_of(context), as_json)


def page(page: PageId, owner_id: Owner, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """Show a page whole, with its version."""
    with connect(url) as client:
        found = client.get(f"/pages/{page}", params={"owner_id": owner_id}).json()
    about = f"Version {found['version']}, said on {found['created_at'][:10]}."
    report(found, as_json, f"{plain(found['content'])}\n\n{about}")


def edit(
    context: typer.Context,
    page: PageId,
    owner_id: Owner,
    text: Annotated[str | None, typer.Option(help="A note's new text.")] = None,
    title: Title = None,
    user_message: Annotated[str | None, typer.Option(help="Of a turn.")] = None,
    assistant_message: Annotated[str | None, typer.Option(help="Of a turn.")] = None,
    messages: Annotated[
        str | None,
        typer.Option(help="All of them, as `gam page --json` gives them. - reads standard input."),
    ] = None,
    tags: Tags = None,
    metadata: Metadata = None,
    in_profile: InProfile = None,
    version: Annotated[int | None, typer.Option(help="Fail if it is no longer this.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Change a page. What is left out stays."""
    body = request_of(context, but=["page"])
    if body.keys() <= {"owner_id", "version"}:
        raise InvalidInputError("Say what to change, such as --text, --messages or --tag.")
    with connect(url) as client:
        answer = client.patch(f"/pages/{page}", json=body | {"wait": True})
    report(answer.json(), as_json, f"Changed page {page}.")


def research(
    context: typer.Context,
    owner_ids: Annotated[
        list[str],
        typer.Option("--owner", envvar="GAM_OWNER", help="Whose memory. May be repeated."),
    ],
    query: Annotated[
        str | None, typer.Argument(help="The question. Left out, the last one in --messages.")
    ] = None,
    messages: Annotated[
        str | None, typer.Option(help="The chat so far, as a JSON array. - reads standard input.")
    ] = None,
    exclude_page_ids: Annotated[
        list[str] | None, typer.Option("--exclude-page", help="A page's id. May be repeated.")
    ] = None,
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
    body = request_of(context, but=["owner_ids"])
    if not body.keys() & {"query", "messages"}:
        raise InvalidInputError("Give a question, or a chat with --messages.")
    if body.keys() >= {"query", "messages"}:
        body["messages"].append({"role": "user", "content": body.pop("query")})
    answer = post(url, "/research", body | whose)
    if not as_json:
        _show_findings(answer, with_owners=len(owner_ids) > 1)
    counts = f"{count_of(answer['page_count'], 'page')}, {answer['total_tokens']} tokens"
    report(answer, as_json, f"{counts}, {answer['duration_ms']:.0f} ms.")


def _store(url: str, body: dict[str, Any], as_json: bool) -> None:
    answer = post(url, "/memorize", body | {"wait": True})
    for notice in answer.get("degraded", ()):
        typer.echo(plain(notice), err=True)
    said = [f"Stored page {answer['page_id']}." if answer["page_id"] else "Nothing was stored."]
    if left_out := answer["forgotten"]:
        said.append(f"Left out {count_of(left_out, 'forgotten turn')}.")
    report(answer, as_json, " ".join(said))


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
