"""Ending cleanly on Ctrl-C and SIGTERM."""

import asyncio
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import uvicorn


def exit_on_signal() -> None:
    """By an exception, so that the private database is stopped on the way out."""

    def leave(_: int) -> None:
        ignore_signals()
        sys.exit(0)

    _handle(leave, ctrl_c=True)


def ignore_signals() -> None:
    """For the last steps, which must not be broken off."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def run_until_signal(work: Callable[[], Coroutine[Any, Any, None]], *, ctrl_c: bool = True) -> None:
    """The first signal cancels the work. Each further Ctrl-C cancels it again, to hurry it."""

    async def main() -> None:
        task = asyncio.create_task(work())

        def stop(number: int) -> None:
            if number == signal.SIGINT or not task.cancelling():
                task.cancel()

        loop = task.get_loop()
        _handle(lambda number: loop.call_soon_threadsafe(stop, number), ctrl_c=ctrl_c)
        try:
            with suppress(asyncio.CancelledError):
                await task
        finally:
            ignore_signals()

    loop_factory = uvicorn.Config("", log_config=None).get_loop_factory()
    with asyncio.Runner(loop_factory=loop_factory) as runner:
        runner.run(main())


def _handle(handler: Callable[[int], object], *, ctrl_c: bool) -> None:
    signal.signal(signal.SIGTERM, lambda number, _: handler(number))
    if ctrl_c:
        signal.signal(signal.SIGINT, lambda number, _: handler(number))
