"""Showing how far a long command has come, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_LOG_EVERY_SECONDS = 5

Show = Callable[[str, float], None]


@contextmanager
def progress() -> Iterator[Show]:
    """Takes a label and the share done. A terminal gets a bar, and a log a line now and then."""
    console = Console(stderr=True)
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    label_column = TextColumn("{task.description}", markup=False)
    bar = Progress(
        *columns, label_column, console=console, transient=True, disable=not console.is_terminal
    )
    task = bar.add_task("", total=1)
    next_line = 0.0

    def show(label: str, share: float) -> None:
        nonlocal next_line
        bar.update(task, description=label, completed=share)
        if bar.disable and time.monotonic() >= next_line:
            typer.echo(f"{share:4.0%} {label}", err=True)
            next_line = time.monotonic() + _LOG_EVERY_SECONDS

    with bar:
        yield show
