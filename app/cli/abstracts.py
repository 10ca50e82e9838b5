"""The command that has an LLM write the abstracts of older pages."""

from typing import Annotated

import typer

from app.cli.remote import DEFAULT_URL, AnyOwner, Url, connect, post
from app.domain.errors import GamError


def abstracts(
    owner: AnyOwner = None,
    max_pages: Annotated[int | None, typer.Option(min=1, help="Only the newest so many.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Have the LLM write the abstracts that pages lack. Shows the count first."""
    whose = {} if owner is None else {"owner_id": owner}
    with connect(url) as client:
        count = client.get("/abstracts", params=whose).json()
    missing = count["missing"]
    typer.echo(f"Pages that lack an abstract: {missing:,}. Already queued: {count['queued']:,}.")
    if not missing:
        return
    if count["model"] is None:
        raise GamError("The server has no LLM. Set GAM_LLM__PROVIDER there, and restart it.")
    pages = min(missing, max_pages or missing)
    tokens = count["estimated_prompt_tokens"] * pages // missing
    typer.echo(f"Calls to {count['model']}: {pages:,}, with about {tokens:,} prompt tokens in all.")
    if not yes:
        typer.confirm("Go ahead?", abort=True)
    answer = post(url, "/abstracts", {**whose, "max_pages": pages})
    typer.echo(f"Queued: {answer['queued']:,}. Run this again to see how many are left.")
