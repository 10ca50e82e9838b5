"""Receiving request bodies within limits of size, time and memory."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from app import limits
from app.errors import BusyError, TooLargeError

# Bodies up to this size are bounded by the limit on requests in flight, so big ones never shut
# them out.
SMALL_BODY_BYTES = 128 * 2**10
_SLICE_BYTES = 2**18


async def chunks(receive: Receive) -> AsyncIterator[bytes]:
    more = True
    while more:
        try:
            async with asyncio.timeout(limits.MAX_BODY_PAUSE_SECONDS):
                message = await receive()
        except TimeoutError:
            pause = f"The body paused past the limit of {limits.MAX_BODY_PAUSE_SECONDS} seconds."
            raise HTTPException(408, pause, {"Connection": "close"}) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        more = message.get("more_body", False)
        yield message.get("body", b"")


def check_values(json_text: bytes, limit: int = limits.MAX_JSON_VALUES) -> None:
    """Count without parsing: a tiny value takes some thirty times its size once it is parsed."""
    if _marks(json_text) <= limit:
        return
    # A NUL means UTF-16 or UTF-32, where a byte that looks like a quote may not be one.
    if b"\0" in json_text or any(count > limit for count in _marks_outside_strings(json_text)):
        raise TooLargeError(
            f"The JSON holds more than the limit of {limit} values. Send it in parts,"
            " or bulky data as a string."
        )


def _marks(text: bytes) -> int:
    return text.count(b",") + text.count(b"[") + text.count(b"{")


def _marks_outside_strings(json_text: bytes) -> Iterator[int]:
    """Running totals."""
    unescaped = json_text.replace(b"\\\\", b"").replace(b'\\"', b"")
    total = quotes = 0
    for start in range(0, len(unescaped), _SLICE_BYTES):
        parts = unescaped[start : start + _SLICE_BYTES].split(b'"')
        total += _marks(b"".join(parts[quotes % 2 :: 2]))
        quotes += len(parts) - 1
        yield total


class Bodies:
    """The memory that big bodies share. Bytes count as they arrive, not as they are promised."""

    def __init__(self, max_body_bytes: int) -> None:
        self._max_body = max_body_bytes
        self._capacity = 2 * max_body_bytes
        self._held = 0

    @asynccontextmanager
    async def read(self, receive: Receive, declared: int) -> AsyncIterator[bytes]:
        """The whole body, which counts as held until the block ends."""
        self._check(declared, declared)
        parts = []
        size = held = 0
        try:
            async for chunk in chunks(receive):
                parts.append(chunk)
                size += len(chunk)
                self._check(size, size - held)
                if size > SMALL_BODY_BYTES:
                    self._held += size - held
                    held = size
            body = b"".join(parts)
            parts.clear()
            if size > limits.MAX_JSON_VALUES:
                await asyncio.to_thread(check_values, body)
            yield body
        finally:
            self._held -= held

    def _check(self, size: int, more: int) -> None:
        if size > self._max_body:
            raise TooLargeError(
                f"The body is past the limit of {self._max_body} bytes"
                " (GAM_LIMITS__MAX_BODY_BYTES). Send it in parts."
            )
        if size > SMALL_BODY_BYTES and self._held + more > self._capacity:
            raise BusyError(
                f"Big bodies in flight are at the limit of {self._capacity} bytes"
                " (twice GAM_LIMITS__MAX_BODY_BYTES). Try again shortly."
            )
