"""The command that shows an owner's profile, and corrects it."""

from typing import Annotated, Any
from uuid import UUID

import httpx
import typer

from app.cli.options import request_of
from app.cli.remote import DEFAULT_URL, AsJson, Owner, Url, connect
from app.cli.showing import count_of, one_line, plain, report
from app.domain.errors import InvalidInputError

_ACTIONS = {"pin", "remove", "undo", "withheld", "restore"}


def profile(
    context: typer.Context,
    owner: Owner,
    max_tokens: Annotated[int | None, typer.Option(help="Left out, 1,000.")] = None,
    ids: Annotated[bool, typer.Option("--ids", help="Name each statement's page.")] = False,
    statement_ids: Annotated[
        bool, typer.Option("--statement-ids", help="Start each line with its id.")
    ] = False,
    pin: Annotated[
        str | None, typer.Option(help="Put a line first: its id, or words of --page.")
    ] = None,
    page_id: Annotated[UUID | None, typer.Option("--page", help="A page's id, for --pin.")] = None,
    remove: Annotated[UUID | None, typer.Option(help="Take out the line of this id.")] = None,
    undo: Annotated[UUID | None, typer.Option(help="Undo this line's pin or removal.")] = None,
    withheld: Annotated[
        bool, typer.Option("--withheld", help="List the requests in chats to forget something.")
    ] = False,
    restore: Annotated[
        UUID | None, typer.Option(help="Restore what the request of this id withholds.")
    ] = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Show or correct what an agent should know of an owner before any question."""
    if len(request_of(context).keys() & _ACTIONS) > 1:
        raise InvalidInputError("Give only one of --pin, --remove, --undo, --withheld, --restore.")
    if page_id and pin is None:
        raise InvalidInputError("--page needs the words to pin, as --pin.")
    whose = {"owner_id": owner}
    with connect(url) as client:
        if page_id:
            words = {"page_id": str(page_id), "text": pin}
            _report_choice(client.post("/profile", json=whose | words), as_json)
        elif line := remove or undo or _line_id(pin):
            choice = {"in_profile": None if undo else not remove}
            _report_choice(client.patch(f"/profile/{line}", json=whose | choice), as_json)
        elif restore:
            answer = client.delete(f"/profile/withheld/{restore}", params=whose)
            report(answer.json(), as_json, "Restored what that request withheld.")
        elif withheld:
            listing = client.get("/profile/withheld", params=whose).json()
            requests = "\n".join(map(_request, listing["withheld"]))
            report(listing, as_json, requests or "Nothing is withheld.")
        else:
            size = {} if max_tokens is None else {"max_tokens": max_tokens}
            answer = client.get("/profile", params={**whose, "include_ids": ids, **size})
            _show(answer, as_json, with_ids=statement_ids)


def _line_id(pin: str | None) -> UUID | None:
    try:
        return None if pin is None else UUID(pin)
    except ValueError:
        raise InvalidInputError(
            "--pin: must be an id from --statement-ids. To pin words, add --page."
        ) from None


def _report_choice(answer: httpx.Response, as_json: bool) -> None:
    choice = answer.json()
    # A removed line is listed no more, so this is where its id is last seen.
    way_back = f"To undo that, use --undo {choice['statement_id']}"
    said = {True: f"Pinned. {way_back}", False: f"Removed. {way_back}", None: "Undone."}
    report(choice, as_json, said[choice["in_profile"]])


def _request(one: dict[str, Any]) -> str:
    pages = count_of(len(one["page_ids"]), "page")
    words = f"{one['speaker']}: {one['text']}" if one["speaker"] else one["text"]
    lines = [f"{one['statement_id']} - {one['said_at'][:10]} ({pages}): {words}"]
    lines += (f"  About: {earlier}" for earlier in one["about"])
    return "\n".join(map(one_line, lines))


def _show(answer: httpx.Response, as_json: bool, *, with_ids: bool) -> None:
    found = answer.json()
    if as_json:
        typer.echo(answer.text)
    elif found["statements"]:
        title, *lines = plain(found["formatted_context"]).split("\n")
        if with_ids:
            pairs = zip(found["statements"], lines, strict=True)
            lines = [f"{one['statement_id']} {line}" for one, line in pairs]
        typer.echo("\n".join([title, *lines]))
    elif not found["omitted"]:
        typer.echo("The profile is empty.", err=True)
    if omitted := found["omitted"]:
        typer.echo(f"{count_of(omitted, 'line')} did not fit. Raise --max-tokens.", err=True)
