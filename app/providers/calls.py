"""A remote model, and the bounds on calls to it: their time, their number, and `Retry-After`."""

import asyncio
import math
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from app.domain.errors import ProviderError
from app.providers.endpoints import Endpoint
from app.providers.failures import failure

# A longer pause is better spent by the caller: a job is rescheduled, and a search goes on without.
_MAX_WAIT_SECONDS = 2.0
_PROBE = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}


class RemoteModel:
    """Its every failure is a `ProviderError`."""

    def __init__(self, endpoint: Endpoint, client: Any) -> None:
        # Provider and model, such as `openai/gpt-6-luna`.
        self.name = endpoint.name
        self._endpoint = endpoint
        self._client = client
        self._slots = asyncio.Semaphore(endpoint.max_concurrency)
        self._urgent_slots = asyncio.Semaphore(endpoint.max_concurrency)
        self._paused_until = 0.0

    async def close(self) -> None:
        await self._client.close()

    @asynccontextmanager
    async def _call(self, *, urgent: bool = False) -> AsyncIterator[None]:
        """Hold a slot for one call. The deadline covers the wait for it and the whole reply."""
        seconds, prefix = self._endpoint.timeout_seconds, self._endpoint.prefix
        cause = f"had no free slot in {seconds:g} s; see {prefix}MAX_CONCURRENCY"
        patience = 0 if urgent else min(_MAX_WAIT_SECONDS, seconds / 2)
        try:
            async with (
                asyncio.timeout(seconds),
                self._urgent_slots if urgent else self._slots,
            ):
                await self._sit_out_pause(patience)
                cause = f"did not answer in {seconds:g} s; see {prefix}TIMEOUT_SECONDS"
                try:
                    yield
                except ProviderError as error:
                    until = time.monotonic() + (error.retry_after or 0)
                    self._paused_until = max(self._paused_until, until)
                    raise
        except TimeoutError:
            raise failure(self._endpoint, cause) from None

    async def _sit_out_pause(self, patience: float) -> None:
        while (left := self._paused_until - time.monotonic()) > 0:
            if left > patience:
                error = failure(self._endpoint, f"asked for no calls for {math.ceil(left)} s more")
                error.retry_after = left
                raise error
            await asyncio.sleep(left)


class Completion(NamedTuple):
    text: str
    prompt_tokens: int
    completion_tokens: int


class ChatModel(RemoteModel, ABC):
    @abstractmethod
    async def complete(self, system: str, user: str, schema: dict[str, Any]) -> Completion:
        """Ask for one JSON object of this schema. The reply may still be anything."""

    async def probe(self, title: str = "probe") -> Completion:
        """The cheapest call that shows whether the model answers at all."""
        schema = _PROBE | {"title": title}
        return await self.complete("Reply in JSON.", 'Reply with {"ok": true}', schema)

    async def check(self) -> None:
        """Raise if the address, key or model name is wrong."""
        # The list of models proves little: some servers show it without a key, some keys may not
        # read it, and Azure's has no deployments. So this spends a few tokens.
        await self.probe("check")
