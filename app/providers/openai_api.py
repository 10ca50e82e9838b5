"""OpenAI, any server that speaks its API, and Azure OpenAI, through the `openai` SDK."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from app.providers.calls import ChatModel, Completion
from app.providers.embedding import Embedder
from app.providers.endpoints import OPENAI_CHAT_MODEL, Endpoint
from app.providers.failures import RejectedError, failure, refusal, unreachable, unreadable

# At debug level the SDK logs requests and error replies, which hold memory text.
logging.getLogger("openai").setLevel(logging.WARNING)

_FORMATS = ("json_schema", "json_object", "none")


# The SDK does not validate replies, so these models state what GAM relies on.
class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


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


class OpenAiChat(ChatModel):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, _client(endpoint))
        self._completions = self._client.chat.completions.with_raw_response
        self._formats: tuple[str, ...] = _FORMATS
        self._has_answered = False

    async def complete(self, system: str, user: str, schema: dict[str, Any]) -> Completion:
        async with self._call():
            formats = self._formats
            while True:
                try:
                    completion = await self._request(system, user, schema, formats[0])
                except RejectedError as error:
                    formats = formats[1:]
                    # A 500 from a server that has taken this format is a breakdown.
                    is_breakdown = self._has_answered and not error.refused
                    if not formats or error.forbidden or is_breakdown:
                        raise
                else:
                    # Only success with a plainer format shows that the format was the cause.
                    self._formats = min(self._formats, formats, key=len)
                    self._has_answered = True
                    return completion

    async def _request(
        self, system: str, user: str, schema: dict[str, Any], kind: str
    ) -> Completion:
        response_format: Any = openai.omit if kind == "none" else {"type": kind}
        if kind == "json_schema":
            response_format[kind] = {"name": schema["title"], "strict": True, "schema": schema}
        else:
            system += f"\n\nReply with one JSON object of this schema:\n{json.dumps(schema)}"
        # Left to reason, the default model is slower and dearer. Other models refuse "none", and so
        # may a gateway, so the plainer forms go without.
        skips_reasoning = self._endpoint.model == OPENAI_CHAT_MODEL and kind == "json_schema"
        with _translated(self._endpoint):
            response = await self._completions.create(
                model=self._endpoint.model,
                messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
                response_format=response_format,
                reasoning_effort="none" if skips_reasoning else openai.omit,
                extra_headers=_headers(self._endpoint),
            )
            reply = _ChatReply.model_validate_json(response.http_response.content)
        text, usage = self._text(reply.choices[0]), reply.usage or _Usage()
        return Completion(text, usage.prompt_tokens or 0, usage.completion_tokens or 0)

    def _text(self, choice: _Choice) -> str:
        content, reason = choice.message.content or "", (choice.finish_reason or "stop").lower()
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        if reason.startswith("content_filter"):
            raise failure(self._endpoint, "cut its reply with its content filter", refused=True)
        # Servers add reasons of their own, good and bad. After those, only a whole reply counts.
        if reason not in ("stop", "length") and not text.rstrip("` \n").endswith("}"):
            raise failure(self._endpoint, "broke off its reply")
        return text


class OpenAiEmbedder(Embedder):
    max_batch_texts = 64

    def __init__(self, endpoint: Endpoint, dimensions: int | None) -> None:
        super().__init__(endpoint, _client(endpoint), dimensions)
        self._embeddings = self._client.embeddings.with_raw_response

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
    # `RemoteModel` keeps the deadline, and the job queue does the retrying.
    options: dict[str, Any] = {"timeout": None, "max_retries": 0}
    if endpoint.api_version:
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
        raise refusal(endpoint, reply.status_code, reply.headers) from None
    except openai.APIConnectionError:
        raise unreachable(endpoint) from None
    except (openai.OpenAIError, ValidationError):
        raise unreadable(endpoint) from None
