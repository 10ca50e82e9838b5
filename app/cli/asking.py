"""Asking before a deletion. Standard output is left to the result."""

import sys
from contextlib import redirect_stdout

import typer


def must_ask(yes: bool) -> bool:
    """A script has nobody to answer."""
    return not yes and sys.stdin is not None and sys.stdin.isatty()


def confirm(plan: str) -> None:
    """Anything but a yes ends the command."""
    with redirect_stdout(sys.stderr):
        typer.confirm(f"{plan}\nGo ahead? It cannot be undone.", abort=True)
