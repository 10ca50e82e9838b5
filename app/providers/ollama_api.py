"""Ollama through its own API, since its OpenAI routes cut long input silently."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import httpx
import ollama

from app.providers.calls import ChatModel, Completion
from app.providers.embedding import Embedder
from app.providers.endpoints import Endpoint
from app.providers.failures import RejectedError, failure, refusal, unreachable, unreadable

# Room for any abstract or plan, and an end for a small model that babbles.
MAX_REPLY_TOKENS = 1024
MAX_THINKING_TOKENS = 3072


class OllamaChat(ChatModel):
    _client: ollama.AsyncClient

    def __init__(self, endpoint: Endpoint, context_window: int) -> None:
        super().__init__(endpoint, _client(endpoint))
        self._window = context_window
        self._must_think = False

    async def complete(self, system: str, user: str, schema: dict[str, Any]) -> Completion:
        async with self._call():
            thinks = self._must_think
            completion = await self._request(system, user, schema, thinks)
            # Told not to think, a model that must (gpt-oss) says nothing. One that cannot think
            # rejects a level.
            if not (thinks or completion.text.strip()):
                with suppress(RejectedError):
                    completion = await self._request(system, user, schema, thinks=True)
                    self._must_think |= bool(completion.text.strip())
        return completion

    async def _request(
        self, system: str, user: str, schema: dict[str, Any], thinks: bool
    ) -> Completion:
        max_tokens = MAX_REPLY_TOKENS + (MAX_THINKING_TOKENS if thinks else 0)
        request = {
            "model": self._endpoint.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "format": schema,
            "options": {"num_ctx": self._window, "num_predict": max_tokens},
            "stream": False,
            "think": "low" if thinks else False,
            "truncate": False,
            "shift": False,
        }
        with _translated(self._endpoint):
            # The SDK's `chat` cannot pass `truncate` and `shift`, which forbid a silent cut.
            reply = await self._client._request(
                ollama.ChatResponse, "POST", "/api/chat", json=request
            )
        prompt_tokens = reply.prompt_eval_count or 0
        # A server that ignores `truncate` cuts the prompt to exactly the window.
        if prompt_tokens >= self._window:
            cause = "found the text too long; set GAM_LLM__CONTEXT_WINDOW to what the model holds"
            raise failure(self._endpoint, cause, refused=True)
        if reply.done is False:
            raise failure(self._endpoint, "broke off its reply")
        return Completion(reply.message.content or "", prompt_tokens, reply.eval_count or 0)

    async def check(self) -> None:
        async with self._call():
            with _translated(self._endpoint):
                model = await self._client.show(self._endpoint.model)
        if model.capabilities and "completion" not in model.capabilities:
            cause = "is not a chat model; check GAM_LLM__MODEL"
            raise failure(self._endpoint, cause, refused=True)


class OllamaEmbedder(Embedder):
    # Ollama often runs on a CPU, where a query waits for the batch in front of it.
    max_batch_texts = 16
    _client: ollama.AsyncClient

    def __init__(self, endpoint: Endpoint, dimensions: int | None) -> None:
        super().__init__(endpoint, _client(endpoint), dimensions)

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
            raise refusal(endpoint, response.status_code, response.headers)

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
