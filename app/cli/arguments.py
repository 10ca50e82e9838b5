"""Checks on a command's arguments, so that a mistake is told in the command line's own terms."""

from typing import Any

from typer.core import TyperCommand

from app.errors import InvalidInputError

_PATHS = ("file", "output")


class TextCommand(TyperCommand):
    """A command that sends its arguments to a server, so all but its paths must be text."""

    def invoke(self, ctx: Any) -> Any:
        for parameter in self.params:
            given = ctx.params.get(parameter.name)
            for value in given if isinstance(given, list | tuple) else [given]:
                if isinstance(value, str) and parameter.name not in _PATHS:
                    require_text(parameter.opts[0], value)
        return super().invoke(ctx)


def require_text(name: str, value: str) -> None:
    """Python hands over bytes that are not UTF-8 as surrogates, which no request can carry."""
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidInputError(
            f"{name} is not UTF-8 text at character {error.start + 1}. Convert it, as with iconv."
        ) from None


def require_one(flags: dict[str, object]) -> None:
    if sum(value is not None for value in flags.values()) != 1:
        *others, last = flags
        raise InvalidInputError(f"Give exactly one of {', '.join(others)} and {last}.")
