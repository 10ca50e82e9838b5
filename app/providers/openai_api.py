"""OpenAI, any server that speaks its API, and Azure OpenAI, through the `openai` SDK."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from app.providers.base import Completion
from app.providers.batching import BatchingEmbedder
from app.providers.endpoints import Endpoint
from app.providers.failures import RejectedError, refusal, unreachable, unreadable
from app.providers.throttle import Throttle

# At debug level the SDK logs requests and error replies, which hold memory text.
logging.getLogger("openai").setLevel(logging.WARNING)

_FORMATS = ("json_schema", "json_object", "none")
_CHECK_SCHEMA = {
    "title": "check",
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}


# The SDK does not validate replies, so these models state what GAM relies on.
class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None


class _Choice(BaseModel):
    message: _Message


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _ChatReply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Row(BaseModel):
    # Some servers leave out an index of zero.
    index: int = 0
    embedding: list[float]


class _EmbeddingReply(BaseModel):
    data: list[_Row]


class OpenAiChat:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = _client(endpoint)
        self._completions = self._client.chat.completions.with_raw_response
        self._throttle = Throttle(endpoint)
        self._formats: tuple[str, ...] = _FORMATS

    @property
    def name(self) -> str:
        return self._endpoint.name

    async def complete(self, system: str, user: str, schema: dict[str, Any]) -> Completion:
        async with self._throttle.call():
            formats = self._formats
            while True:
                try:
                    completion = await self._request(system, user, schema, formats[0])
                except RejectedError as error:
                    formats = formats[1:]
                    if not formats or error.retry_after:
                        raise
                else:
                    # Only success with a plainer format shows that the format was the cause.
                    self._formats = min(self._formats, formats, key=len)
                    return completion

    async def check(self) -> None:
        # The list of models proves little: some servers show it without a key, some keys may not
        # read it, and Azure's has no deployments. So this spends a few tokens.
        await self.complete("Reply in JSON.", 'Reply with {"ok": true}', _CHECK_SCHEMA)

    async def close(self) -> None:
        await self._client.close()

    async def _request(
        self, system: str, user: str, schema: dict[str, Any], kind: str
    ) -> Completion:
        response_format: Any = openai.omit if kind == "none" else {"type": kind}
        if kind == "json_schema":
            response_format[kind] = {"name": schema["title"], "strict": True, "schema": schema}
        else:
            system += f"\n\nReply with one JSON object of this schema:\n{json.dumps(schema)}"
        with _translated(self._endpoint):
            response = await self._completions.create(
                model=self._endpoint.model,
                messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
                response_format=response_format,
                extra_headers=_headers(self._endpoint),
            )
            reply = _ChatReply.model_validate_json(response.http_response.content)
        content, usage = reply.choices[0].message.content or "", reply.usage or _Usage()
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        return Completion(text, usage.prompt_tokens or 0, usage.completion_tokens or 0)


class OpenAiEmbedder(BatchingEmbedder):
    max_batch_texts = 64

    def __init__(self, endpoint: Endpoint, dimensions: int | None) -> None:
        super().__init__(endpoint, dimensions)
        self._client = _client(endpoint)
        self._embeddings = self._client.embeddings.with_raw_response

    async def close(self) -> None:
        await self._client.close()

    async def _request(self, texts: list[str]) -> list[list[float]]:
        with _translated(self._endpoint):
            response = await self._embeddings.create(
                model=self._endpoint.model,
                input=texts,
                dimensions=self._dimensions or openai.omit,
                # Left out, the SDK asks for base64, which not every server has.
                encoding_format="float",
                extra_headers=_headers(self._endpoint),
            )
            rows = _EmbeddingReply.model_validate_json(response.http_response.content).data
        rows.sort(key=lambda row: row.index)
        if any(row.index != index for index, row in enumerate(rows)):
            raise unreadable(self._endpoint)
        return [row.embedding for row in rows]


def _client(endpoint: Endpoint) -> openai.AsyncOpenAI:
    # The throttle keeps the deadline, and the job queue does the retrying.
    options: dict[str, Any] = {"timeout": None, "max_retries": 0}
    if endpoint.provider == "azure":
        is_token = endpoint.key_setting == "AZURE_OPENAI_AD_TOKEN"
        options["azure_ad_token" if is_token else "api_key"] = endpoint.key
        return openai.AsyncAzureOpenAI(
            azure_endpoint=str(endpoint.url), api_version=endpoint.api_version, **options
        )
    # Given no key, the SDK would take OPENAI_API_KEY, whatever the host.
    return openai.AsyncOpenAI(base_url=str(endpoint.url), api_key=endpoint.key or "-", **options)


def _headers(endpoint: Endpoint) -> dict[str, openai.Omit]:
    return {} if endpoint.key else {"Authorization": openai.omit}


@contextmanager
def _translated(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        reply = error.response
        raise refusal(endpoint, reply.status_code, reply.headers, reply.text) from None
    except openai.APIConnectionError:
        raise unreachable(endpoint) from None
    except (openai.OpenAIError, ValidationError):
        raise unreadable(endpoint) from None
