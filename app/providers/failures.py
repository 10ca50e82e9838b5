"""A provider's failures in GAM's words. Error bodies can echo the input, so none is ever quoted."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from app.errors import ProviderError
from app.providers.endpoints import Endpoint

# One absurd header must not switch a provider off until the next restart.
MAX_RETRY_AFTER_SECONDS = 3600.0

_BODY_CHARS = 4000
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large|many (inputs|tokens))|batch size"
    r"|max(imum)?[ _](input|request|tokens_per)|less than \d+ tokens"
)
_NO_MODEL = re.compile(
    r"(invalid|not a valid|unknown) model|model.{0,200}(not found|not exist|not supported)"
)
_WRONG_KIND = re.compile(
    r"not support (chat|embeddings)|not a chat model|operationnotsupported|--embeddings"
    r"|does not logits"
)
_NO_FORMAT = re.compile(r"response_format|json_schema|json_object")


class TooLongError(ProviderError):
    """The input is past the model's window, or the batch past the server's limit."""


class RejectedError(ProviderError):
    """The server will not take the request in this form."""


def failure(endpoint: Endpoint, cause: str, *, misconfigured: bool = False) -> ProviderError:
    return ProviderError(_message(endpoint, cause), misconfigured=misconfigured)


def unreachable(endpoint: Endpoint) -> ProviderError:
    return failure(endpoint, f"cannot be reached; check that it runs, and {endpoint.url_setting}")


def unreadable(endpoint: Endpoint) -> ProviderError:
    return failure(endpoint, f"sent a reply that is not its API's; check {_address(endpoint)}")


def too_long(endpoint: Endpoint) -> TooLongError:
    cause = "found the input too long for its window"
    if endpoint.prefix == "GAM_LLM__":
        cause += "; set GAM_LLM__CONTEXT_WINDOW to what the model holds"
    return TooLongError(_message(endpoint, cause))


def refusal(
    endpoint: Endpoint, status: int, headers: Mapping[str, str], body: str
) -> ProviderError:
    """Translate an HTTP error reply."""
    body = body[:_BODY_CHARS].lower()
    invalid = status in (400, 422)
    model_setting = f"{endpoint.prefix}MODEL"

    def wrong(cause: str, fix: str) -> ProviderError:
        return failure(endpoint, f"{cause} (HTTP {status}); {fix}", misconfigured=True)

    def passing(cause: str, kind: type[ProviderError] = ProviderError) -> ProviderError:
        message = _message(endpoint, f"{cause} (HTTP {status})")
        return kind(message, retry_after=retry_after(headers))

    if status == 429:
        spent = "insufficient_quota" in body
        return passing("has used up the key's quota" if spent else "is limiting the rate of calls")
    if status in (404, 405) or (status < 500 and _names_no_model(endpoint, body)):
        pull = f"run `ollama pull {endpoint.model}`, or " if endpoint.provider == "ollama" else ""
        return wrong("has no such model", f"{pull}check {model_setting} and {_address(endpoint)}")
    if status in (401, 403) or (invalid and "api_key_invalid" in body):
        if endpoint.key:
            return wrong("refused the key", f"check {endpoint.key_setting}")
        return wrong("wants a key", f"set {endpoint.key_setting}")
    if status in (400, 500, 501) and _WRONG_KIND.search(body):
        return wrong("is not a model for this job", f"check {model_setting}")
    # llama.cpp reports an embedding input that is too long as a 500.
    if status == 413 or ((invalid or status == 500) and _TOO_LONG.search(body)):
        return too_long(endpoint)
    if invalid and endpoint.prefix == "GAM_EMBEDDING__" and "dimensions" in body:
        return wrong("refused the size of vector", "change or unset GAM_EMBEDDING__DIMENSIONS")
    if invalid and "content_filter" in body:
        return passing("blocked the text with its content filter")
    if invalid or (status in (500, 501) and _NO_FORMAT.search(body)):
        return passing("rejected the request", RejectedError)
    return passing("failed")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from `retry-after-ms`, or from `retry-after` as seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return min(seconds, MAX_RETRY_AFTER_SECONDS)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after")):
            return min(max(mktime_tz(date) - time.time(), 0), MAX_RETRY_AFTER_SECONDS)
    return None


def _names_no_model(endpoint: Endpoint, body: str) -> bool:
    # Asking for the name too keeps an echoed memory from passing for this error.
    named = endpoint.model.lower() in body and _NO_MODEL.search(body)
    return bool(named) or '"model_not_found"' in body


def _address(endpoint: Endpoint) -> str:
    lacks_version = endpoint.provider == "openai" and endpoint.url.path == "/"
    return endpoint.url_setting + (", which usually ends in /v1" if lacks_version else "")


def _message(endpoint: Endpoint, cause: str) -> str:
    return f"{endpoint.name} at {endpoint.url.netloc.decode()} {cause}"
