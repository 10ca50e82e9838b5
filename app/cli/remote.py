"""Talking to a running server from the command line."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import httpx
import typer

from app.config import load_settings
from app.errors import GamError, NotFoundError

DEFAULT_URL = "http://127.0.0.1:5000"

Url = Annotated[str, typer.Option(envvar="GAM_URL", help="The server. Its key is GAM_API_KEY.")]
Owner = Annotated[str, typer.Option("--owner", envvar="GAM_OWNER", help="Whose memory.")]
AnyOwner = Annotated[str | None, typer.Option(envvar="GAM_OWNER", help="Left out, every owner.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the server's answer as JSON.")]

# The server's complaints begin with a field, which the user knows as a flag.
_FLAGS = {
    "owner_id": "--owner",
    "conversation_id": "--conversation",
    "page_ids": "--page",
    "tags": "--tag",
    "timestamp": "--timestamp",
    "before": "--before",
    "after": "--after",
    "budget": "--budget",
    "max_tokens": "--max-tokens",
    "max_age_days": "--max-age-days",
}
_FIELD = re.compile(rf"(?:^|(?<=[;.] ))({'|'.join(_FLAGS)})(?:\.\d+|\[\d+\])?(?=: )")


@contextmanager
def connect(url: str) -> Iterator[httpx.Client]:
    """A client whose failures, error statuses among them, are raised as one-line `GamError`s."""
    address = url if "://" in url else f"http://{url}"
    try:
        with httpx.Client(
            base_url=address,
            headers=_authorization(address),
            timeout=httpx.Timeout(300, connect=5),
            event_hooks={"response": [_raise_problem]},
        ) as client:
            yield client
    except (httpx.TransportError, httpx.InvalidURL) as error:
        raise GamError(
            f"No answer from {url} ({type(error).__name__})."
            " Start a server with `gam serve`, or name one with --url."
        ) from None


def post(url: str, path: str, body: dict[str, Any]) -> Any:
    with connect(url) as client:
        return client.post(path, json=body).json()


def _authorization(url: str) -> dict[str, str]:
    # A file with Windows line ends leaves a carriage return on the key.
    key: str | None = os.environ.get("GAM_API_KEY", "").strip()
    # The key of the server configured here goes to this machine only.
    if not key and httpx.URL(url).host in ("127.0.0.1", "localhost", "::1"):
        key = next((one.get_secret_value() for one in load_settings().api_keys), None)
    if key and (odd := re.search(r"[^ -~]", key)):
        raise GamError(
            f"Character {odd.start() + 1} of the key is not printable ASCII, so it cannot be sent."
            " Check GAM_API_KEY."
        )
    return {"Authorization": f"Bearer {key}"} if key else {}


def _raise_problem(response: httpx.Response) -> None:
    if response.is_success:
        return
    response.read()
    if response.headers.get("content-type") != "application/problem+json":
        raise GamError(f"{response.url} answered {response.status_code}. Is it a GAM server?")
    hint = " Set GAM_API_KEY." if response.status_code == httpx.codes.UNAUTHORIZED else ""
    kind = NotFoundError if response.status_code == httpx.codes.NOT_FOUND else GamError
    raise kind(_FIELD.sub(lambda field: _FLAGS[field[1]], response.json()["detail"]) + hint)
