"""A client for each event loop, since a connection cannot outlive its loop."""

import asyncio
from dataclasses import dataclass
from functools import cache

import httpx

from gam_client import AsyncGamClient

# Reading the certificates is slow, and blocks.
_tls = cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class Link:
    http: httpx.AsyncClient
    client: AsyncGamClient


class Links:
    def __init__(
        self, base_url: str | None, api_key: str | None, http_client: httpx.AsyncClient | None
    ) -> None:
        self._base_url = base_url
        self._api_key = api_key
        self._given = http_client
        # Made at once, so that a bad address or key is an error at start.
        self._unused = [self._new()]
        self._by_loop: dict[asyncio.AbstractEventLoop, Link] = {}

    def current(self) -> Link:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            for ended in [other for other in list(self._by_loop) if other.is_closed()]:
                self._by_loop.pop(ended, None)
            try:
                self._by_loop[loop] = self._unused.pop()
            except IndexError:
                self._by_loop[loop] = self._new()
        return self._by_loop[loop]

    async def aclose(self) -> None:
        link = self._by_loop.pop(asyncio.get_running_loop(), None)
        if link and link.http is not self._given:
            await link.http.aclose()

    def _new(self) -> Link:
        # The caller sets one deadline for all that it does.
        http = self._given or httpx.AsyncClient(verify=_tls(), timeout=None)
        return Link(
            http, AsyncGamClient(self._base_url, self._api_key, retries=1, http_client=http)
        )
