"""A client for each event loop, since a connection cannot outlive its loop."""

import asyncio
from dataclasses import dataclass, field

import httpx

from gam_client import AsyncGamClient
from gam_client._call import Call
from gam_client.models import Memory


@dataclass
class _Text:
    text: str


class Client(AsyncGamClient):
    async def texts(self, recall: Call[list[Memory]]) -> list[str]:
        """Only the results' texts are read, which keeps the provider's own time small."""
        call = Call(recall.method, recall.path, list[_Text], recall.content, under=recall.under)
        return [one.text for one in call.result((await self._send(call)).content) if one.text]


@dataclass(frozen=True)
class Link:
    http: httpx.AsyncClient
    client: Client
    creating_bank: asyncio.Lock = field(default_factory=asyncio.Lock)


class Links:
    def __init__(
        self, base_url: str | None, api_key: str | None, http_client: httpx.AsyncClient | None
    ) -> None:
        self._base_url = base_url
        self._api_key = api_key
        self._given = http_client
        # Reading the certificates blocks, so it is done here, once.
        self._tls = http_client is not None or httpx.create_ssl_context()
        # Made at once, so that a bad address or key is an error at start.
        self._unused = [self._new()]
        self._by_loop: dict[asyncio.AbstractEventLoop, Link] = {}

    def current(self) -> Link:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            for ended in [other for other in list(self._by_loop) if other.is_closed()]:
                self._by_loop.pop(ended, None)
            self._by_loop[loop] = self._unused.pop() if self._unused else self._new()
        return self._by_loop[loop]

    async def aclose(self) -> None:
        link = self._by_loop.pop(asyncio.get_running_loop(), None)
        if link and link.http is not self._given:
            await link.http.aclose()

    def _new(self) -> Link:
        # The provider sets one deadline for all that it does.
        http = self._given or httpx.AsyncClient(verify=self._tls, timeout=None)
        client = Client(self._base_url, self._api_key, retries=1, http_client=http)
        return Link(http, client)
