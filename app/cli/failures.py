"""The command that lists and retries failed enrichments on a running server."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from app.cli.remote import DEFAULT_URL, AnyOwner, AsJson, Url, connect, post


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
    elif as_json:
        typer.echo(json.dumps({"failures": list(_listed(url, wanted))}, indent=2))
    else:
        count = 0
        for one in _listed(url, wanted):
            count += 1
            typer.echo(f"{one['owner_id']!r}  {one['page_id']}  {one['kind']}: {one['error']}")
        advice = "Fix the cause, then add --retry."
        typer.echo(f"Failed: {count}. {advice}" if count else "Nothing has failed.")


def _listed(url: str, query: dict[str, str]) -> Iterator[dict[str, Any]]:
    with connect(url) as client:
        while True:
            answer = client.get("/failures", params=query).json()
            yield from answer["failures"]
            if answer["next_cursor"] is None:
                return
            query = query | {"cursor": answer["next_cursor"]}
