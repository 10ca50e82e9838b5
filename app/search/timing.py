"""Timing the steps of a research, and keeping the long ones off the event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

from app.domain.research import Step

_T = TypeVar("_T")


async def off_the_loop_if(is_long: bool, work: Callable[[], _T]) -> _T:
    """Short work takes less time than handing it to a thread."""
    return await asyncio.to_thread(work) if is_long else work()


async def side_by_side(work: Iterable[Awaitable[_T]]) -> list[_T]:
    """One alone, as is usual, needs no task."""
    started = list(work)
    return [await started[0]] if len(started) == 1 else await asyncio.gather(*started)


class Stopwatch:
    def __init__(self, listener: Callable[[Step], None] | None = None) -> None:
        self.steps: list[Step] = []
        self._listener = listener
        self._started = self._lap = time.perf_counter()

    @property
    def elapsed_ms(self) -> float:
        return round((time.perf_counter() - self._started) * 1000, 2)

    def lap(
        self, name: str, *, prompt_tokens: int = 0, completion_tokens: int = 0, **detail: Any
    ) -> None:
        """Record the time since the step before."""
        now = time.perf_counter()
        step = Step(
            name, round((now - self._lap) * 1000, 2), detail, prompt_tokens, completion_tokens
        )
        self._lap = now
        self.steps.append(step)
        if self._listener:
            self._listener(step)
