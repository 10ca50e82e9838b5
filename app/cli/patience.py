"""Waiting for a server that says that it is busy."""

import time
from collections.abc import Callable
from typing import TypeVar

import httpx

from app.domain.errors import GamError

T = TypeVar("T")

_PATIENCE_SECONDS = 120


def patiently(client: httpx.Client, request: Callable[[], T]) -> T:
    """Make a request of `client` again and again. It must be safe to send twice."""
    if _raise_if_busy not in client.event_hooks["response"]:
        client.event_hooks["response"].insert(0, _raise_if_busy)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return request()
        except httpx.HTTPStatusError as busy:
            wait = int(busy.response.headers["retry-after"])
            if time.monotonic() + wait > deadline:
                raise GamError(f"The server keeps answering {busy.response.status_code}.") from None
            time.sleep(wait)


def _raise_if_busy(response: httpx.Response) -> None:
    if response.status_code in (429, 503) and response.headers.get("retry-after", "").isdecimal():
        response.raise_for_status()
