"""A provider's failures in GAM's words.

An error's body is never read: each server words it differently, and it can echo the input. What a
status leaves open is found out by asking again, with less text or in a plainer form.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from app.domain.errors import ProviderError
from app.providers.endpoints import Endpoint

# One absurd header must not switch a provider off until the next restart.
MAX_RETRY_AFTER_SECONDS = 3600.0

_PASSING = {408: "timed out", 409: "is busy"}
_OUT_OF_QUOTA = {
    402: "wants payment",
    429: "is limiting the rate of calls, or the key's quota is used up",
}


class AccountError(ProviderError):
    """The key or its quota is at fault, and never the text, even if a smaller call gets through."""


class RejectedError(ProviderError):
    """The server will not take this request, and may take a smaller or plainer one."""

    def __init__(self, message: str, status: int) -> None:
        # A 500 is how llama.cpp rejects a long text, but also how any server breaks down.
        super().__init__(message, refused=status != 500)
        # A ruling on the text itself, which is not to be got round by sending it another way.
        self.forbidden = status == 403


def failure(endpoint: Endpoint, cause: str, *, refused: bool = False) -> ProviderError:
    return ProviderError(_message(endpoint, cause), refused=refused)


def unreachable(endpoint: Endpoint) -> ProviderError:
    return failure(endpoint, f"cannot be reached; check that it runs, and {endpoint.url_setting}")


def unreadable(endpoint: Endpoint) -> ProviderError:
    return failure(endpoint, f"sent a reply that is not its API's; check {_address(endpoint)}")


def refusal(endpoint: Endpoint, status: int, headers: Mapping[str, str]) -> ProviderError:
    """Translate an HTTP error reply."""
    key, model = endpoint.key_setting, f"{endpoint.prefix}MODEL"
    wait = retry_after(headers)

    def told(cause: str, advice: str = "") -> str:
        return _message(endpoint, f"{cause} (HTTP {status}){advice}")

    if status == 401:
        cause, fix = ("refused the key", "check") if endpoint.key else ("wants a key", "set")
        return AccountError(told(cause, f"; {fix} {key}"), refused=True)
    if status in _OUT_OF_QUOTA:
        return AccountError(told(_OUT_OF_QUOTA[status]), retry_after=wait)
    if status in (404, 405, 410):
        pull = f"run `ollama pull {endpoint.model}`, or " if endpoint.provider == "ollama" else ""
        advice = f"; {pull}check {model} and {_address(endpoint)}"
        return ProviderError(told("has no such model", advice), refused=True)
    if status in _PASSING or status > 501 or wait:
        return ProviderError(told(_PASSING.get(status, "failed")), retry_after=wait)
    if status == 500:
        return RejectedError(told("failed", f"; if any text fails, check {model}"), status)
    if status == 403:
        advice = f"; its moderation blocked the text or, if any text fails, check {key} and {model}"
        return RejectedError(told("forbade the request", advice), status)
    is_chat = endpoint.prefix == "GAM_LLM__"
    suspects = [key, model] if is_chat else [key, model, "GAM_EMBEDDING__DIMENSIONS"]
    if endpoint.api_version:
        suspects.append(f"{endpoint.prefix}API_VERSION")
    window = " (see GAM_LLM__CONTEXT_WINDOW)" if is_chat else ""
    advice = (
        f"; the text is too long{window} or was filtered."
        f" If any text fails, check {', '.join(suspects)}"
    )
    return RejectedError(told("rejected the request", advice), status)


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


def _address(endpoint: Endpoint) -> str:
    lacks_version = endpoint.provider == "openai" and endpoint.url.path == "/"
    return endpoint.url_setting + (", which usually ends in /v1" if lacks_version else "")


def _message(endpoint: Endpoint, cause: str) -> str:
    return f"{endpoint.name} at {endpoint.url.netloc.decode()} {cause}"
