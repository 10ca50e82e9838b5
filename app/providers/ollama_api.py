"""Ollama through its own API, since its OpenAI routes cut long input silently."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx
import ollama

from app.providers.base import Completion
from app.providers.batching import BatchingEmbedder
from app.providers.endpoints import Endpoint
from app.providers.failures import failure, refusal, too_long, unreachable, unreadable
from app.providers.throttle import Throttle

# Room for any abstract or plan, and an end for a small model that babbles.
MAX_REPLY_TOKENS = 1024


class OllamaChat:
    def __init__(self, endpoint: Endpoint, context_window: int) -> None:
        self._endpoint = endpoint
        self._window = context_window
        self._client = _client(endpoint)
        self._throttle = Throttle(endpoint)

    @property
    def name(self) -> str:
        return self._endpoint.name

    async def complete(self, system: str, user: str, schema: dict[str, Any]) -> Completion:
        request = {
            "model": self._endpoint.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "format": schema,
            "options": {"num_ctx": self._window, "num_predict": MAX_REPLY_TOKENS},
            "stream": False,
            # Thinking would use up the reply's tokens before the answer begins.
            "think": False,
            "truncate": False,
            "shift": False,
        }
        async with self._throttle.call():
            with _translated(self._endpoint):
                # The SDK's `chat` cannot pass `truncate` and `shift`, which forbid a silent cut.
                reply = await self._client._request(
                    ollama.ChatResponse, "POST", "/api/chat", json=request
                )
        prompt_tokens = reply.prompt_eval_count or 0
        # A server that ignores `truncate` cuts the prompt to exactly the window.
        if prompt_tokens >= self._window:
            raise too_long(self._endpoint)
        return Completion(reply.message.content or "", prompt_tokens, reply.eval_count or 0)

    async def check(self) -> None:
        async with self._throttle.call():
            with _translated(self._endpoint):
                model = await self._client.show(self._endpoint.model)
        if model.capabilities and "completion" not in model.capabilities:
            cause = "is not a chat model; check GAM_LLM__MODEL"
            raise failure(self._endpoint, cause, misconfigured=True)

    async def close(self) -> None:
        await self._client.close()  # type: ignore[no-untyped-call]


class OllamaEmbedder(BatchingEmbedder):
    # Ollama often runs on a CPU, where a query waits for the batch in front of it.
    max_batch_texts = 16

    def __init__(self, endpoint: Endpoint, dimensions: int | None) -> None:
        super().__init__(endpoint, dimensions)
        self._client = _client(endpoint)

    async def close(self) -> None:
        await self._client.close()  # type: ignore[no-untyped-call]

    async def _request(self, texts: list[str]) -> Sequence[Sequence[float]]:
        with _translated(self._endpoint):
            reply = await self._client.embed(
                self._endpoint.model, texts, truncate=False, dimensions=self._dimensions
            )
        return reply.embeddings


def _client(endpoint: Endpoint) -> ollama.AsyncClient:
    async def drop_stray_key(request: httpx.Request) -> None:
        # Given no key, the SDK takes OLLAMA_API_KEY, whatever the host.
        if not endpoint.key and not endpoint.url.userinfo:
            request.headers.pop("authorization", None)

    async def raise_refusal(response: httpx.Response) -> None:
        # The SDK's own error drops the headers, and with them Retry-After.
        if response.is_error:
            await response.aread()
            raise refusal(endpoint, response.status_code, response.headers, response.text)

    return ollama.AsyncClient(
        str(endpoint.url),
        headers={"authorization": f"Bearer {endpoint.key}"} if endpoint.key else None,
        event_hooks={"request": [drop_stray_key], "response": [raise_refusal]},
    )


@contextmanager
def _translated(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except (ConnectionError, httpx.HTTPError):
        raise unreachable(endpoint) from None
    except (ollama.ResponseError, ValueError, TypeError):
        raise unreadable(endpoint) from None
