"""The command that shows an owner's profile."""

from typing import Annotated

import typer

from app.cli.remote import DEFAULT_URL, AsJson, Owner, Url, connect
from app.cli.showing import plain


def profile(
    owner: Owner,
    max_tokens: Annotated[int | None, typer.Option(help="Left out, 1,000.")] = None,
    ids: Annotated[bool, typer.Option("--ids", help="Name each statement's page.")] = False,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Show what an agent should know of an owner before any question."""
    size = {} if max_tokens is None else {"max_tokens": max_tokens}
    with connect(url) as client:
        answer = client.get("/profile", params={"owner_id": owner, "include_ids": ids, **size})
    if as_json:
        typer.echo(answer.text)
    elif context := answer.json()["formatted_context"]:
        typer.echo(plain(context))
    else:
        typer.echo("The profile is empty.", err=True)
