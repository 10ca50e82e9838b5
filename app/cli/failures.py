"""The command that lists and retries failed enrichments on a running server."""

import json
from typing import Annotated

import typer

from app.cli.remote import DEFAULT_URL, AnyOwner, AsJson, Url, connect, listed, post


def failures(
    owner: AnyOwner = None,
    retry: Annotated[bool, typer.Option("--retry", help="Queue them again.")] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List the pages whose vectors or abstract could not be made, or try them again."""
    wanted = {} if owner is None else {"owner_id": owner}
    if retry:
        answer = post(url, "/failures/retry", wanted)
        typer.echo(json.dumps(answer) if as_json else f"Queued again: {answer['retried']}.")
        return
    with connect(url) as client:
        failed = list(listed(client, "failures", wanted))
    if as_json:
        typer.echo(json.dumps({"failures": failed}, indent=2))
        return
    for one in failed:
        typer.echo(f"{one['owner_id']!r}  {one['page_id']}  {one['kind']}: {one['error']}")
    advice = "Fix the cause, then add --retry."
    typer.echo(f"Failed: {len(failed)}. {advice}" if failed else "Nothing has failed.")
