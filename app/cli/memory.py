"""The commands that store, find and delete memories on a running server."""

import json
import re
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from app.cli.arguments import require_one
from app.cli.remote import DEFAULT_URL, AnyOwner, AsJson, Owner, Url, post

Conversation = Annotated[str | None, typer.Option(help="A conversation's id.")]
Before = Annotated[str | None, typer.Option(help="Only what was said before this time.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="May be repeated.")]

# Stored text must not be able to drive the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def memorize(
    user_message: Annotated[str, typer.Argument(help="What the user said.")],
    owner: Owner,
    assistant_message: Annotated[str, typer.Argument(help="What the assistant replied.")] = "",
    conversation: Conversation = None,
    timestamp: Annotated[str | None, typer.Option(help="When it was said.")] = None,
    tags: Tags = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Store a turn."""
    body = {
        "owner_id": owner,
        "user_message": user_message,
        "assistant_message": assistant_message,
        "conversation_id": conversation,
        "timestamp": timestamp,
        "tags": tags,
        "wait": True,
    }
    answer = post(url, "/memorize", body)
    _print(answer, as_json, f"Stored page {answer['page_id']}.")


def research(
    query: Annotated[str, typer.Argument(help="The question.")],
    owner: Owner,
    budget: Annotated[str | None, typer.Option(help="low, mid or high.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The context's size.")] = None,
    conversation: Conversation = None,
    after: Annotated[str | None, typer.Option(help="Only what was said since this time.")] = None,
    before: Before = None,
    tags: Tags = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Find the memories that matter for a question."""
    body = {
        "owner_id": owner,
        "query": query,
        "budget": budget,
        "max_tokens": max_tokens,
        "conversation_id": conversation,
        "after": after,
        "before": before,
        "tags": tags,
    }
    answer = post(url, "/research", body)
    if not as_json:
        _show_findings(answer)
    counts = f"{_pages(answer['page_count'])}, {answer['total_tokens']} tokens"
    _print(answer, as_json, f"{counts}, {answer['duration_ms']:.0f} ms.")


def forget(
    owner: Owner,
    everything: Annotated[bool, typer.Option("--all", help="All of the owner's pages.")] = False,
    before: Before = None,
    pages: Annotated[list[str] | None, typer.Option("--page", help="May be repeated.")] = None,
    conversation: Conversation = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Delete memories. Give one of --all, --before, --page and --conversation."""
    require_one(
        {
            "--all": everything or None,
            "--before": before,
            "--page": pages or None,
            "--conversation": conversation,
        }
    )
    body = {
        "owner_id": owner,
        "all": everything,
        "before": before,
        "page_ids": pages,
        "conversation_id": conversation,
    }
    answer = post(url, "/forget", body)
    _print(answer, as_json, f"Deleted {_pages(answer['deleted'])}.")


def cleanup(
    max_age_days: Annotated[float | None, typer.Option(help="Delete what is older.")] = None,
    before: Before = None,
    owner: AnyOwner = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Delete old memories. Give one of --max-age-days and --before."""
    require_one({"--max-age-days": max_age_days, "--before": before})
    body = {"owner_id": owner, "max_age_days": max_age_days, "before": before}
    answer = post(url, "/cleanup", body)
    _print(answer, as_json, f"Deleted {_pages(answer['deleted'])} said before {answer['before']}.")


def _show_findings(answer: dict[str, Any]) -> None:
    console = Console()
    if answer["summary"]:
        console.print(Panel(_plain(answer["summary"]), title="Summary", title_align="left"))
    for page in answer["pages"]:
        title = f"{page['created_at'][:10]} · {page['relevance_score']:.2f} · {page['page_id']}"
        console.print(Panel(_plain(page["content"]), title=title, title_align="left"))
    for skipped in answer["degraded"]:
        console.print(_plain(skipped), style="yellow")


def _plain(stored: str) -> Text:
    return Text(_CONTROLS.sub("\ufffd", stored.replace("\r\n", "\n")))


def _pages(count: int) -> str:
    return "1 page" if count == 1 else f"{count} pages"


def _print(answer: object, as_json: bool, sentence: str) -> None:
    typer.echo(json.dumps(answer, indent=2) if as_json else sentence)
