"""Options that commands share. Each is named as its field, so what was given is the request."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any

import orjson
import typer

from app.domain.errors import InvalidInputError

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
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show, and change nothing.")]

_JSON = {
    "metadata": (dict, """a JSON object, such as '{"team": "ops"}'"""),
    "messages": (list, """a JSON array, such as '[{"role": "user", "content": "Hi"}]'"""),
}


def request_of(context: typer.Context, but: Iterable[str] = ()) -> dict[str, Any]:
    """The parameters that differ from their defaults."""
    fields = {
        one.name: value
        for one in context.command.params
        if (value := context.params[one.name]) not in (one.default, ())
        and one.name not in ("url", "as_json", "yes", "dry_run", *but)
    }
    for name, value in fields.items():
        # JSON cannot carry these, so the server could not refuse them.
        if isinstance(value, float) and not math.isfinite(value):
            raise InvalidInputError(f"{name}: must be a finite number.")
    return fields | {name: _parsed(name, fields[name]) for name in fields.keys() & _JSON}


def _parsed(name: str, given: str) -> Any:
    kind, wanted = _JSON[name]
    text = typer.get_binary_stream("stdin").read() if given == "-" else given
    with suppress(ValueError, RecursionError):
        # One parser refuses NaN, which no request can carry. The other keeps long numbers whole.
        if isinstance(orjson.loads(text), kind):
            return json.loads(text)
    raise InvalidInputError(f"{name}: must be {wanted}.")
