"""Telling a mistake in a command's arguments in the command line's own terms."""

import re
from typing import Any

from typer.core import TyperCommand

from app.domain.errors import GamError, InvalidInputError

_PATHS = ("file", "output", "paths")
# The server's complaints begin with a field, which the user knows as a flag.
_FIELD = re.compile(r"(?:^|(?<=[;.] ))(\w+)(?:(?:\.\d+|\[\d+\])?(?=: )|(?=\[\d+\]\.\S+: ))")


class TextCommand(TyperCommand):
    """A command that sends its arguments to a server, so all but its paths must be text."""

    def invoke(self, ctx: Any) -> Any:
        for parameter in self.params:
            given = ctx.params.get(parameter.name)
            for value in given if isinstance(given, list | tuple) else [given]:
                if isinstance(value, str) and parameter.name not in _PATHS:
                    require_text(parameter.opts[0], value)
        try:
            return super().invoke(ctx)
        except GamError as error:
            flags = {one.name: one.opts[0] for one in self.params if one.opts[0].startswith("-")}
            flags["owner_id"] = "--owner"
            error.args = (_FIELD.sub(lambda field: flags.get(field[1], field[0]), str(error)),)
            raise


def require_text(name: str, value: str) -> None:
    """Python hands over bytes that are not UTF-8 as surrogates, which no request can carry."""
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidInputError(
            f"{name} is not UTF-8 text at character {error.start + 1}. Convert it, as with iconv."
        ) from None
